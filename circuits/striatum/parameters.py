"""The constants of the striatal critic."""

from typing import Annotated, Any, Literal

from brian2 import Hz, ms, second
from pydantic import Field

from triloop.core.errors import InputError
from triloop.core.limits import require_memory
from triloop.core.parameters import (
    OURS,
    Auto,
    Parameters,
    parameter,
    require_step_within_time_constants,
)
from triloop.core.units import TIME, Duration, Frequency, Number, PositiveFrequency

WITH_RATES = "with cells=rate"
Letters = Annotated[str, Field(pattern="^[A-Z]+$")]


class StriatumParameters(Parameters):
    dt: Duration = parameter(5 * ms, "time step of the Euler method", OURS)
    cells: Literal["rate", "spiking"] = parameter(
        "rate", "whether the critic's cells and the dopamine cells are rate units or spike", OURS
    )
    cues: Auto[Letters] = parameter(None, "a capital letter for each cue", OURS)
    time_span: Duration = parameter(4.5 * second, "how long a cue's time cells run", OURS)
    time_resolution: Auto[Duration] = parameter(
        None, "how long each time cell is active; auto is td_step", OURS
    )
    features: int = parameter(
        0,
        "number of cortical units that a task sets, in place of time cells; 0 is time cells",
        OURS,
        ge=0,
    )

    td_step: Auto[Duration] = parameter(
        100 * ms, "delay of the pathway through the pallidum; auto is dt", OURS
    )
    discount: Number = parameter(0.95, "γ, the discount factor over one td_step", OURS, ge=0, le=1)
    trace_decay: Number = parameter(
        0.9, "λ, the decay of the eligibility trace over one td_step", OURS, ge=0, le=1
    )
    traces: Literal["accumulating", "replacing"] = parameter(
        "replacing", "kind of the critic's eligibility trace", OURS
    )
    learning_rate: Number = parameter(0.1, "α, the learning rate of the critic", OURS, ge=0)

    critic_baseline: Frequency = parameter(
        20 * Hz, "firing rate of the critic at a value of 0", OURS
    )
    critic_gain: PositiveFrequency = parameter(
        40 * Hz, "rise of the critic's rate for a value of 1", OURS
    )
    dopamine_baseline: Frequency = parameter(
        5 * Hz, "firing rate of the dopamine cells at rest", "Schultz et al. (1997)"
    )
    dopamine_gain: PositiveFrequency = parameter(
        20 * Hz, "rise of the dopamine cells' rate for an error of 1", OURS
    )
    tau_synapse: Auto[Duration] = parameter(
        10 * ms, "time constant of the inputs to dopamine cells; auto is dt", OURS
    )
    tau_release: Auto[Duration] = parameter(
        5 * ms, "time constant of dopamine release; auto is dt", OURS
    )
    critic_cells: int = parameter(100, "number of the critic's cells, if they spike", OURS, ge=1)
    dopamine_cells: int = parameter(40, "number of dopamine cells, if they spike", OURS, ge=1)
    spike_jitter: Number = parameter(
        0.5, "largest share by which the interval between a cell's spikes varies", OURS, ge=0, lt=1
    )

    def derived(self) -> dict[str, Any]:
        return {
            "cues": "A",
            "td_step": self.dt,
            "time_resolution": self.dt if self.td_step is None else self.td_step,
            "tau_synapse": self.dt,
            "tau_release": self.dt,
        }

    def unused(self, continued: bool) -> dict[str, str]:
        found: dict[str, str] = {}
        if self.cells == "rate":
            found |= dict.fromkeys(("critic_cells", "dopamine_cells", "spike_jitter"), WITH_RATES)
        if self.features:
            found |= dict.fromkeys(("cues", "time_span", "time_resolution"), "without time cells")
        return found

    def check(self) -> None:
        self.check_time_steps()
        if self.features and self.td_step != self.dt:
            raise InputError("A cortex of features changes once a time step: td_step must be dt.")

    def check_time_steps(self) -> None:
        require_step_within_time_constants(self, self.dt)
        for name in ("td_step", "time_resolution"):
            steps = float(getattr(self, name) / self.dt)
            if steps < 0.5 or abs(steps - round(steps)) > 1e-6:
                raise InputError(
                    f"{name}={TIME.format(getattr(self, name))} must be a whole number of time "
                    f"steps, and dt={TIME.format(self.dt)}."
                )
        assert self.time_resolution is not None and self.td_step is not None
        units = float(self.time_span / self.time_resolution + self.td_step / self.dt)
        require_memory(200 * units, "the time cells and the pallidum")


PRESETS: dict[str, dict[str, Any]] = {"rate": {}, "spiking": {"cells": "spiking", "dt": 1 * ms}}
