"""Two microzones that pull the eye in opposite directions, each taught by slip in its own."""

from dataclasses import replace
from typing import Any

import numpy as np
from brian2 import ms

from triloop.circuits import Circuit, Pathway, Population
from triloop.circuits.cerebellum import microzone_of
from triloop.circuits.wiring import pairs
from triloop.core.errors import InputError
from triloop.core.parameters import OURS, parameter
from triloop.core.state import State
from triloop.core.units import TIME, Duration, Time
from triloop.protocols.cerebellum.rig import ExperimentParameters
from triloop.tasks.eye import optic_nerve

LONGEST_DELAY = 1000 * ms


class OculomotorParameters(ExperimentParameters):
    microzones: int = parameter(2, "one for each direction of the eye", OURS)
    visual_delay: Time = parameter(100 * ms, "from slip on the retina to the olive", OURS)
    tau_eye: Duration = parameter(10 * ms, "from a command to the eye's velocity", OURS)

    def check(self) -> None:
        if self.microzones != 2:
            raise InputError(f"The eye needs microzones=2, got {self.microzones}.")
        super().check()
        if self.visual_delay > LONGEST_DELAY:
            raise InputError(f"visual_delay must be at most {TIME.format(LONGEST_DELAY)}.")


def with_eye(circuit: Circuit, eye: Population, detectors: Population, gain: float) -> Circuit:
    """`gain` is the eye's velocity for a difference of 1 between the microzones' outputs."""
    p: Any = circuit.resolved
    relays = np.arange(max(1, round(float(p.visual_delay / p.dt))))
    last, zone = relays[-1], microzone_of(p)
    return circuit.with_parts(
        eye,
        optic_nerve(relays.size, restarts=bool(eye.before_trial)),
        detectors,
        Pathway("motor", "output", "eye.command", np.array([gain, -gain])),
        Pathway("retina", "eye", "optic_nerve.input", 1.0, pairs([0], [0])),
        Pathway("relay", "optic_nerve", "optic_nerve.input", 1.0, pairs(relays[:-1], relays[1:])),
        Pathway("sight", "optic_nerve", "eye.seen", 1.0, pairs([last], [0])),
        Pathway("motion", "optic_nerve", "pretectum.slip", 1.0, pairs([last, last], [0, 1])),
        Pathway("instruction", "pretectum", "olive.error", 1.0, pairs(zone, np.arange(zone.size))),
    )


def to_save(state: State) -> State:
    """Without the slip that is on its way, so that a later run can have another delay."""
    kept = {key: value for key, value in state.values.items() if not key.startswith("optic_nerve.")}
    return replace(state, values=kept)
