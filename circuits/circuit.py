"""A circuit as an immutable value. Each adapting method returns a new one."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from brian2 import Quantity, ms, second

from triloop.circuits.anatomy import Anatomy, Pathway, Stimulus, Wire
from triloop.circuits.assembly import Assembly
from triloop.circuits.equations import overridden
from triloop.core.errors import InputError, require_known
from triloop.core.parameters import Parameters
from triloop.core.population import Population
from triloop.core.state import State, Streams
from triloop.engine import Model
from triloop.engine.model import explaining_mistakes
from triloop.plasticity import Rule


@dataclass(frozen=True)
class Circuit:
    """Parameters, the anatomy that follows from them, and the edits made to it.

    Edits are kept as functions, so they still apply after a change of parameters.
    """

    parameters: Parameters
    draw_up: Callable[[Any], Anatomy]
    edits: tuple[Callable[[Anatomy], Anatomy], ...] = ()

    def __post_init__(self) -> None:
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
        model = self.assembly.model()
        model.load(self.initial_state(seed, subject))
        return model

    def structure(self) -> dict[str, str]:
        """A hash of each part's size and equations. Values, stimuli and lesions are not in it."""
        bare = Assembly(replace(self.anatomy, stimuli=(), lesion_windows={}))
        return {
            name: hashlib.sha256(
                repr((getattr(part, "size", None), bare.equations(name))).encode()
            ).hexdigest()[:16]
            for name, part in self.anatomy.parts.items()
        }

    def learning_off(self, *pathways: str) -> dict[str, float]:
        """The settings with which a phase freezes these pathways, or all of them."""
        names = pathways or self.pathways
        return {f"{name}.learning": 0.0 for name in names if self.anatomy.pathway(name).rule}

    def _edited(self, edit: Callable[[Anatomy], Anatomy]) -> "Circuit":
        return replace(self, edits=(*self.edits, edit))


def _window(start: Quantity | None, stop: Quantity | None) -> tuple[Quantity, Quantity]:
    window = (0 * ms if start is None else start, 1e9 * second if stop is None else stop)
    for edge in window:
        if not isinstance(edge, Quantity) or not edge.has_same_dimensions(second):
            raise InputError(f"A window starts and stops at a time with a unit, got {edge}.")
    if window[1] <= window[0]:
        raise InputError(f"A window must stop after it starts, got {start} to {stop}.")
    return window
