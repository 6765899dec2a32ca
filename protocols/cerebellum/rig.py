"""What the cerebellar experiments share: their parameters, a sampling grid, and the presets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from brian2 import Quantity, ms
from pydantic import AfterValidator

from triloop.circuits import Circuit, Pathway, Population
from triloop.circuits.cerebellum import anatomy
from triloop.circuits.cerebellum_parameters import PRESETS, CerebellumParameters
from triloop.circuits.wiring import pairs
from triloop.core.parameters import OURS, parameter
from triloop.core.protocol import NO_LEARNING_CONTROL, Control, Protocol
from triloop.core.state import Array, State
from triloop.core.units import TIME, Time
from triloop.protocols.outcomes import Outcomes
from triloop.tasks.eye import nerve

NO_OLIVE = "no-olive"
TOLERATED = frozenset({"dt", "granule_cells"})
"""What any claim lets a run change."""


def _at_most_a_second(delay: Quantity) -> Quantity:
    if delay > 1000 * ms:
        raise ValueError(f"must be at most 1s, got {TIME.format(delay)}")
    return delay


Delay = Annotated[Time, AfterValidator(_at_most_a_second)]


class ExperimentParameters(CerebellumParameters):
    learning: bool = parameter(True, "whether weights change", OURS)


@dataclass(frozen=True)
class Grid:
    """The samples of a trial. Times are in ms from an event that comes `lead` after its start."""

    stride: int
    width: float
    lead: float
    samples: int

    @classmethod
    def of(cls, dt: Quantity, width: float, before: float, after: float) -> "Grid":
        stride = max(1, round(width / TIME.number(dt)))
        width = stride * TIME.number(dt)
        leading = max(1, round(before / width))
        return cls(stride, width, leading * width, leading + max(1, round(after / width)))

    @property
    def duration(self) -> Quantity:
        return self.samples * self.width * ms

    @property
    def times(self) -> Array:
        """The middle of each interval between two samples."""
        return (np.arange(1, self.samples) + 0.5) * self.width - self.lead

    def at(self, time: float) -> Quantity:
        """As a time in the trial."""
        return (self.lead + time) * ms

    def values(self, outcomes: Outcomes, variable: str) -> Array:
        """By run, trial, time and element."""
        samples = outcomes.per_step(variable)
        return np.asarray((samples[:, :, 1:] + samples[:, :, :-1]) / 2)

    def increments(self, outcomes: Outcomes, counter: str) -> Array:
        return np.diff(outcomes.per_step(counter), axis=2)

    def rates(self, outcomes: Outcomes, population: str) -> Array:
        """In Hz."""
        return self.increments(outcomes, f"{population}.spikes") * (1000 / self.width)


def delayed(
    source: str, steps: float, readers: Mapping[str, tuple[str, int]], restarts: bool
) -> list[Population | Pathway]:
    """A nerve from a sense organ. `readers` has a port and its units, by the pathway's name."""
    relays = np.arange(max(1, round(float(steps))))
    return [
        nerve(relays.size, restarts),
        Pathway("receptors", source, "nerve.input", 1.0, pairs([0], [0])),
        Pathway("relay", "nerve", "nerve.input", 1.0, pairs(relays[:-1], relays[1:])),
        *(
            Pathway(name, "nerve", port, 1.0, pairs(np.full(units, relays[-1]), np.arange(units)))
            for name, (port, units) in readers.items()
        ),
    ]


def to_save(state: State) -> State:
    """Without what is on its way along the nerve, so that a later run can have another delay."""
    kept = {key: value for key, value in state.values.items() if not key.startswith("nerve.")}
    return replace(state, values=kept)


def cue_pattern(p: Any) -> Array:
    """The input of each mossy fibre during a cue. It is steady, and so tells no time."""
    return 1.0 * (np.arange(p.mossy_fibres) < round(p.cue_share * p.mossy_fibres))


def cerebellar_protocol(
    name: str,
    *,
    quick: Mapping[str, Any],
    controls: Mapping[str, Control] | None = None,
    **rest: Any,
) -> Protocol:
    own = set(rest["parameters"].model_fields) - set(CerebellumParameters.model_fields)
    no_olive = Control("The olive is lesioned.", lesions=("olive",))
    return Protocol(
        name,
        presets=PRESETS,
        circuit=lambda p: Circuit(p, anatomy),
        controls={**NO_LEARNING_CONTROL, NO_OLIVE: no_olive, **(controls or {})},
        quick=dict.fromkeys(PRESETS, quick),
        own_parameters=(*sorted(own), "rest_between_trials"),
        **rest,
    )
