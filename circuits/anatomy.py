"""The parts of a circuit, and how they are joined."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from brian2 import Quantity

from triloop.circuits import _equations as text
from triloop.circuits.population import Initial, Population
from triloop.core.errors import InputError, require_known
from triloop.core.state import Streams, Wiring
from triloop.plasticity import Rule


def ports(*names: str) -> dict[str, str]:
    """Declare dimensionless ports for a `Population`, with one called `stimulus` among them.

    Parameters
    ----------
    *names : str
        The names of the ports other than `stimulus`.
    """
    return dict.fromkeys((*names, "stimulus"), "1")


@dataclass(frozen=True)
class Pathway:
    """Synapses that add weight × presynaptic activity to a port of their target.

    From a spiking source, each spike instead adds the weight to a variable of the target.

    Parameters
    ----------
    name : str
        Letters, digits and underscores. No other part of the circuit may have this name.
    source : str
        The name of the presynaptic population.
    target : str
        Where the synapses end, as "population.port" or, for spikes, "population.variable".
    weight : float, array_like, Quantity or callable
        The first value of `w`: one for all synapses, one for each, or a function that draws them
        from a subject's `Streams`.
    wiring : callable, optional
        Draws the synapses' sources and targets, as `pairs` and `fixed_in_degree` do. The default
        is all to all.
    rule : Rule, optional
        The learning rule. Without one, the weights are fixed.
    transmits : str, optional
        The presynaptic variable, if it is not the source's output.
    term : str, optional
        What a synapse adds, in Brian2's notation, if not w × the presynaptic value or, for a
        spike, w. It may use the variables and the parameters of the rule.
    delay : Quantity or callable, optional
        The time from a spike to its arrival: one for all synapses, one for each, or a function
        that draws them. Only spikes can be delayed.
    dt : Quantity, optional
        The time step of the synapses, if it is not the circuit's. A rule's own `dt` overrides it.
    all_or_none : bool, default False
        Whether the target only tells some input from none. A partial lesion is then refused.
    """

    name: str
    source: str
    target: str
    weight: Initial
    wiring: Callable[[Streams], Wiring] | None = None
    rule: Rule | None = None
    transmits: str | None = None
    term: str | None = None
    delay: Initial = None
    dt: Quantity | None = None
    all_or_none: bool = False

    def __post_init__(self) -> None:
        if not (self.wiring is None or callable(self.wiring)):
            raise InputError(
                f"The wiring of {self.name} must be a function, such as pairs(sources, targets)."
            )
        if not (self.rule is None or isinstance(self.rule, Rule)):
            raise InputError(f"The rule of {self.name} must be a Rule, got {self.rule!r:.80}.")

    @property
    def has_many_delays(self) -> bool:
        """Whether the delay is drawn or given for each synapse, and not one time for all."""
        return self.delay is not None and (callable(self.delay) or np.ndim(self.delay) > 0)

    @property
    def target_population(self) -> str:
        """The name of the postsynaptic population."""
        return self.target.partition(".")[0]


@dataclass(frozen=True)
class Wire:
    """A connection that hands a variable to a port, unit by unit, with no weight and no delay.

    Parameters
    ----------
    source : str
        The variable that is read, as "population.variable".
    target : str
        Where the wire ends, as "population.port", or as "pathway.factor" for one value that all
        the pathway's synapses read. It can also name a variable that a population flags (linked),
        and may then write to.
    index : array_like of int or str, optional
        For each unit of the target, the unit that it reads, if not the one of the same number.
        The name of an integer variable of the target makes that change as the circuit runs.
    """

    source: str
    target: str
    index: Any = None


@dataclass(frozen=True)
class Stimulus:
    """An input to a port during a window of each trial."""

    name: str
    target: str
    amplitude: Any
    start: Quantity
    stop: Quantity


class TimedLesion(NamedTuple):
    """The share of a part that is lost during a window of each trial."""

    share: float
    start: Quantity
    stop: Quantity


@dataclass(frozen=True)
class Anatomy:
    """The populations of a circuit, their connections, and the stimuli and lesions that they get.

    Parameters
    ----------
    dt : Quantity
        The time step of every part that has none of its own.
    populations : tuple of Population
        They are updated in the order given, and each sees those before it already updated.
    pathways : tuple of Pathway, optional
        The synapses between the populations.
    wires : tuple of Wire, optional
        The connections that have no weight.
    stimuli : tuple of Stimulus, optional
        The inputs that `Circuit.stimulate` has added.
    driven : tuple of str, optional
        Variables, beyond those that the populations list, that a phase may set at every step.
    lesions : mapping of str to float, optional
        The share that is lost for good, by the name of the part.
    lesion_windows : mapping of str to tuple of TimedLesion, optional
        The lesions that last only for a window of each trial, by the name of the part.
    taps : tuple of str, optional
        Variables that must be recordable, even if they are only worked out when needed.
    left_out : tuple of str, optional
        In one of a protocol's groups, the changes that the group could not take.
    """

    dt: Quantity
    populations: tuple[Population, ...]
    pathways: tuple[Pathway, ...] = ()
    wires: tuple[Wire, ...] = ()
    stimuli: tuple[Stimulus, ...] = ()
    driven: tuple[str, ...] = ()
    lesions: Mapping[str, float] = field(default_factory=dict)
    lesion_windows: Mapping[str, tuple[TimedLesion, ...]] = field(default_factory=dict)
    taps: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()

    @property
    def parts(self) -> dict[str, Population | Pathway]:
        """The populations and then the pathways, by name."""
        parts: list[Population | Pathway] = [*self.populations, *self.pathways]
        return {part.name: part for part in parts}

    def population(self, name: str) -> Population:
        """Look up a population.

        Parameters
        ----------
        name : str
            The population's name. An unknown one raises `InputError`.
        """
        by_name = {population.name: population for population in self.populations}
        require_known("population", name, by_name)
        return by_name[name]

    def pathway(self, name: str) -> Pathway:
        """Look up a pathway.

        Parameters
        ----------
        name : str
            The pathway's name. An unknown one raises `InputError`.
        """
        by_name = {pathway.name: pathway for pathway in self.pathways}
        require_known("pathway", name, by_name)
        return by_name[name]

    def with_part(self, part: Population | Pathway) -> "Anatomy":
        """Return the anatomy with one population or pathway replaced.

        Parameters
        ----------
        part : Population or Pathway
            Takes the place of the part that has its name. If there is none, nothing changes.
        """
        kind = "populations" if isinstance(part, Population) else "pathways"
        swapped: Any = tuple(part if old.name == part.name else old for old in getattr(self, kind))
        return replace(self, **{kind: swapped})

    def with_rule(self, name: str, rule: Rule | None) -> "Anatomy":
        """Return the anatomy with another learning rule in one pathway.

        A port that the old rule gave its target stays if something else leads into it.

        Parameters
        ----------
        name : str
            The pathway's name.
        rule : Rule or None
            The new rule. None fixes the weights.
        """
        pathway = self.pathway(name)
        target, old = self.population(pathway.target_population), pathway.rule
        given = (
            {**old.teaching, **(old.post_traces.ports if old.post_traces else {})} if old else {}
        )
        inputs: tuple[Wire | Pathway | Stimulus, ...] = (*self.wires, *self.pathways, *self.stimuli)
        ends = {it.target for it in inputs} | {*self.driven}
        variables = text.lines(target.equations)
        kept = {
            port: unit
            for port, unit in given.items()
            if f"{target.name}.{port}" in ends and port not in variables
        }
        kept_in = self.with_part(replace(target, ports={**kept, **target.ports}))
        return kept_in.with_part(replace(pathway, rule=rule))

    def lesioned(
        self, part: str, share: float, window: tuple[Quantity, Quantity] | None
    ) -> "Anatomy":
        """Return the anatomy with one more lesion.

        The order in which lesions are added makes no difference, not even by rounding.

        Parameters
        ----------
        part : str
            The name of a population or a pathway.
        share : float
            The share that is lost, from 0 to 1.
        window : tuple of Quantity or None
            The start and the stop of the lesion in each trial. None makes it permanent.
        """
        require_known("population or pathway", part, self.parts)
        if not share:
            return self
        if window is None:
            total = min(1.0, round(self.lesions.get(part, 0) + share, 12))
            return replace(self, lesions={**self.lesions, part: total})
        timed = sorted([*self.lesion_windows.get(part, ()), TimedLesion(share, *window)])
        return replace(self, lesion_windows={**self.lesion_windows, part: tuple(timed)})

    @property
    def windows(self) -> list[tuple[str, str, Quantity]]:
        """For each lesion or stimulus in a window: its kind, the part, and the window's start."""
        timed = self.lesion_windows.items()
        return [("lesion", part, it.start) for part, lesions in timed for it in lesions] + [
            ("stimulus", it.target.partition(".")[0], it.start) for it in self.stimuli
        ]

    def joined(self, guest: "Anatomy", prefix: str) -> "Anatomy":
        """Return the anatomy with another's parts after its own. They keep their time step.

        Parameters
        ----------
        guest : Anatomy
            The anatomy to add.
        prefix : str
            Goes in front of the name of each of the guest's parts.
        """

        def renamed(item: Any, *fields: str, **changes: Any) -> Any:
            return replace(item, **{f: prefix + getattr(item, f) for f in fields}, **changes)

        def step(part: Population | Pathway) -> Quantity:
            return guest.dt if part.dt is None else part.dt

        ends = ("source", "target")
        return replace(
            self,
            populations=self.populations
            + tuple(renamed(p, "name", dt=step(p)) for p in guest.populations),
            pathways=self.pathways
            + tuple(renamed(p, "name", *ends, dt=step(p)) for p in guest.pathways),
            wires=self.wires + tuple(renamed(wire, *ends) for wire in guest.wires),
            stimuli=self.stimuli + tuple(renamed(s, "name", "target") for s in guest.stimuli),
            taps=self.taps + tuple(prefix + name for name in guest.taps),
            driven=self.driven + tuple(prefix + name for name in guest.driven),
            lesions={**self.lesions, **{prefix + k: v for k, v in guest.lesions.items()}},
            lesion_windows={
                **self.lesion_windows,
                **{prefix + k: v for k, v in guest.lesion_windows.items()},
            },
        )

    def check_names(self) -> None:
        """Refuse a name that is no identifier or is used twice, and a lesion of an unknown part."""
        names = [part.name for part in self.populations] + [part.name for part in self.pathways]
        names += [stimulus.name for stimulus in self.stimuli]
        for name in names:
            # Names become identifiers in Brian2's generated code.
            if not (name.isidentifier() and name.isascii() and name[0].isalpha()):
                raise InputError(f"The name {name!r} must be letters, digits and underscores.")
            if names.count(name) > 1:
                raise InputError(f"Two parts of the circuit are named {name!r}.")
        for name in (*self.lesions, *self.lesion_windows):
            require_known("population or pathway", name, self.parts)
