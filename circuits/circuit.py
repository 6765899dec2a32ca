"""A circuit as an immutable value. Each adapting method returns a new one."""

import numbers
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import InitVar, dataclass, replace
from functools import cached_property
from typing import Any, Generic

import numpy as np
from brian2 import Quantity, ms, second

from triloop.circuits._building.assembly import Assembly
from triloop.circuits._building.edits import Edit, Variant, differences
from triloop.circuits._building.fingerprint import fingerprint_of, parts_of, structure_of
from triloop.circuits._building.origins import Origin, located
from triloop.circuits._equations import overridden
from triloop.circuits.anatomy import Anatomy, Pathway, Stimulus, Wire
from triloop.circuits.population import Population
from triloop.core.errors import InputError, require_known
from triloop.core.parameters import P
from triloop.core.state import State, Streams
from triloop.engine import Model
from triloop.engine.model import EquationMistake, explaining_mistakes
from triloop.plasticity import Rule

_SWITCH = "learning : 1 (shared, constant)"
Change = Callable[["Circuit"], "Circuit"]


@dataclass(frozen=True)
class Circuit(Generic[P]):
    """Parameters, the anatomy that follows from them, and the edits made to it.

    A circuit is immutable: each method that changes something returns a new one. Edits are kept as
    functions, so they still apply after a change of parameters. To define a circuit, give only the
    first two arguments. Its methods fill in the others.

    Parameters
    ----------
    parameters : Parameters
        The circuit's parameters, of which some may be left to follow from the others.
    build_anatomy : callable
        Makes an `Anatomy` from the resolved parameters.
    edits : tuple, optional
        The changes to that anatomy, in order.
    later : tuple, optional
        The changes that wait for a trial, each with the number of its trial.
    origins : tuple, optional
        The lines of the user's program that made the edits.
    variant : Variant, optional
        What defines the circuit, if it is one of a protocol's other groups.
    adaptation : optional
        The last function given to `adapted`, which is called again when a parameter changes.
    known : tuple, optional
        The circuit's `resolved` and `anatomy`, if they need not be worked out again.
    """

    parameters: P
    build_anatomy: Callable[[Any], Anatomy]
    edits: tuple[Edit, ...] = ()
    later: tuple[tuple[int, Change], ...] = ()
    origins: tuple[Origin, ...] = ()
    variant: Variant | None = None
    adaptation: "_Adaptation | None" = None
    known: InitVar[tuple[P, Anatomy] | None] = None

    def __post_init__(self, known: tuple[P, Anatomy] | None) -> None:
        if known:
            self.__dict__.update(resolved=known[0], anatomy=known[1])
        self.assembly  # noqa: B018 - a mistake is raised by the call that made it

    @cached_property
    def resolved(self) -> P:
        """The parameters, with values for those that follow from others."""
        return self.parameters.resolved()

    @cached_property
    def anatomy(self) -> Anatomy:
        """The anatomy that follows from the parameters, with all edits applied."""
        anatomy = self.build_anatomy(self.resolved)
        for edit in self.edits:
            anatomy = self._applied(edit, anatomy)
        return anatomy

    @cached_property
    def assembly(self) -> Assembly:
        """The anatomy with its rules, wires, stimuli and lesions written into the equations."""
        return Assembly(self.anatomy, bool(self.later))

    @property
    def populations(self) -> dict[str, Population]:
        """The populations by name, in the order of their update."""
        return {population.name: population for population in self.anatomy.populations}

    @property
    def pathways(self) -> dict[str, Pathway]:
        """The pathways by name."""
        return {pathway.name: pathway for pathway in self.anatomy.pathways}

    @property
    def ports(self) -> list[str]:
        """The places where pathways, wires and stimuli can end, each as "population.port"."""
        return self.assembly.ports

    def variables(self, part: str) -> list[str]:
        """List what can be recorded in a part, each as "part.variable".

        Parameters
        ----------
        part : str
            The name of a population or a pathway.
        """
        require_known("part", part, self.anatomy.parts)
        return [name for name in self.assembly.variables if name.startswith(f"{part}.")]

    def with_parameters(self, **changes: Any) -> "Circuit[P]":
        """Set parameters. Earlier edits still apply, and a group keeps the values that define it.

        Parameters
        ----------
        **changes
            New values by name, as quantities or as text such as "350ms".
        """
        fixed = self.variant.parameters if self.variant else ()
        changes = {name: value for name, value in changes.items() if name not in fixed}
        return self._redrawn(changes, self.variant, self.build_anatomy) if changes else self

    def as_group(
        self, name: str, build_anatomy: Callable[[Any], Anatomy] | None = None, /, **parameters: Any
    ) -> "Circuit[P]":
        """Make the circuit of one of a protocol's other groups, with the user's changes.

        No later change alters `parameters`. An edit is left out if it needs a part that the group
        lacks, or rewrites an equation in which the group differs. The run then says so.

        Parameters
        ----------
        name : str
            What a note calls the group.
        build_anatomy : callable, optional
            Makes the group's anatomy from the parameters, if that anatomy is of another kind.
        **parameters
            The values that define the group.
        """
        build_anatomy, before = build_anatomy or self.build_anatomy, self.variant
        fixed = frozenset(parameters) | (before.parameters if before else set())
        features = before.features if before else frozenset()
        if self.edits or self.later:
            own = build_anatomy(self.parameters.replace(**parameters).resolved())
            features |= differences(self.build_anatomy(self.resolved), own)
        return self._redrawn(parameters, Variant(name, fixed, features), build_anatomy)

    def adapted(self, adapt: Change) -> "Circuit[P]":
        """Apply a function to the circuit, and apply it again whenever a parameter changes.

        What the function has worked out from the parameters therefore follows them.

        Parameters
        ----------
        adapt : callable
            Takes a circuit and returns the changed one.
        """
        made = _changed_by(adapt, self, "An adaptation")
        if made.build_anatomy is not self.build_anatomy or made.edits == self.edits:
            return made
        adaptation = _Adaptation(adapt, self, made)
        return replace(made, adaptation=adaptation, known=(made.resolved, made.anatomy))

    def with_rule(self, pathway: str, rule: Rule | None) -> "Circuit[P]":
        """Swap a pathway's learning rule.

        Parameters
        ----------
        pathway : str
            The pathway's name.
        rule : Rule or None
            The new rule. None fixes the weights.
        """
        return self._edited(f"the new rule of {pathway}", lambda a: a.with_rule(pathway, rule))

    def with_equation(self, part: str, equations: str, **parameters: Any) -> "Circuit[P]":
        """Replace or add equations in a population or in a pathway's rule.

        Parameters
        ----------
        part : str
            The name of the population or the pathway.
        equations : str
            Brian2 equations. Each replaces the equation of the same variable, or else is added.
        **parameters
            Constants that the part's equations read. They may be new, or replace the part's own.
        """

        def changed(old: Any) -> Any:
            with explaining_mistakes(part):
                new = overridden(old.equations, equations)
            return replace(old, equations=new, parameters={**old.parameters, **parameters})

        def edit(anatomy: Anatomy) -> Anatomy:
            require_known("population or pathway", part, anatomy.parts)
            old = anatomy.parts[part]
            if isinstance(old, Population):
                return anatomy.with_part(changed(old))
            return anatomy.with_part(replace(old, rule=changed(old.rule or Rule("custom"))))

        edited = self._edited(f"the new equations of {part}", edit)
        for name in parameters:
            if f"{part}.{name}" in edited.assembly.variables:
                raise InputError(f"{name} is a variable of {part}, so it cannot be a parameter.")
        return edited

    def with_parts(
        self, *parts: Population | Pathway | Wire, before: str | None = None
    ) -> "Circuit[P]":
        """Add populations, pathways and wires.

        Parameters
        ----------
        *parts : Population, Pathway or Wire
            The parts to add.
        before : str, optional
            The population just before which the new ones are updated. By default, they come last.
        """
        for part in parts:
            if not isinstance(part, Population | Pathway | Wire):
                raise InputError(
                    f"A part is a Population, a Pathway or a Wire, got a {type(part).__name__}."
                )

        def of(kind: type) -> tuple[Any, ...]:
            return tuple(part for part in parts if isinstance(part, kind))

        def edit(a: Anatomy) -> Anatomy:
            place = list(a.parts).index(a.population(before).name) if before else len(a.populations)
            return replace(
                a,
                populations=a.populations[:place] + of(Population) + a.populations[place:],
                pathways=a.pathways + of(Pathway),
                wires=a.wires + of(Wire),
            )

        names = [f"a wire to {it.target}" if isinstance(it, Wire) else it.name for it in parts]
        return self._edited(f"the addition of {', '.join(names)}", edit)

    def with_circuit(
        self, other: "Circuit", *joins: Population | Pathway | Wire, prefix: str = ""
    ) -> "Circuit[P]":
        """Couple another circuit to this one, in one network.

        Parameters
        ----------
        other : Circuit
            The circuit to add. It keeps its own time step, and is updated after this one.
        *joins : Population, Pathway or Wire
            The parts that join the two. They call the parts of `other` by their prefixed names.
        prefix : str, optional
            Goes in front of the name of each part of `other`.
        """
        if not isinstance(other, Circuit):
            raise InputError(f"Only a circuit can be coupled, got a {type(other).__name__}.")
        if other.later:
            raise InputError(
                "Couple the circuits first, and then say what changes from a trial on."
            )
        coupled = self._edited("the coupled circuit", lambda a: a.joined(other.anatomy, prefix))
        return coupled.with_parts(*joins)

    def from_trial(self, trial: int, change: Change) -> "Circuit[P]":
        """Make a change from one trial on.

        Parameters
        ----------
        trial : int
            The first trial with the change. Trials count from 1, over all that a subject goes
            through, probes included.
        change : callable
            Takes a circuit and returns the changed one, such as `lambda c: c.lesion("olive")`.
            After trial 1, it cannot remove a part, resize a population or change `dt`.
        """
        if not isinstance(trial, numbers.Integral) or trial < 1:
            raise InputError(f"Trials are whole numbers from 1, got {trial!r}.")
        if trial == 1:
            return _changed_by(change, self, "A change")
        changed = self._with_later((*self.later, (int(trial), change)))
        changed.timeline()
        return changed

    def timeline(self) -> list[tuple[int, "Circuit[P]"]]:
        """List the stages of the circuit: trial 1 and each trial at which it changes.

        Returns
        -------
        list of (int, Circuit)
            The first trial of each stage, and the circuit as it is from then on.
        """
        return [(1, self)] if not self.later else list(self._stages.items())

    def at_trial(self, trial: int) -> "Circuit[P]":
        """Return the circuit as it is in one trial, which is a stage of its `timeline`.

        Parameters
        ----------
        trial : int
            The trial, counted from 1.
        """
        if trial < 1:
            raise InputError(f"Trials count from 1; got {trial}.")
        return next(stage for first, stage in reversed(self.timeline()) if first <= trial)

    def with_taps(self, *variables: str) -> "Circuit[P]":
        """Make variables recordable, even those that are only worked out when they are needed.

        Parameters
        ----------
        *variables : str
            Each as "part.variable".
        """
        return self._edited("the recording", lambda a: replace(a, taps=(*a.taps, *variables)))

    def with_driven(self, *variables: str) -> "Circuit[P]":
        """Let a phase set variables or ports at every time step.

        Parameters
        ----------
        *variables : str
            Each as "part.variable" or "population.port". A port adds the values to its other input.
        """
        return self._edited("the drive", lambda a: replace(a, driven=(*a.driven, *variables)))

    def lesion(
        self,
        part: str,
        share: float = 1.0,
        start: Quantity | None = None,
        stop: Quantity | None = None,
    ) -> "Circuit[P]":
        """Silence a random share of a population's units, or weaken a pathway by that share.

        The shares of several lesions of one part add up. A rate unit can lose part of its output,
        but a spiking cell is lost whole.

        Parameters
        ----------
        part : str
            The name of the population or the pathway.
        share : float, default 1
            The share that is lost, from 0 to 1.
        start, stop : Quantity, optional
            With either, the lesion lasts only for that window of each trial. They count from the
            start of the trial, and default to its start and its end.
        """
        if not isinstance(share, numbers.Real) or not 0 <= float(share) <= 1:
            raise InputError(f"The share of a lesion must be from 0 to 1, got {share!r}.")
        window = None if start is None and stop is None else _window(start, stop)
        return self._edited(
            f"the lesion of {part}", lambda a: a.lesioned(part, float(share), window)
        )

    def stimulate(
        self,
        target: str,
        amplitude: Any,
        start: Quantity | None = None,
        stop: Quantity | None = None,
        name: str | None = None,
    ) -> "Circuit[P]":
        """Add an input during a window of each trial.

        Parameters
        ----------
        target : str
            A port, as "population.port", or a population for its port `stimulus`.
        amplitude : float, array_like or Quantity
            One value for all units, or one for each.
        start, stop : Quantity, optional
            The window. They count from the start of the trial, and default to its start and its
            end.
        name : str, optional
            With the name "light", a phase can set the population's `light_amplitude`, `light_start`
            and `light_stop`. The defaults are "stimulus1", "stimulus2" and so on.
        """
        window = _window(start, stop)
        if not callable(amplitude) and np.asarray(amplitude).dtype.kind not in "biuf":
            raise InputError(f"An amplitude is one number or one a unit, got {amplitude!r:.80}.")

        def edit(a: Anatomy) -> Anatomy:
            port = target if "." in str(target) else f"{a.population(target).name}.stimulus"
            label = name or f"stimulus{len(a.stimuli) + 1}"
            return replace(a, stimuli=(*a.stimuli, Stimulus(label, port, amplitude, *window)))

        return self._edited(f"the stimulus of {target}", edit)

    def initial_state(self, seed: int = 0, subject: int = 0) -> State:
        """Draw one subject's wiring and first values.

        Parameters
        ----------
        seed : int, default 0
            The seed of the run.
        subject : int, default 0
            The subject's number. Each subject of a seed has random streams of its own.
        """
        return self.assembly.initial_state(Streams(seed, subject))

    def build(self, seed: int = 0, subject: int = 0) -> Model:
        """Make one subject as connected Brian2 objects, as its first trial begins.

        Parameters
        ----------
        seed : int, default 0
            The seed of the run.
        subject : int, default 0
            The subject's number. Each subject of a seed has random streams of its own.

        Returns
        -------
        Model
            Its `network` is a Brian2 `Network` on the active device.
        """
        state = self.initial_state(seed, subject)
        with self.locating_mistakes():
            model = self.assembly.model()
            model.load(state)
            model.begin_trial()
        return model

    def structure(self) -> dict[str, str]:
        """Hash each part's size and equations, leaving out values, stimuli and lesions."""
        return structure_of(self._parts)

    def outline_of_parts(self) -> dict[str, dict[str, Any]]:
        """Give each part's `size`, `equations` and `units`, and the populations that it `joins`."""
        return self._parts

    def fingerprint(self, settings_only: bool = False) -> str:
        """Hash the equations, the values and the first subject, at every stage of a run.

        Parameters
        ----------
        settings_only : bool, default False
            Whether to leave out the wiring and the values that a run changes.
        """
        return fingerprint_of(((n, it.assembly) for n, it in self.timeline()), settings_only)

    def learning_off(self, *pathways: str) -> dict[str, float]:
        """Give the settings with which a phase freezes weights.

        Parameters
        ----------
        *pathways : str
            The pathways to freeze. The default is every part that learns at any stage.

        Returns
        -------
        dict of str to float
            Zero for each switch "part.learning".
        """
        stages = [stage.pathways for _, stage in self.timeline()]
        for name in pathways:
            require_known("pathway", name, stages[-1])
        plastic = [name for stage in stages for name, pathway in stage.items() if pathway.rule]
        # A planner's model of the task is kept in a population, with a switch like a pathway's.
        for _, stage in self.timeline():
            variables = stage.assembly.variables
            plastic += [
                it for it in stage.populations if variables.get(f"{it}.learning") == _SWITCH
            ]
        return {f"{name}.learning": 0.0 for name in plastic if name in pathways or not pathways}

    @contextmanager
    def locating_mistakes(self, *more: Origin) -> Iterator[None]:
        """Within this context, add the user's own line to a complaint about equations.

        Parameters
        ----------
        *more : Origin
            Lines to consider beside the circuit's `origins`.
        """
        try:
            yield
        except EquationMistake as mistake:
            raise located(mistake, (*self.origins, *more)) from mistake.__cause__

    @cached_property
    def _parts(self) -> dict[str, dict[str, Any]]:
        return parts_of(self.anatomy)

    @cached_property
    def _stages(self) -> dict[int, "Circuit[P]"]:
        stages, waiting = {1: self._with_later(())}, list(self.later)
        while waiting:
            trial, change = waiting.pop(min(range(len(waiting)), key=lambda k: waiting[k][0]))
            changed = stages[max(stages)]._changed_at(trial, change)
            waiting += [(max(trial, first), further) for first, further in changed.later]
            stages[trial] = changed._with_later(()) if changed.later else changed
        return stages

    def _changed_at(self, trial: int, change: Change) -> "Circuit[P]":
        try:
            changed = _changed_by(change, self, "A change")
            _require_same_sizes(self.anatomy, changed.anatomy)
        except InputError:
            if not self.variant:
                raise
            label = f"the change from trial {trial}"
            return self._edited(label, lambda a: replace(a, left_out=(*a.left_out, label)))
        return changed

    def _with_later(self, later: tuple[tuple[int, Change], ...]) -> "Circuit[P]":
        return replace(self, later=later, known=(self.resolved, self.anatomy))

    def _redrawn(
        self,
        changes: Mapping[str, Any],
        variant: Variant | None,
        build_anatomy: Callable[[Any], Anatomy],
    ) -> "Circuit[P]":
        parameters, edits, adaptation = self.parameters.replace(**changes), self.edits, None
        if (old := self.adaptation) and old.is_repeatable:
            # In a group that lacks a part, the adaptation's first edits are tried one by one.
            with suppress(*((InputError, LookupError) if variant else ())):
                again = old.original._redrawn(changes, variant, build_anatomy).adapted(old.adapt)
                edits, adaptation = again.edits + edits[len(old.made.edits) :], again.adaptation
        return Circuit(
            parameters, build_anatomy, edits, self.later, self.origins, variant, adaptation
        )

    def _applied(self, edit: Edit, anatomy: Anatomy) -> Anatomy:
        return self.variant.edited(anatomy, edit) if self.variant else edit.apply(anatomy)

    def _edited(self, label: str, apply: Callable[[Anatomy], Anatomy]) -> "Circuit[P]":
        edit, origins = Edit(label, apply), list(filter(None, [Origin.of_caller()]))
        with self.locating_mistakes(*origins):
            anatomy = self._applied(edit, self.anatomy)
        origins = [origin.with_changes(self.anatomy, anatomy) for origin in origins]
        with self.locating_mistakes(*origins):
            return replace(
                self,
                edits=(*self.edits, edit),
                origins=(*self.origins, *origins),
                known=(self.resolved, anatomy),
            )


@dataclass(frozen=True, eq=False)
class _Adaptation:
    """A user's function, with the circuit that it was given and the one that it made."""

    adapt: Change
    original: Circuit
    made: Circuit

    @cached_property
    def is_repeatable(self) -> bool:
        """Whether the function makes the same circuit each time.

        A function that draws random numbers of its own would give each group different ones.
        """
        return self.adapt(self.original).fingerprint() == self.made.fingerprint()


def _changed_by(change: Change, circuit: Circuit, what: str) -> Circuit:
    if not callable(change):
        raise InputError(f"{what} is a function from a circuit to a circuit, got {change!r:.80}.")
    if not isinstance(changed := change(circuit), Circuit):
        raise InputError(f"{what} must return a circuit, but returned {changed!r:.80}.")
    return changed


def _require_same_sizes(old: Anatomy, new: Anatomy) -> None:
    sizes = {name: getattr(part, "size", 0) for name, part in new.parts.items()}
    for name, part in old.parts.items():
        if sizes.get(name) != getattr(part, "size", 0) or new.dt != old.dt:
            raise InputError(f"The size and time step of {name} cannot change in a run.")


def _window(start: Quantity | None, stop: Quantity | None) -> tuple[Quantity, Quantity]:
    window = (0 * ms if start is None else start, 1e9 * second if stop is None else stop)
    for edge in window:
        is_time = isinstance(edge, Quantity) and edge.has_same_dimensions(second)
        if not is_time or edge.shape or np.isnan(edge):
            raise InputError(f"A window starts and stops at a time with a unit, got {edge}.")
    if window[1] <= window[0]:
        raise InputError(f"A window must stop after it starts, got {start} to {stop}.")
    return window[0], min(window[1], 1e100 * second)
