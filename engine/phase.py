"""A block of trials, and what comes out of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from brian2 import Quantity

from triloop.core.state import Array, State


@dataclass(frozen=True)
class Phase:
    """A block of trials, with what to set and to record in them.

    Variables are named "group.variable", and `t` restarts each trial. Nothing here is compiled into
    the native engine's code.

    Parameters
    ----------
    trials : int
        The number of trials.
    duration : Quantity
        The length of one trial.
    set : mapping, optional
        Values to set before the first trial.
    vary : mapping, optional
        Values to set before each trial, one row a trial.
    drive : mapping, optional
        Values to set before each step, one row a step, for variables that the model lists as
        driven. Every trial gets the same.
    each_trial : sequence of str, optional
        Variables to record once a trial, after the code that ends it.
    each_step : sequence of str, optional
        Variables to record at the end of every `stride`-th step.
    stride : int, default 1
        The number of time steps from one sample of `each_step` to the next.
    elements : mapping of str to int, optional
        For a recorded variable, how many of its first elements to keep, if not all.
    until : str, optional
        Stop after the first trial that leaves every element of this variable nonzero.
    trial_ends : str, optional
        End a trial early, as soon as every element of this variable is nonzero and the slowest
        clock's step is over. The rest of that trial's recordings is zero.
    label : str, default "simulating"
        What a report of progress calls the phase.
    spikes : mapping, optional
        The groups whose spikes to record, each with the numbers of its cells, or None for all.
    """

    trials: int
    duration: Quantity
    set: Mapping[str, Any] = field(default_factory=dict)
    vary: Mapping[str, Any] = field(default_factory=dict)
    drive: Mapping[str, Any] = field(default_factory=dict)
    each_trial: Sequence[str] = ()
    each_step: Sequence[str] = ()
    stride: int = 1
    elements: Mapping[str, int] = field(default_factory=dict)
    until: str | None = None
    trial_ends: str | None = None
    label: str = "simulating"
    spikes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    """What one subject did in one phase. Values are in SI units.

    Attributes
    ----------
    state : State
        The final state. A circuit's (constant) variables are as they were before the phase.
    trials : int
        The number of trials that were run, which the phase's `until` may have cut short.
    each_trial : mapping of str to ndarray
        The variables recorded once a trial, each indexed by trial and element.
    each_step : mapping of str to ndarray
        The variables recorded within trials, each indexed by trial, sample and element.
    seconds : float
        The wall time of the stepping alone.
    steps : ndarray
        The number of time steps that each trial lasted.
    spikes : mapping of str to ndarray
        By group, a row for each spike: its trial in the phase, its step and its cell, all from 0.
    """

    state: State
    trials: int
    each_trial: Mapping[str, Array]
    each_step: Mapping[str, Array]
    seconds: float
    steps: Array
    spikes: Mapping[str, Array]
