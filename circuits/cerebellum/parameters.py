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
"""The memory for a synapse's weight and ends, and for the tables by which a spike finds it."""


class CerebellumParameters(Parameters):
    dt: Duration = parameter(1 * ms, "time step of the Euler method", OURS)
    cells: Literal["spiking", "rate"] = parameter(
        "spiking", "whether cells spike or are rate units; the olive spikes in both", OURS
    )
    mossy_fibres: int = parameter(500, "number of mossy fibres", OURS, ge=50, le=10**6)
    granule_cells: int = parameter(10_000, "number of granule cells", OURS, ge=1)
    golgi_cells: int = parameter(100, "number of Golgi cells", OURS, ge=4, le=10**5)
    interneurons: int = parameter(
        64, "number of interneurons in the molecular layer", OURS, ge=1, le=10**5
    )
    purkinje_cells: int = parameter(
        16,
        "number of Purkinje cells, and also of nucleus cells and of olive cells",
        OURS,
        ge=1,
        le=4096,
    )
    microzones: int = parameter(
        1, "number of microzones, each with its own error and its own output", OURS, ge=1
    )
    granule_inputs: int = parameter(
        4, "number of mossy fibres onto each granule cell", "Litwin-Kumar et al. (2017)", ge=1
    )

    mossy_rate: Frequency = parameter(15 * Hz, "firing rate of a mossy fibre at rest", OURS)
    mossy_gain: Frequency = parameter(
        110 * Hz, "rise of a mossy fibre's rate for an input of 1", OURS
    )
    mossy_jitter: Number = parameter(
        0.5,
        "largest share by which the interval between a mossy fibre's spikes varies",
        OURS,
        ge=0,
        lt=1,
    )
    granule_bias: Frequency = parameter(55 * Hz, "drive of a granule cell without input", OURS)
    fast_gain: Number = parameter(
        0.5, "gain of the fast excitation from mossy fibres to granule cells", OURS, ge=0
    )
    slow_gain: Number = parameter(
        6.0,
        "gain from mossy fibres to granule cells through the slow, adapting current",
        OURS,
        ge=0,
    )
    slow_damping: Number = parameter(
        0.4,
        "damping of the granule cells' slow current; from 2 on it never undershoots",
        OURS,
        gt=0,
        le=4,
    )
    tau_slow_shortest: Duration = parameter(
        25 * ms, "shortest time constant of the granule cells' slow current", OURS
    )
    tau_slow_longest: Duration = parameter(
        1.5 * second, "longest time constant of the granule cells' slow current", OURS
    )
    rest_between_trials: bool = parameter(
        True, "whether the granule cells' slow current starts each trial at rest", OURS
    )
    golgi_bias: Frequency = parameter(5 * Hz, "drive of a Golgi cell without input", OURS)
    mossy_golgi_gain: Number = parameter(
        1.3, "gain of the feedforward excitation from mossy fibres to Golgi cells", OURS, ge=0
    )
    granule_golgi_gain: Number = parameter(
        5.0, "gain of the feedback excitation from granule cells to Golgi cells", OURS, ge=0
    )
    golgi_granule_gain: Number = parameter(
        4.0, "gain of the inhibition from Golgi cells to granule cells", OURS, ge=0
    )
    tau_golgi: Duration = parameter(
        20 * ms, "time constant of the inhibition from Golgi cells to granule cells", OURS
    )
    tau_synapse: Duration = parameter(
        5 * ms, "time constant of all synapses but those from Golgi cells and onto the olive", OURS
    )

    parallel_gain: Number = parameter(
        50.0, "gain from granule cells to Purkinje cells before learning", OURS, ge=0
    )
    interneuron_rate: Frequency = parameter(
        20 * Hz, "firing rate of an interneuron without input", OURS
    )
    interneuron_gain: Number = parameter(
        12.0, "gain from granule cells to interneurons", OURS, gt=0
    )
    purkinje_rate: Frequency = parameter(
        70 * Hz, "rate of a Purkinje cell's simple spikes at rest", OURS
    )
    nucleus_rate: PositiveFrequency = parameter(
        45 * Hz, "firing rate of a nucleus cell at rest", OURS
    )
    purkinje_nucleus_gain: Number = parameter(
        0.5, "gain of the inhibition from Purkinje cells to the nucleus", OURS, ge=0
    )
    mossy_nucleus_gain: Number = parameter(
        0.1, "gain of the mossy fibres' collaterals to the nucleus", OURS, ge=0
    )
    closed_loop: Number = parameter(
        0.5,
        "share of a nucleus cell's inhibition from its own Purkinje cell, not the microzone",
        OURS,
        ge=0,
        le=1,
    )

    olive_rate: PositiveFrequency = parameter(1 * Hz, "rate of complex spikes at rest", OURS)
    olive_gain: Frequency = parameter(
        10 * Hz, "rise of the rate of complex spikes for an error of 1", OURS
    )
    olive_refractory: Time = parameter(
        80 * ms, "refractory period of an olive cell after a complex spike", OURS
    )
    olive_synchrony: Number = parameter(
        0.96,
        "how far the shared state of a microzone's olive cells gates their errors",
        OURS,
        ge=0,
        le=1,
    )
    tau_olive_state: Duration = parameter(
        400 * ms, "time constant of the state that a microzone's olive cells share", OURS
    )
    nucleus_olive_gain: Number = parameter(
        0.02, "gain of the inhibition from the nucleus to the olive", OURS, ge=0
    )
    tau_nucleus_olive: Duration = parameter(
        50 * ms, "time to peak of the inhibition from the nucleus to the olive", OURS
    )
    complex_duration: Duration = parameter(8 * ms, "mean duration of a complex spike", OURS)
    duration_spread: Number = parameter(
        0.7, "largest share by which the duration of a complex spike varies", OURS, ge=0, lt=1
    )

    learning_rate: Number = parameter(
        0.048,
        "weight that a mean complex spike takes from a parallel fibre firing at 100 Hz",
        OURS,
        ge=0,
    )
    tau_eligibility: Duration = parameter(
        70 * ms, "time from a parallel fibre's spike to the peak of its eligibility trace", OURS
    )
    graded: bool = parameter(
        True, "whether depression is in proportion to the duration of the complex spike", OURS
    )
    w_max: Number = parameter(2.0, "largest weight of a parallel fibre; all start at 1", OURS, ge=1)
    excitability_rate: Frequency = parameter(
        0.16 * Hz, "rate at which bursts raise the gain of a nucleus cell", OURS
    )
    excitability_max: Number = parameter(
        2.0, "most that bursts can add to a nucleus cell's gain of 1", OURS, ge=0
    )
    burst_threshold: Number = parameter(
        0.38,
        "input above rest that counts as a nucleus cell's burst, as a share of rest",
        OURS,
        ge=0,
    )
    tau_burst: Duration = parameter(
        100 * ms, "time over which a nucleus cell's input is averaged to detect a burst", OURS
    )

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
        """The approximate number of synapses in the circuit."""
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
