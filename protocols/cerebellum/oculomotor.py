"""Two microzones that pull the eye in opposite directions, each taught by slip in its own."""

import numpy as np
from brian2 import ms

from triloop.circuits import Circuit, Pathway, Population, pairs
from triloop.circuits.cerebellum.microcircuit import microzone_of
from triloop.experiment import OURS, Duration, InputError, parameter
from triloop.protocols.cerebellum.common import Delay, ExperimentParameters
from triloop.tasks.cerebellum.eye import delayed


class OculomotorParameters(ExperimentParameters):
    microzones: int = parameter(2, "number of microzones, one for each direction of the eye", OURS)
    visual_delay: Delay = parameter(100 * ms, "delay from slip on the retina to the olive", OURS)
    tau_eye: Duration = parameter(
        10 * ms, "time constant with which the eye's velocity follows a command", OURS
    )

    def check(self) -> None:
        if self.microzones != 2:
            raise InputError(f"The eye needs microzones=2, got {self.microzones}.")
        super().check()


def with_eye(
    circuit: Circuit[OculomotorParameters], eye: Population, detectors: Population, gain: float
) -> Circuit:
    """`gain` is the eye's velocity for a difference of 1 between the microzones' outputs."""
    p = circuit.resolved
    zone = microzone_of(p)
    readers = {"sight": ("eye.seen", 1), "motion": ("pretectum.slip", 2)}
    return circuit.with_parts(
        eye,
        *delayed("eye", p.visual_delay / p.dt, readers, restarts=bool(eye.before_trial)),
        detectors,
        Pathway("motor", "output", "eye.command", np.array([gain, -gain])),
        Pathway("instruction", "pretectum", "olive.error", 1.0, pairs(zone, np.arange(zone.size))),
    )
