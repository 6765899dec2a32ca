"""A circuit as an immutable value. Each adapting method returns a new one."""

import hashlib
import numbers
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import InitVar, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from brian2 import Quantity, ms, second

from triloop.circuits.anatomy import Anatomy, Pathway, Stimulus, Wire
from triloop.circuits.assembly import Assembly
from triloop.circuits.equations import overridden
from triloop.circuits.origins import Origin, located
from triloop.core.errors import InputError, require_known
from triloop.core.parameters import Parameters
from triloop.core.population import Population
from triloop.core.state import State, Streams
from triloop.engine import Model
from triloop.engine.model import EquationMistake, explaining_mistakes
from triloop.plasticity import Rule


@dataclass(frozen=True)
class Circuit:
    """Parameters, the anatomy that follows from them, and the edits made to it.

    Edits are kept as functions, so they still apply after a change of parameters.
    """

    parameters: Parameters
    draw_up: Callable[[Any], Anatomy]
    edits: tuple[Callable[[Anatomy], Anatomy], ...] = ()
    later: tuple[tuple[int, Callable[["Circuit"], "Circuit"]], ...] = ()
    """Changes that wait for a trial."""
    origins: tuple[Origin, ...] = ()
    known: InitVar[tuple[Parameters, Anatomy] | None] = None
    """Its `resolved` and its `anatomy`, if they need not be worked out again."""

    def __post_init__(self, known: tuple[Parameters, Anatomy] | None) -> None:
        if known:
            self.__dict__.update(resolved=known[0], anatomy=known[1])
        self.assembly  # noqa: B018 - a mistake is raised by the call that made it

    @cached_property
    def resolved(self) -> Parameters:
        """The parameters, with values for those that follow from others."""
        return self.parameters.resolved()

    @cached_property
    def anatomy(self) -> Anatomy:
        anatomy = self.draw_up(self.resolved)
        for edit in self.edits:
            anatomy = edit(anatomy)
        return anatomy

    @cached_property
    def assembly(self) -> Assembly:
        return Assembly(self.anatomy)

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

    def with_parameters(self, **changes: Any) -> "Circuit":
        return replace(self, parameters=self.parameters.replace(**changes))

    def with_rule(self, pathway: str, rule: Rule | None) -> "Circuit":
        """Swap a pathway's learning rule. None fixes its weights."""
        return self._edited(lambda a: a.with_part(replace(a.pathway(pathway), rule=rule)))

    def with_equation(self, part: str, equations: str, **parameters: Any) -> "Circuit":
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

        return self._edited(edit)

    def with_parts(
        self, *parts: Population | Pathway | Wire, before: str | None = None
    ) -> "Circuit":
        """Add populations, pathways and wires. New populations are updated last, or just
        `before` the one of that name."""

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

        return self._edited(edit)

    def with_circuit(
        self, other: "Circuit", *joins: Population | Pathway | Wire, prefix: str = ""
    ) -> "Circuit":
        """Couple another circuit to this one, in one network. It keeps its own time step, and is
        updated after this one. `joins` call its parts by their names with `prefix` in front."""
        if other.later:
            raise InputError(
                "Couple the circuits first, and then say what changes from a trial on."
            )
        return self._edited(lambda a: a.joined(other.anatomy, prefix)).with_parts(*joins)

    def from_trial(self, trial: int, change: Callable[["Circuit"], "Circuit"]) -> "Circuit":
        """Make any change, such as `lambda c: c.lesion("olive")`, from that trial on.

        Trials count from 1, over all that a subject goes through, probes included.
        """
        if not isinstance(trial, numbers.Integral) or trial < 1:
            raise InputError(f"Trials are whole numbers from 1, got {trial!r}.")
        changed = replace(self, later=(*self.later, (int(trial), change)))
        changed.timeline()
        return changed

    def timeline(self) -> list[tuple[int, "Circuit"]]:
        """The circuit as it is from trial 1, and from each trial at which it changes."""
        versions = {1: replace(self, later=()) if self.later else self}
        for trial, change in sorted(self.later, key=lambda pair: pair[0]):
            versions[trial] = changed = change(versions[max(versions)])
            if not isinstance(changed, Circuit):
                raise InputError(f"A change must return a circuit, but returned {changed!r}.")
            sizes = {name: getattr(part, "size", 0) for name, part in changed.anatomy.parts.items()}
            for name, part in self.anatomy.parts.items():
                if (
                    sizes.get(name) != getattr(part, "size", 0)
                    or changed.anatomy.dt != self.anatomy.dt
                ):
                    raise InputError(f"The size and time step of {name} cannot change in a run.")
        return list(versions.items())

    def with_taps(self, *variables: str) -> "Circuit":
        """Make these recordable, even those that are only worked out when they are needed."""
        return self._edited(lambda a: replace(a, taps=(*a.taps, *variables)))

    def with_driven(self, *variables: str) -> "Circuit":
        """Let a phase set these variables, each "part.variable", at every time step."""
        return self._edited(lambda a: replace(a, driven=(*a.driven, *variables)))

    def lesion(
        self,
        part: str,
        share: float = 1.0,
        start: Quantity | None = None,
        stop: Quantity | None = None,
    ) -> "Circuit":
        """Silence a random share of a population's units, or weaken a pathway by that share.

        With `start` or `stop`, it lasts only for that window of each trial.
        """
        if not 0 <= share <= 1:
            raise InputError(f"The share of a lesion must be from 0 to 1, got {share}.")
        windows = {name: w for name, w in self.anatomy.lesion_windows.items() if name != part}
        if start is not None or stop is not None:
            windows[part] = _window(start, stop)
        return self._edited(
            lambda a: replace(a, lesions={**a.lesions, part: share}, lesion_windows=windows)
        )

    def stimulate(
        self,
        target: str,
        amplitude: Any,
        start: Quantity | None = None,
        stop: Quantity | None = None,
        name: str | None = None,
    ) -> "Circuit":
        """Add an input from `start` to `stop` of each trial.

        `target` is a port, or a population for its port `stimulus`. `amplitude` is one value or
        one for each unit. A phase can set `name`_amplitude, `name`_start and `name`_stop.
        """
        port = target if "." in target else f"{self.anatomy.population(target).name}.stimulus"
        label = name or f"stimulus{len(self.anatomy.stimuli) + 1}"
        stimulus = Stimulus(label, port, amplitude, *_window(start, stop))
        return self._edited(lambda a: replace(a, stimuli=(*a.stimuli, stimulus)))

    def initial_state(self, seed: int = 0, subject: int = 0) -> State:
        return self.assembly.initial_state(Streams(seed, subject))

    def build(self, seed: int = 0, subject: int = 0) -> Model:
        """One subject as connected Brian2 objects, for a Brian2 script of your own."""
        with self.locating_mistakes():
            model = self.assembly.model()
        model.load(self.initial_state(seed, subject))
        return model

    def structure(self) -> dict[str, str]:
        """A hash of each part's size and equations. Values, stimuli and lesions are not in it."""
        bare = Assembly(replace(self.anatomy, stimuli=(), lesion_windows={}, taps=()))
        return {
            name: hashlib.sha256(
                repr((getattr(part, "size", None), bare.equations(name))).encode()
            ).hexdigest()[:16]
            for name, part in self.anatomy.parts.items()
        }

    def fingerprint(self, settings_only: bool = False) -> str:
        """A hash of the equations, the values and the first subject, at every stage of a run.

        With `settings_only`, the wiring and the values that a run changes are left out.
        """
        digest = hashlib.sha256()
        for trial, circuit in self.timeline():
            made, state = circuit.assembly, circuit.initial_state()
            digest.update(f"{trial} {made.maker.signature}".encode())
            values = [value for space in made.maker.namespaces.values() for value in space.values()]
            if settings_only:
                lines = made.variables
                values += [v for key, v in state.values.items() if "constant" in lines.get(key, "")]
            else:
                values += [*state.values.values(), *filter(None, state.wiring.values())]
            for value in values:
                array = np.asarray(value)
                digest.update(repr(value).encode() if array.dtype.hasobject else array.tobytes())
        return digest.hexdigest()

    def learning_off(self, *pathways: str) -> dict[str, float]:
        """The settings with which a phase freezes these pathways, or all of them."""
        names = pathways or self.pathways
        return {f"{name}.learning": 0.0 for name in names if self.anatomy.pathway(name).rule}

    @contextmanager
    def locating_mistakes(self, *more: Origin) -> Iterator[None]:
        """Add the user's own line to a complaint about equations."""
        try:
            yield
        except EquationMistake as mistake:
            raise located(mistake, (*self.origins, *more)) from mistake.__cause__

    def _edited(self, edit: Callable[[Anatomy], Anatomy]) -> "Circuit":
        origins = list(filter(None, [Origin.of_caller()]))
        with self.locating_mistakes(*origins):
            anatomy = edit(self.anatomy)
        origins = [origin.with_changes(self.anatomy, anatomy) for origin in origins]
        with self.locating_mistakes(*origins):
            return replace(
                self,
                edits=(*self.edits, edit),
                origins=(*self.origins, *origins),
                known=(self.resolved, anatomy),
            )


def _window(start: Quantity | None, stop: Quantity | None) -> tuple[Quantity, Quantity]:
    window = (0 * ms if start is None else start, 1e9 * second if stop is None else stop)
    for edge in window:
        if not isinstance(edge, Quantity) or not edge.has_same_dimensions(second):
            raise InputError(f"A window starts and stops at a time with a unit, got {edge}.")
    if window[1] <= window[0]:
        raise InputError(f"A window must stop after it starts, got {start} to {stop}.")
    return window
