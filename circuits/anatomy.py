"""The parts of a circuit, and how they are joined."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from brian2 import Quantity

from triloop.circuits._building import equations as text
from triloop.circuits.population import Initial, Population
from triloop.core.errors import InputError, require_known
from triloop.core.state import Streams, Wiring
from triloop.plasticity import Rule


def ports(*names: str) -> dict[str, str]:
    """Dimensionless ports of these names, and one for a stimulus."""
    return dict.fromkeys((*names, "stimulus"), "1")


@dataclass(frozen=True)
class Pathway:
    """Synapses that add weight × presynaptic activity to a port of their target.

    From a spiking source, each spike instead adds the weight to a variable of the target.
    """

    name: str
    source: str
    target: str
    """As "population.port" or, for spikes, "population.variable"."""
    weight: Initial
    wiring: Callable[[Streams], Wiring] | None = None
    """Draws the synapses' sources and targets. None is all to all."""
    rule: Rule | None = None
    transmits: str | None = None
    """The presynaptic variable, if it is not the source's output."""
    term: str | None = None
    """What a synapse adds, in Brian2's notation, if not w × the presynaptic value or, for a
    spike, w. It may use the variables and the parameters of the rule."""
    delay: Initial = None
    """From a spike to its arrival: one time, one for each synapse, or a function to draw them."""
    dt: Quantity | None = None
    """The time step of its rule, if neither the rule nor the circuit is to set it."""
    all_or_none: bool = False
    """Whether its target only tells some input from none. A partial lesion is then refused."""

    def __post_init__(self) -> None:
        if not (self.wiring is None or callable(self.wiring)):
            raise InputError(
                f"The wiring of {self.name} must be a function, such as pairs(sources, targets)."
            )
        if not (self.rule is None or isinstance(self.rule, Rule)):
            raise InputError(f"The rule of {self.name} must be a Rule, got {self.rule!r:.80}.")

    @property
    def has_many_delays(self) -> bool:
        return callable(self.delay) or np.ndim(self.delay) > 0

    @property
    def target_population(self) -> str:
        return self.target.partition(".")[0]


@dataclass(frozen=True)
class Wire:
    """Hands a variable to a port, unit by unit, with no weight and no delay."""

    source: str
    """As "population.variable"."""
    target: str
    """As "population.port", or as "pathway.factor" for one value that all its synapses read.
    It can also name a variable that the population flags (linked), and may then write to."""
    index: Any = None
    """For each unit of the target, the unit that it reads, if not the one of the same number.
    The name of an integer variable of the target makes that change as the circuit runs."""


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
    """Populations are updated in the order given, each seeing those before it updated."""

    dt: Quantity
    populations: tuple[Population, ...]
    pathways: tuple[Pathway, ...] = ()
    wires: tuple[Wire, ...] = ()
    stimuli: tuple[Stimulus, ...] = ()
    driven: tuple[str, ...] = ()
    """Variables, beyond those that the populations list, that a phase may set at every step."""
    lesions: Mapping[str, float] = field(default_factory=dict)
    """The share that is lost for good, by the name of the part."""
    lesion_windows: Mapping[str, tuple[TimedLesion, ...]] = field(default_factory=dict)
    """The further lesions that last only part of each trial."""
    taps: tuple[str, ...] = ()
    """Variables that must be recordable, even if they are only worked out when needed."""
    left_out: tuple[str, ...] = ()
    """In one of a protocol's groups, the changes that it could not take."""

    @property
    def parts(self) -> dict[str, Population | Pathway]:
        parts: list[Population | Pathway] = [*self.populations, *self.pathways]
        return {part.name: part for part in parts}

    def population(self, name: str) -> Population:
        by_name = {population.name: population for population in self.populations}
        require_known("population", name, by_name)
        return by_name[name]

    def pathway(self, name: str) -> Pathway:
        by_name = {pathway.name: pathway for pathway in self.pathways}
        require_known("pathway", name, by_name)
        return by_name[name]

    def with_part(self, part: Population | Pathway) -> "Anatomy":
        """The same, with `part` in the place of the one that has its name."""
        kind = "populations" if isinstance(part, Population) else "pathways"
        swapped: Any = tuple(part if old.name == part.name else old for old in getattr(self, kind))
        return replace(self, **{kind: swapped})

    def with_rule(self, name: str, rule: Rule | None) -> "Anatomy":
        """A port that the old rule gave its target stays if something else leads into it."""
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
        """The order in which lesions are added makes no difference, not even by rounding."""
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
        """With the guest's parts after its own, their names prefixed and their time step kept."""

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
            driven=self.driven + tuple(prefix + name for name in guest.driven),
            lesions={**self.lesions, **{prefix + k: v for k, v in guest.lesions.items()}},
            lesion_windows={
                **self.lesion_windows,
                **{prefix + k: v for k, v in guest.lesion_windows.items()},
            },
        )

    def check_names(self) -> None:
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
