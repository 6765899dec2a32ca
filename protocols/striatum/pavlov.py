"""The critic in a conditioning chamber: cues, rewards and a light on the dopamine cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from brian2 import ms, second

from triloop.circuits import Circuit
from triloop.circuits.striatum import anatomy
from triloop.circuits.striatum_parameters import PRESETS, StriatumParameters
from triloop.core.errors import InputError
from triloop.core.parameters import OURS, parameter
from triloop.core.protocol import NO_LEARNING_CONTROL, Control, Protocol
from triloop.core.state import Array, State, Streams
from triloop.core.units import TIME, Duration, Number
from triloop.engine import Phase
from triloop.protocols.outcomes import Outcomes
from triloop.protocols.setup import Setup

CUE_TIME = 500 * ms
CUE_DURATION = 50 * ms
LATEST_REWARD = 500 * ms
"""After the usual time."""


class PavlovParameters(StriatumParameters):
    delay: Duration = parameter(1 * second, "from the cue to the reward", "Schultz et al. (1997)")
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
                f"delay={TIME.format(self.delay)} is outside what the time cells cover: "
                f"{TIME.format(self.td_step)} to {TIME.format(longest)}. Raise time_span for more."
            )


@dataclass(frozen=True)
class Trials:
    """One entry for each trial, or one for all. Times are in ms from the cue."""

    reward: Array
    cues: Any = 1.0
    reward_time: Any = None
    """The usual delay, unless given."""
    light: Any = 0.0
    light_time: Any = 0.0
    learning: Any = 1.0


class Chamber:
    def __init__(self, setup: Setup, after_reward: Any, traces: int) -> None:
        """`traces` is the most recordings of a whole trial that a subject needs at once."""
        self.p: Any = setup.parameters
        self._birth_seed = setup.birth_seed
        self.delay = TIME.number(self.p.delay)
        self.duration = CUE_TIME + self.p.delay + after_reward
        self.circuit = (
            setup.circuit.stimulate("memory", 0.0, CUE_TIME, CUE_TIME + CUE_DURATION, "cue")
            .stimulate("reward", 0.0, name="juice")
            .stimulate("dopamine", 0.0, name="light")
        )
        self.step_ms = TIME.number(self.p.dt)
        steps = round(float(self.duration / self.p.dt))
        self.simulator, self.states = setup.start(self.circuit, traces * steps)
        self.times = self.step_ms * (np.arange(steps) + 0.5) - TIME.number(CUE_TIME)
        """The middle of each step, in ms from the cue."""

    def run(
        self, states: Sequence[State], trials: Sequence[Trials], record: Sequence[str], label: str
    ) -> Outcomes:
        phases = [
            Phase(
                len(each.reward),
                self.duration,
                vary=self._tables(each, state.streams.subject),
                each_step=record,
                elements={"dopamine.spikes": 1},
                label=label,
            )
            for state, each in zip(states, trials, strict=True)
        ]
        return self.simulator.run(states, phases)

    def mean(self, samples: Array, start: float, stop: float) -> Array:
        """Of a recording with time last, from `start` to `stop` ms after the cue."""
        return np.asarray(samples[..., (self.times > start) & (self.times < stop)].mean(axis=-1))

    def _tables(self, trials: Trials, subject: int) -> dict[str, Array]:
        def column(values: Any) -> Array:
            return np.broadcast_to(np.asarray(values, float), len(trials.reward))

        tables = {
            "memory.cue_amplitude": np.broadcast_to(
                trials.cues, (len(trials.reward), len(self.p.cues))
            ),
            "reward.juice_amplitude": trials.reward,
            "dopamine.light_amplitude": column(trials.light),
        }
        reward_time = self.delay if trials.reward_time is None else trials.reward_time
        # Each lasts one td_step, so that an amplitude of 1 is an error of 1.
        for name, time in ("reward.juice", reward_time), ("dopamine.light", trials.light_time):
            tables[f"{name}_start"] = start = column(time) * ms + CUE_TIME
            tables[f"{name}_stop"] = start + self.p.td_step
        aptitude = Streams(self._birth_seed, subject)("aptitude").lognormal(
            0, self.p.subject_spread
        )
        for switch in self.circuit.learning_off():
            tables[switch] = column(trials.learning) * aptitude
        return tables


def pavlov_protocol(
    name: str,
    defaults: Mapping[str, Any] | None = None,
    controls: Mapping[str, Control] | None = None,
    quick: Mapping[str, Any] | None = None,
    **parts: Any,
) -> Protocol:
    return Protocol(
        name,
        presets={preset: {**values, **(defaults or {})} for preset, values in PRESETS.items()},
        circuit=lambda p: Circuit(p, anatomy),
        controls={**NO_LEARNING_CONTROL, **(controls or {})},
        quick=dict.fromkeys(PRESETS, quick or {}),
        own_parameters=("design", "trials"),
        **parts,
    )
