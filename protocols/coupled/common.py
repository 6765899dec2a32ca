"""What the coupled experiments share: their parameters, and the world that pays them."""

from typing import Any

import numpy as np
from brian2 import ms, second

from triloop.circuits import Circuit, Pathway, Wire
from triloop.circuits.coupled import STRIATAL, CoupledParameters
from triloop.experiment import (
    OURS,
    Array,
    InputError,
    TrialCount,
    as_text,
    parameter,
)
from triloop.tasks.acdc.parameters import PRESETS, SequenceParameters
from triloop.tasks.acdc.sequence import predecessors
from triloop.tasks.coupled.rewarded_sequence import referee

HYPOTHESIS = "a hypothesis of this project"
UNTRAINED_INTERVAL = 400 * ms
"""The time that a trial allows each action. It is more than an untrained network takes."""
PRESET = PRESETS["robust"] | {"sound": False}


class RewardedParameters(SequenceParameters, CoupledParameters):
    trials: TrialCount = parameter(1000, "number of training trials", OURS, ge=0)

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
                f"Each interval needs three steps of striatal_dt={as_text(self.striatal_dt)}."
            )


def paying(circuit: Circuit[RewardedParameters], stake: float = 0.0) -> Circuit:
    """The striatum senses each action, and then its reward."""
    p = circuit.resolved
    previous = predecessors(p.targets)
    return circuit.with_parts(
        referee(p.intervals, previous == np.arange(p.actions), p.striatal_dt, stake),
        Wire("teacher.onset", "referee.onset"),
        Wire("teacher.onset", "referee.previous_onset", previous),
        Wire("referee.noticed", f"{STRIATAL}cortex.excitation"),
        Pathway("pay", "referee", f"{STRIATAL}reward.stimulus", 1.0, transmits="paid"),
        before=f"{STRIATAL}reward",
    )


def interval_error(onsets_ms: Array, p: RewardedParameters) -> Array:
    """In percent, the mean over the actions. An action that is missing counts as 100."""
    wanted = np.asarray(p.intervals / second) * 1000
    errors = 100 * abs(np.diff(onsets_ms, prepend=0) / wanted - 1)
    return np.asarray(np.where(np.isnan(errors), 100, errors).mean(axis=-1))
