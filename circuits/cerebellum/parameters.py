"""The constants of the cerebellum.

A gain is the change in a target's rate for a change of 1 Hz in the mean rate of its sources,
while the target is above threshold. Weights follow from gains and sizes, so sizes are free.
"""

from typing import Any, Literal

from brian2 import Hz, ms, second

from triloop.core.errors import InputError
from triloop.core.limits import require_memory
from triloop.core.parameters import OURS, Parameters, parameter, require_step_within_time_constants
from triloop.core.units import Duration, Frequency, Number, PositiveFrequency, Time

BYTES_PER_SYNAPSE = 60
"""Its weight and ends, and the tables by which a spike finds it."""


class CerebellumParameters(Parameters):
    dt: Duration = parameter(1 * ms, "time step of the Euler method", OURS)
    cells: Literal["spiking", "rate"] = parameter("spiking", "the olive spikes in both", OURS)
    mossy_fibres: int = parameter(500, "number", OURS, ge=50, le=10**6)
    granule_cells: int = parameter(10_000, "number", OURS, ge=1)
    golgi_cells: int = parameter(100, "number", OURS, ge=4, le=10**5)
    interneurons: int = parameter(64, "of the molecular layer", OURS, ge=1, le=10**5)
    purkinje_cells: int = parameter(
        16, "number, and that of nucleus and of olive cells", OURS, ge=1, le=4096
    )
    microzones: int = parameter(1, "each has its own error and its own output", OURS, ge=1)
    granule_inputs: int = parameter(4, "mossy fibres of a cell", "Litwin-Kumar et al. (2017)", ge=1)

    mossy_rate: Frequency = parameter(15 * Hz, "at rest", OURS)
    mossy_gain: Frequency = parameter(110 * Hz, "its rise for an input of 1", OURS)
    mossy_jitter: Number = parameter(
        0.5, "an interval between spikes varies by up to this share", OURS, ge=0, lt=1
    )
    granule_bias: Frequency = parameter(55 * Hz, "drive of a granule cell without input", OURS)
    fast_gain: Number = parameter(0.5, "mossy fibres onto granule cells, at once", OURS, ge=0)
    slow_gain: Number = parameter(6.0, "and through the slow, adapting current", OURS, ge=0)
    slow_damping: Number = parameter(
        0.4, "of that current; from 2 on it never undershoots", OURS, gt=0, le=4
    )
    tau_slow_shortest: Duration = parameter(25 * ms, "of that current, across cells", OURS)
    tau_slow_longest: Duration = parameter(1.5 * second, "of that current, across cells", OURS)
    rest_between_trials: bool = parameter(
        True, "whether that current starts each trial at rest, as after a long pause", OURS
    )
    golgi_bias: Frequency = parameter(5 * Hz, "drive of a Golgi cell without input", OURS)
    mossy_golgi_gain: Number = parameter(1.3, "feedforward", OURS, ge=0)
    granule_golgi_gain: Number = parameter(5.0, "feedback", OURS, ge=0)
    golgi_granule_gain: Number = parameter(4.0, "inhibition", OURS, ge=0)
    tau_golgi: Duration = parameter(20 * ms, "of that inhibition", OURS)
    tau_synapse: Duration = parameter(5 * ms, "of all other synapses but the olive's", OURS)

    parallel_gain: Number = parameter(50.0, "granule onto Purkinje cells, at first", OURS, ge=0)
    interneuron_rate: Frequency = parameter(20 * Hz, "without input", OURS)
    interneuron_gain: Number = parameter(12.0, "granule cells onto interneurons", OURS, gt=0)
    purkinje_rate: Frequency = parameter(70 * Hz, "simple spikes at rest", OURS)
    nucleus_rate: PositiveFrequency = parameter(45 * Hz, "at rest", OURS)
    purkinje_nucleus_gain: Number = parameter(0.5, "inhibition", OURS, ge=0)
    mossy_nucleus_gain: Number = parameter(0.1, "collaterals", OURS, ge=0)
    closed_loop: Number = parameter(
        0.5,
        "share of a nucleus cell's inhibition that is from the Purkinje cell whose olive cell "
        "it inhibits; the rest is from the whole microzone",
        OURS,
        ge=0,
        le=1,
    )

    olive_rate: PositiveFrequency = parameter(1 * Hz, "complex spikes at rest", OURS)
    olive_gain: Frequency = parameter(10 * Hz, "their rise for an error of 1", OURS)
    olive_refractory: Time = parameter(80 * ms, "after a complex spike", OURS)
    olive_synchrony: Number = parameter(
        0.96, "how far a microzone's shared state opens and shuts it to errors", OURS, ge=0, le=1
    )
    tau_olive_state: Duration = parameter(400 * ms, "of that state", OURS)
    nucleus_olive_gain: Number = parameter(0.02, "inhibition", OURS, ge=0)
    tau_nucleus_olive: Duration = parameter(50 * ms, "its time to peak", OURS)
    complex_duration: Duration = parameter(8 * ms, "mean duration of a complex spike", OURS)
    duration_spread: Number = parameter(0.7, "which varies by up to this share", OURS, ge=0, lt=1)

    learning_rate: Number = parameter(
        0.048,
        "share of the first weight that a mean complex spike takes from a fibre firing at 100 Hz",
        OURS,
        ge=0,
    )
    tau_eligibility: Duration = parameter(70 * ms, "time from a spike to its trace's peak", OURS)
    graded: bool = parameter(True, "whether depression is in proportion to duration", OURS)
    w_max: Number = parameter(2.0, "largest weight; all start at 1", OURS, ge=1)
    excitability_rate: Frequency = parameter(
        0.16 * Hz, "at which bursts raise the gain of a nucleus cell", OURS
    )
    excitability_max: Number = parameter(2.0, "most that they add to its gain of 1", OURS, ge=0)
    burst_threshold: Number = parameter(
        0.38, "its input above rest, as a share of rest", OURS, ge=0
    )
    tau_burst: Duration = parameter(100 * ms, "over which that input is averaged", OURS)

    def unused(self, continued: bool) -> dict[str, str]:
        return {"mossy_jitter": "with cells=rate"} if self.cells == "rate" else {}

    def check(self) -> None:
        require_step_within_time_constants(self, self.dt)
        if self.cells == "spiking" and self.dt > 1 * ms:
            raise InputError("Spiking cells need dt of 1ms or less. The preset rate takes more.")
        if self.purkinje_cells % self.microzones:
            raise InputError(
                f"purkinje_cells={self.purkinje_cells} cannot be shared equally among "
                f"microzones={self.microzones}."
            )
        if self.granule_inputs > self.mossy_fibres:
            raise InputError(
                f"granule_inputs={self.granule_inputs} is more than "
                f"mossy_fibres={self.mossy_fibres}."
            )
        if self.tau_slow_shortest > self.tau_slow_longest:
            raise InputError("tau_slow_shortest must not be longer than tau_slow_longest.")
        if self.dt > 0.75 * self.tau_slow_shortest * min(self.slow_damping, 1 / self.slow_damping):
            raise InputError(
                "The granule cells' slow current would swing ever wider at this dt. Use a smaller "
                "dt, a longer tau_slow_shortest, or a slow_damping nearer to 1."
            )
        if self.olive_rate * self.olive_refractory > 0.5:
            raise InputError("olive_refractory must be at most half of 1/olive_rate.")
        require_memory(BYTES_PER_SYNAPSE * self.synapses, f"{self.synapses:,} synapses")

    @property
    def synapses(self) -> int:
        """About as many as the circuit has."""
        return self.granule_cells * (self.purkinje_cells + self.granule_inputs + 7)


PRESETS: dict[str, dict[str, Any]] = {
    "spiking": {},
    "rate": {
        "cells": "rate",
        "dt": 5 * ms,
        "granule_cells": 2000,
        "granule_bias": 45 * Hz,
        "learning_rate": 0.062,
    },
}
