"""What the coupled experiments share: their parameters, and the world that pays them."""

from typing import Any

import numpy as np
from brian2 import ms, second

from triloop.circuits import Circuit, Pathway, Wire
from triloop.circuits.coupled import STRIATAL
from triloop.core.errors import InputError
from triloop.core.parameters import OURS, parameter
from triloop.core.state import Array
from triloop.core.units import TIME, Duration, Number
from triloop.protocols.acdc.parameters import PRESETS, SequenceParameters
from triloop.tasks.rewarded_sequence import referee
from triloop.tasks.sequence import predecessors

HYPOTHESIS = "a hypothesis of this project"
UNTRAINED_INTERVAL = 400 * ms
"""More than the first weights give, so that every action is tried before the trial ends."""
PRESET = PRESETS["robust"] | {"sound": False}


class RewardedParameters(SequenceParameters):
    trials: int = parameter(1000, "training trials", OURS, ge=0)
    striatal_dt: Duration = parameter(10 * ms, "time step of the striatum", OURS)
    exploration: Number = parameter(0.06, "SD of Go's gain across trials", OURS, ge=0, lt=1 / 3)
    reward_rate: Number = parameter(0.3, "of the three-factor rule from Go to Action", OURS, ge=0)
    tau_eligibility: Duration = parameter(20 * ms, "of that rule", OURS)
    critic_rate: Number = parameter(0.4, "of the critic", OURS, ge=0, le=1)

    def derived(self) -> dict[str, Any]:
        longest = max(1.2 * self.onsets.max(), len(self.onsets) * UNTRAINED_INTERVAL) + 300 * ms
        whole_steps = np.ceil(longest / self.striatal_dt - 1e-9) * self.striatal_dt
        duration = whole_steps if self.duration is None else self.duration
        return super().derived() | {"duration": duration, "pass_window": duration}

    def unused(self, continued: bool) -> dict[str, str]:
        unread = (
            "tolerance",
            "sound",
            "pitches",
            "faster",
            "slower",
            "pulse_gain",
            "pulse_half_width",
        )
        return super().unused(continued) | dict.fromkeys(unread, "in this protocol")

    def check(self) -> None:
        super().check()
        self.require_one_sequence("Learning from reward")
        if self.intervals.min() < 3 * self.striatal_dt:
            raise InputError(
                f"Each interval needs three steps of striatal_dt={TIME.format(self.striatal_dt)}."
            )


def paying(circuit: Circuit, stake: float = 0.0) -> Circuit:
    """The striatum senses each action, and then its reward."""
    p: Any = circuit.resolved
    previous = predecessors(p.targets)
    return circuit.with_parts(
        referee(p.intervals, previous == np.arange(p.actions), p.striatal_dt, stake),
        Wire("teacher.onset", "referee.onset"),
        Wire("teacher.onset", "referee.previous_onset", previous),
        Wire("referee.noticed", f"{STRIATAL}cortex.excitation"),
        Pathway("pay", "referee", f"{STRIATAL}reward.stimulus", 1.0, transmits="paid"),
        before=f"{STRIATAL}reward",
    )


def interval_error(onsets_ms: Array, p: Any) -> Array:
    """In percent, the mean over the actions. An action that is missing counts as 100."""
    wanted = np.asarray(p.intervals / second) * 1000
    errors = 100 * abs(np.diff(onsets_ms, prepend=0) / wanted - 1)
    return np.asarray(np.where(np.isnan(errors), 100, errors).mean(axis=-1))
