"""A teacher of timed sequences: it times each action, reports the error and sets the pace."""

from collections.abc import Sequence

import numpy as np
from brian2 import Quantity, second

from triloop.circuits.population import Population
from triloop.core.state import Array

MISSED_ERROR = 1 * second
FIRING_LEVEL = 0.5
STIRRING_LEVEL = 0.01

_EQUATIONS = """
target : second (constant)
wanted_steps : 1 (constant)          # from the action before, or from the cue
first : 1 (constant)                 # starts its sequence
own_cue : 1 (constant)
shown_cue : 1 (shared, constant)
teaching : 1 (shared, constant)      # 0 in playback, which leaves every channel open
onset : second                       # 0 until the action fires
peak : 1
peak_time : second
passed : 1                           # the sequence may go on past this action
exact : 1                            # it was on its target step when last asked for
closed : 1
withheld : 1
onset_error : second
interval_error : 1
"""

_GATE = """
closed = teaching * (1 - int(own_cue == shown_cue and first + previous_passed > 0))
withheld = teaching * (1 - passed)
"""

_OPEN_TRIAL = """
onset = 0*second
peak = stirring_level
peak_time = duration
"""

_WATCH = """
now = t + dt
fires = onset == 0*second and activity > firing_level
onset += now * int(fires)
near = abs(now - target) < pass_window - dt/2
passed += teaching * (1 - closed) * (1 - passed) * int(fires and near)
peak_time += (now - peak_time) * int(activity > peak)
peak = clip(activity, peak, inf)
"""

# An interval is judged only if the action before it fired. A missed action counts as late.
_JUDGE = """
asked = teaching * (1 - closed)
fired = int(onset > 0*second)
if_missed = by_peak*(peak_time - target) + (1 - by_peak)*missed_error
onset_error = asked * (fired*(onset - target) + (1 - fired)*if_missed)
steps = floor((onset - (1 - first)*previous_onset) / dt + 0.5)
judged = asked * int(first > 0 or previous_onset > 0*second)
interval_error = judged * (fired*(steps - wanted_steps)/wanted_steps + 1 - fired)
exact += asked * (int(abs(onset - target) < dt/2) - exact)
"""


def on_grid(times: Quantity, dt: Quantity) -> Quantity:
    """Onsets are whole steps, so the teacher asks for the nearest."""
    return np.round(times / dt) * dt


def predecessors(sequences: Sequence[Quantity]) -> Array:
    """For each action, the one before it. The first of a sequence points to itself."""
    place = np.concatenate([np.arange(len(targets)) for targets in sequences])
    return np.arange(place.size) - (place > 0)


def teacher(
    sequences: Sequence[Quantity],
    dt: Quantity,
    duration: Quantity,
    pass_window: Quantity,
    by_peak: bool = False,
) -> Population:
    """One unit for each action of each cue's sequence.

    At first only the first action of a sequence is open. As soon as an action fires within
    `pass_window` of its target, its feedback is no longer withheld and the next one opens.
    An action that does not fire counts as a second late or, with `by_peak`, as coming at the
    peak of its activity, and at the trial's end if it has none.

    The port `activity` takes the actions, and the ports `previous_onset` and
    `previous_passed` take the teacher's own variables at `predecessors`.
    """
    targets = np.concatenate([np.asarray(on_grid(times, dt)) for times in sequences])
    previous = predecessors(sequences)
    first = previous == np.arange(targets.size)
    return Population(
        "teacher",
        targets.size,
        _EQUATIONS,
        ports={"activity": "1", "previous_onset": "second", "previous_passed": "1"},
        parameters={
            "firing_level": FIRING_LEVEL,
            "stirring_level": STIRRING_LEVEL,
            "duration": duration,
            "by_peak": float(by_peak),
            "missed_error": MISSED_ERROR,
            "pass_window": pass_window,
        },
        initial={
            "target": targets,
            "wanted_steps": np.round((targets - ~first * targets[previous]) / float(dt)),
            "first": first,
            "own_cue": np.cumsum(first) - 1,
            "teaching": 1,
        },
        each_step=(_WATCH, _GATE),
        before_trial=_OPEN_TRIAL + _GATE,
        after_trial=_JUDGE,
    )


def pacemaker(pulses: int) -> Population:
    """One unit for each pulse of a rhythm. It is silent until a phase sets its `height`."""
    return Population(
        "pacemaker",
        pulses,
        """
        pulse : 1
        centre : second (constant)
        half_width : second (shared, constant)
        height : 1 (shared, constant)
        """,
        output="pulse",
        # It is updated after the circuit, which reads it in the middle of the next step.
        each_step="pulse = height * int(abs(t + 1.5*dt - centre) < half_width)",
        before_trial="pulse = 0",
    )


def stopwatch(size: int, threshold: float) -> Population:
    """Times the first rise of its port `level` through `threshold`, between the steps."""
    return Population(
        "stopwatch",
        size,
        "crossing : second\nlast_level : 1",
        ports={"level": "1"},
        parameters={"threshold": threshold},
        each_step="""
        share = clip((threshold - last_level) / clip(level - last_level, 1e-12, inf), 0, 1)
        crossing += (t + share*dt) * int(crossing == 0*second and level > threshold)
        last_level = level
        """,
        before_trial="crossing = 0*second\nlast_level = 0",
    )
