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
from triloop.circuits._building.equations import overridden
from triloop.circuits._building.fingerprint import fingerprint_of, parts_of, structure_of
from triloop.circuits._building.origins import Origin, located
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

    Edits are kept as functions, so they still apply after a change of parameters.
    """

    parameters: P
    build_anatomy: Callable[[Any], Anatomy]
    edits: tuple[Edit, ...] = ()
    later: tuple[tuple[int, Change], ...] = ()
    """Changes that wait for a trial."""
    origins: tuple[Origin, ...] = ()
    variant: Variant | None = None
    """What defines it, if it is one of a protocol's other groups."""
    adaptation: "_Adaptation | None" = None
    known: InitVar[tuple[P, Anatomy] | None] = None
    """Its `resolved` and its `anatomy`, if they need not be worked out again."""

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
        anatomy = self.build_anatomy(self.resolved)
        for edit in self.edits:
            anatomy = self._applied(edit, anatomy)
        return anatomy

    @cached_property
    def assembly(self) -> Assembly:
        return Assembly(self.anatomy, bool(self.later))

    @property
    def populations(self) -> dict[str, Population]:
        return {population.name: population for population in self.anatomy.populations}

    @property
    def pathways(self) -> dict[str, Pathway]:
        return {pathway.name: pathway for pathway in self.anatomy.pathways}

    @property
    def ports(self) -> list[str]:
        """Where pathways, wires and stimuli can end, as "population.port"."""
        return self.assembly.ports

    def with_parameters(self, **changes: Any) -> "Circuit[P]":
        """Set parameters. Earlier edits still apply, and a group keeps those that define it."""
        fixed = self.variant.parameters if self.variant else ()
        changes = {name: value for name, value in changes.items() if name not in fixed}
        return self._redrawn(changes, self.variant, self.build_anatomy) if changes else self

    def as_group(
        self, name: str, build_anatomy: Callable[[Any], Anatomy] | None = None, /, **parameters: Any
    ) -> "Circuit[P]":
        """The circuit of one of a protocol's other groups, with the user's changes.

        No later change alters `parameters`. An edit is left out if it needs a part that the group
        lacks, or rewrites an equation in which the group differs. The run then says so.

        Parameters
        ----------
        name : str
            What a note calls the group.
        build_anatomy : callable, optional
            From the parameters to its anatomy, if that is of another kind.
        **parameters
            The values that define it.
        """
        build_anatomy, before = build_anatomy or self.build_anatomy, self.variant
        fixed = frozenset(parameters) | (before.parameters if before else set())
        features = before.features if before else frozenset()
        if self.edits or self.later:
            own = build_anatomy(self.parameters.replace(**parameters).resolved())
            features |= differences(self.build_anatomy(self.resolved), own)
        return self._redrawn(parameters, Variant(name, fixed, features), build_anatomy)

    def adapted(self, adapt: Change) -> "Circuit[P]":
        """What `adapt` makes of the circuit. It is called again when a parameter changes, so
        that what it has worked out from the parameters follows them."""
        made = _changed_by(adapt, self, "An adaptation")
        if made.build_anatomy is not self.build_anatomy or made.edits == self.edits:
            return made
        adaptation = _Adaptation(adapt, self, made)
        return replace(made, adaptation=adaptation, known=(made.resolved, made.anatomy))

    def with_rule(self, pathway: str, rule: Rule | None) -> "Circuit[P]":
        """Swap a pathway's learning rule. None fixes its weights."""
        return self._edited(f"the new rule of {pathway}", lambda a: a.with_rule(pathway, rule))

    def with_equation(self, part: str, equations: str, **parameters: Any) -> "Circuit[P]":
        """Replace or add equations, by variable, in a population or in a pathway's rule."""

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
        """Add populations, pathways and wires. New populations are updated last, or just
        `before` the one of that name."""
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
        """Couple another circuit to this one, in one network. It keeps its own time step, and is
        updated after this one. `joins` call its parts by their names with `prefix` in front."""
        if not isinstance(other, Circuit):
            raise InputError(f"Only a circuit can be coupled, got a {type(other).__name__}.")
        if other.later:
            raise InputError(
                "Couple the circuits first, and then say what changes from a trial on."
            )
        coupled = self._edited("the coupled circuit", lambda a: a.joined(other.anatomy, prefix))
        return coupled.with_parts(*joins)

    def from_trial(self, trial: int, change: Change) -> "Circuit[P]":
        """Make any change, such as `lambda c: c.lesion("olive")`, from that trial on.

        Trials count from 1, over all that a subject goes through, probes included.
        """
        if not isinstance(trial, numbers.Integral) or trial < 1:
            raise InputError(f"Trials are whole numbers from 1, got {trial!r}.")
        if trial == 1:
            return _changed_by(change, self, "A change")
        changed = self._with_later((*self.later, (int(trial), change)))
        changed.timeline()
        return changed

    def timeline(self) -> list[tuple[int, "Circuit[P]"]]:
        """The circuit as it is from trial 1, and from each trial at which it changes."""
        return [(1, self)] if not self.later else list(self._stages.items())

    def at_trial(self, trial: int) -> "Circuit[P]":
        """The stage of the `timeline` that this trial belongs to."""
        return next(stage for first, stage in reversed(self.timeline()) if first <= trial)

    def with_taps(self, *variables: str) -> "Circuit[P]":
        """Make these recordable, even those that are only worked out when they are needed."""
        return self._edited("the recording", lambda a: replace(a, taps=(*a.taps, *variables)))

    def with_driven(self, *variables: str) -> "Circuit[P]":
        """Let a phase set these variables or ports, each "part.name", at every time step."""
        return self._edited("the drive", lambda a: replace(a, driven=(*a.driven, *variables)))

    def lesion(
        self,
        part: str,
        share: float = 1.0,
        start: Quantity | None = None,
        stop: Quantity | None = None,
    ) -> "Circuit[P]":
        """Silence a random share of a population's units, or weaken a pathway by that share.

        With `start` or `stop`, it lasts only for that window of each trial. The shares of several
        lesions of one part add up. Of a rate unit, a share of the output can be lost.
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
        """Add an input from `start` to `stop` of each trial.

        `target` is a port, or a population for its port `stimulus`. `amplitude` is one value or
        one for each unit. A phase can set `name`_amplitude, `name`_start and `name`_stop.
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
        return self.assembly.initial_state(Streams(seed, subject))

    def build(self, seed: int = 0, subject: int = 0) -> Model:
        """One subject as connected Brian2 objects, as its first trial begins."""
        state = self.initial_state(seed, subject)
        with self.locating_mistakes():
            model = self.assembly.model()
            model.load(state)
            model.begin_trial()
        return model

    def structure(self) -> dict[str, str]:
        """A hash of each part's size and equations. Values, stimuli and lesions are not in it."""
        return structure_of(self._parts)

    def outline_of_parts(self) -> dict[str, dict[str, Any]]:
        """Each part's `size`, `equations` and `units`, and the populations that it `joins`."""
        return self._parts

    def fingerprint(self, settings_only: bool = False) -> str:
        """A hash of the equations, the values and the first subject, at every stage of a run.

        With `settings_only`, the wiring and the values that a run changes are left out.
        """
        return fingerprint_of(((n, it.assembly) for n, it in self.timeline()), settings_only)

    def learning_off(self, *pathways: str) -> dict[str, float]:
        """The settings with which a phase freezes these pathways, or all that ever learn."""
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
        """Add the user's own line to a complaint about equations."""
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
        """One that draws random numbers of its own would give each group other ones."""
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
