"""Tasks in time for a recurrent network, with a row for each time step. Lengths are in steps."""

import numpy as np

from triloop.core.state import Array
from triloop.tasks.examples import Examples


def _after_cue(cue: int, targets: Array) -> Examples:
    return Examples(1.0 * (np.arange(targets.size) < cue)[:, None], targets[:, None])


def delayed_response(cue: int, delay: int, response: int) -> Examples:
    """Stay silent during the cue and the delay, and then give one smooth pulse."""
    pulse = np.sin(np.pi * (np.arange(response) + 0.5) / response) ** 2
    return _after_cue(cue, np.concatenate([np.zeros(cue + delay), pulse]))


def periodic(cue: int, period: int) -> Examples:
    """From the start of the cue, trace one period of a wave with three harmonics."""
    phase = 2 * np.pi * (1 + np.arange(period)) / period
    return _after_cue(cue, np.sum([np.sin(k * phase) / k for k in (1, 2, 4)], axis=0))
