"""The critic in a conditioning chamber: cues, rewards and a light on the dopamine cells."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
import xarray as xr
from brian2 import Quantity, ms, second

from triloop.circuits import Circuit
from triloop.circuits.striatum.critic import anatomy
from triloop.circuits.striatum.parameters import PRESETS, StriatumParameters
from triloop.experiment import (
    NO_LEARNING_CONTROL,
    OURS,
    Array,
    Cohort,
    Control,
    Duration,
    InputError,
    Number,
    Protocol,
    Pulse,
    Subject,
    as_text,
    in_ms,
    parameter,
)

CUE_TIME = 500 * ms
CUE_DURATION = 50 * ms
LATEST_REWARD = 500 * ms
"""How long after its usual time a late reward comes."""


class PavlovParameters(StriatumParameters):
    delay: Duration = parameter(
        1 * second, "time from the cue to the reward", "Schultz et al. (1997)"
    )
    subject_spread: Number = parameter(
        0.2, "SD of the logarithm of the learning rate, between subjects", OURS, ge=0, le=1
    )
    learning: bool = parameter(True, "whether weights change in training", OURS)

    def check(self) -> None:
        super().check()
        if self.features:
            raise InputError("Conditioning needs time cells, so features must be 0.")
        longest = self.time_span - LATEST_REWARD
        if not self.td_step <= self.delay <= longest:
            raise InputError(
                f"delay={as_text(self.delay)} is outside what the time cells cover: "
                f"{as_text(self.td_step)} to {as_text(longest)}. Raise time_span for more."
            )


_P = TypeVar("_P", bound=PavlovParameters)


def cue(units: Any = 1.0) -> Pulse:
    """Time zero of a trial. `units` says of each cue whether it is shown."""
    return Pulse("memory", units, duration=CUE_DURATION)


def impulse(p: PavlovParameters, target: str, size: Any, time: Quantity) -> Pulse:
    """A reward or a light. It lasts one td_step, so that a size of 1 is an error of 1."""
    return Pulse(target, size, time, p.td_step)


def learning_of(subject: Subject[PavlovParameters]) -> float:
    """The factor by which a subject's rate of learning differs from the mean."""
    rng = subject.random("aptitude", renewed="never")
    return rng.lognormal(0, subject.parameters.subject_spread)


def mid_step_times(p: PavlovParameters, recording: xr.DataArray) -> Array:
    """In ms from the cue."""
    return np.asarray(recording.time.values - in_ms(p.dt) / 2)


def mean_between(samples: Array, times: Array, start: float, stop: float) -> Array:
    """Over the last axis."""
    return np.asarray(samples[..., (times > start) & (times < stop)].mean(axis=-1))


def pavlov_protocol(
    name: str,
    parameters: type[_P],
    experiment: Callable[[Cohort[_P]], xr.Dataset],
    defaults: Mapping[str, Any] | None = None,
    controls: Mapping[str, Control] | None = None,
    quick: Mapping[str, Any] | None = None,
    **parts: Any,
) -> Protocol[_P]:
    return Protocol(
        name,
        parameters,
        presets={preset: {**values, **(defaults or {})} for preset, values in PRESETS.items()},
        circuit=lambda p: Circuit(p, anatomy),
        experiment=experiment,
        controls={**NO_LEARNING_CONTROL, **(controls or {})},
        quick=dict.fromkeys(PRESETS, quick or {}),
        own_parameters=("design", "trials"),
        **parts,
    )
