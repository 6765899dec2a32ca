"""A block of trials, and what comes out of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from brian2 import Quantity

from triloop.core.state import Array, State


@dataclass(frozen=True)
class Phase:
    """A block of trials. Variables are named "group.variable", and `t` restarts each trial.

    Nothing here is compiled into the native engine's code.
    """

    trials: int
    duration: Quantity
    """Of one trial."""
    set: Mapping[str, Any] = field(default_factory=dict)
    """Values to set before the first trial."""
    vary: Mapping[str, Any] = field(default_factory=dict)
    """Values to set before each trial, one row a trial."""
    drive: Mapping[str, Any] = field(default_factory=dict)
    """Values to set before each step, one row a step, for variables that the model lists as
    driven. Every trial gets the same."""
    each_trial: Sequence[str] = ()
    """Variables to record once a trial, after the code that ends it."""
    each_step: Sequence[str] = ()
    """Variables to record at the end of every `stride`-th step."""
    stride: int = 1
    elements: Mapping[str, int] = field(default_factory=dict)
    """For a recorded variable, how many of its first elements to keep, if not all."""
    until: str | None = None
    """Stop after the first trial that leaves every element of this variable nonzero."""
    trial_ends: str | None = None
    """End a trial early, as soon as every element of this variable is nonzero and the slowest
    clock's step is over. The rest of that trial's recordings is zero."""
    label: str = "simulating"
    spikes: Mapping[str, Any] = field(default_factory=dict)
    """The groups whose spikes to record, each with the numbers of its cells, or None for all."""


@dataclass(frozen=True)
class Outcome:
    """What one subject did in one phase. Values are in SI units."""

    state: State
    """The final state. A circuit's (constant) variables are as they were before the phase."""
    trials: int
    each_trial: Mapping[str, Array]
    """Indexed by trial and element."""
    each_step: Mapping[str, Array]
    """Indexed by trial, sample and element."""
    seconds: float
    """Wall time of the stepping alone."""
    steps: Array
    """The number of time steps that each trial lasted."""
    spikes: Mapping[str, Array]
    """By group, a row for each spike: its trial in the phase, its step and its cell, all from 0."""
