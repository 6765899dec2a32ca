"""An eye that moves along one axis, the head that carries it, and what its retina reports.

Velocities are plain numbers: degrees a second in pursuit, and shares of the head's peak
velocity in the vestibulo-ocular reflex.
"""

from collections.abc import Mapping

import numpy as np
from brian2 import Quantity

from triloop.circuits import Pathway, pairs
from triloop.circuits.population import Population

# `tracking` is the visual feedback of pursuit, which integrates the slip that has been seen.
_EYE = """
dvelocity/dt = (command + tracking + stimulus - velocity) / tau : 1
dtracking/dt = feedback * seen : 1
slip : 1
"""

_HEAD = """
dangle/dt = 2*pi*frequency : 1
frequency : Hz (shared, constant)
signal : 1
"""

# Unit 0 prefers slip in the positive direction, and unit 1 in the negative.
_SUSTAINED = "signal = strength * tanh((1 - 2*i) * slip/saturation)"
_TRANSIENT = """
preferred = clip(tanh((1 - 2*i) * slip/saturation), 0, 1) : 1
dadapted/dt = (preferred - adapted) / tau : 1
signal : 1
"""


def eye(*, tau: Quantity, feedback: Quantity, restarts: bool) -> Population:
    """Its output is `slip`: the velocity of its port `target`, less its own."""
    return Population(
        "eye",
        1,
        _EYE,
        "slip",
        dict.fromkeys(("command", "target", "seen", "stimulus"), "1"),
        {"tau": tau, "feedback": feedback},
        each_step="slip = target - velocity",
        before_trial="velocity = 0\ntracking = 0\nslip = 0" if restarts else "",
    )


def head(frequency: Quantity) -> Population:
    """Turns to and fro. Unit 0 signals its velocity, and unit 1 its acceleration."""
    step = "signal = sin(angle + i*pi/2)"
    return Population("head", 2, _HEAD, "signal", initial={"frequency": frequency}, each_step=step)


def afferent_weights(fibres: int, modulated: int, depth: float) -> np.ndarray:
    """From the head's two units to fibres whose preferred phases go round the cycle."""
    phases = 2 * np.pi * np.arange(fibres) / max(modulated, 1)
    return depth * np.array([np.cos(phases), np.sin(phases)]) * (np.arange(fibres) < modulated)


def nerve(steps: int, restarts: bool) -> Population:
    """A chain of units. Each hands its input to the next, one time step later."""
    start = "held = 0" if restarts else ""
    return Population(
        "nerve",
        steps,
        "held : 1",
        "held",
        {"input": "1"},
        each_step="held = input",
        before_trial=start,
    )


def slip_detectors(
    *, strength: float, saturation: float, tau: Quantity | None = None
) -> Population:
    """One for each direction. With `tau`, they only signal the start of slip in that direction."""
    parameters = {"strength": strength, "saturation": saturation}
    if tau is None:
        equations, step, start = "signal : 1", _SUSTAINED, ""
    else:
        parameters["tau"] = tau
        equations, start = _TRANSIENT, "adapted = 0"
        step = "signal = strength * clip(preferred - adapted, 0, 1)"
    return Population(
        "pretectum",
        2,
        equations,
        "signal",
        {"slip": "1"},
        parameters,
        each_step=step,
        before_trial=start,
    )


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
