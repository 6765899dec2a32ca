"""Populations that bring recorded or random input into a circuit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from brian2 import Hz, Quantity, TimedArray, get_dimensions, have_same_dimensions, second

from triloop.circuits import _equations as text
from triloop.circuits.population import Population
from triloop.core.errors import InputError

_SHOWN = "shown : 1 (shared)"
_NEXT = "shown = (shown + 1) % recordings"
_NEVER = 1e30


def poisson_input(name: str, size: int, rate: Quantity) -> Population:
    """Make a population of cells that fire at random. A stimulus adds to their rate, in Hz.

    Parameters
    ----------
    name : str
        The population's name.
    size : int
        The number of cells.
    rate : Quantity
        The firing rate: one for all cells, or one for each.
    """
    if not have_same_dimensions(rate, Hz) or not np.all(np.asarray(rate) >= 0):
        raise InputError(f"The rate of {name} must be in Hz and not negative, got {rate!r:.80}.")
    return Population(
        name,
        size,
        "rate : Hz (constant)",
        ports={"stimulus": "1"},
        initial={"rate": rate},
        threshold="rand() < (rate + stimulus*Hz) * dt",
    )


def waveforms(name: str, trials: Sequence[Any], dt: Quantity) -> Population:
    """Make a population of rate units whose `activity` follows a recording.

    Parameters
    ----------
    name : str
        The population's name.
    trials : sequence of array_like or Quantity
        A recording for each trial. It has a value for each sample, or a row with one for each
        unit. The recordings are shown in turn, again and again, and each is zero after its end.
    dt : Quantity
        The time from one sample to the next.
    """
    recordings = [np.asarray(it, float) for it in trials]
    if not recordings or not all(it.ndim in (1, 2) for it in recordings):
        raise InputError(f"{name} needs a list with a recording for each trial, as in [samples].")
    if len({it.shape[1:] for it in recordings}) > 1:
        raise InputError(f"The recordings of {name} differ in their number of columns.")
    if not all(have_same_dimensions(it, trials[0]) for it in trials):
        raise InputError(f"The recordings of {name} differ in their physical unit.")
    if not all(np.isfinite(it).all() for it in recordings):
        raise InputError(f"A recording of {name} holds an infinite or missing value.")
    if not (have_same_dimensions(dt, second) and dt > 0 * second):
        raise InputError(f"The dt of {name} must be a time above zero, got {dt!r:.80}.")
    size, dimensions = int(np.prod(recordings[0].shape[1:])), get_dimensions(trials[0])
    table = np.zeros((1 + max(map(len, recordings)), len(recordings), size))
    for k, recording in enumerate(recordings):
        table[: len(recording), k] = recording.reshape(-1, size)
    samples = Quantity(table.reshape(len(table), -1), dim=dimensions)
    return Population(
        name,
        size,
        f"activity : {text.unit_name(dimensions)}\n{_SHOWN}",
        output="activity",
        parameters={"recorded": TimedArray(samples, dt), "recordings": len(recordings)},
        each_step="activity = recorded(t, int(shown)*N + i)",
        after_trial=_NEXT,
    )


def spike_trains(name: str, size: int, trials: Sequence[tuple[Any, Quantity]]) -> Population:
    """Make a population of cells that repeat recorded spikes.

    A spike that falls into the same time step as its cell's last one comes a step later.

    Parameters
    ----------
    name : str
        The population's name.
    size : int
        The number of cells.
    trials : sequence of (array_like of int, Quantity)
        For each trial, the cell of each spike and its time from the start of the trial. The trials
        are shown in turn, again and again.
    """
    if not len(trials) or any(isinstance(it, Quantity) or len(it) != 2 for it in trials):
        raise InputError(f"{name} needs a list with a pair for each trial, as in [(cells, times)].")
    trains = [_trains(name, size, *trial) for trial in trials]
    # All trains lie end to end, each closed by a spike that never comes.
    lengths = np.concatenate([counts + 1 for counts, _ in trains])
    times = np.concatenate([times for _, times in trains])
    times = np.insert(times, np.cumsum(lengths - 1), _NEVER)
    return Population(
        name,
        size,
        f"upcoming : 1\n{_SHOWN}",
        parameters={
            "spike_time": TimedArray(times[None] * second, second),
            "first_spike": TimedArray((lengths.cumsum() - lengths)[None], second),
            "recordings": len(trials),
        },
        threshold="spike_time(t, int(upcoming)) < t + 0.999*dt",
        reset="upcoming += 1",
        before_trial="upcoming = first_spike(t, int(shown)*N + i)",
        after_trial=_NEXT,
    )


def _trains(name: str, size: int, cells: Any, times: Quantity) -> tuple[Any, Any]:
    """Return each cell's number of spikes, and the spike times in seconds, ordered by cell."""
    cells, seconds = np.atleast_1d(np.asarray(cells)), np.atleast_1d(np.asarray(times, float))
    if seconds.size and not (have_same_dimensions(times, second) and np.all(seconds >= 0)):
        raise InputError(f"The spike times of {name} need a unit of time, and cannot be negative.")
    if cells.shape != seconds.shape or not np.isin(cells, np.arange(size)).all():
        raise InputError(f"Each spike of {name} needs a time, and a cell from 0 to {size - 1}.")
    return np.bincount(cells.astype(int), minlength=size), seconds[np.lexsort((seconds, cells))]
