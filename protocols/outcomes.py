"""What a group did in one phase, as arrays with a row for each run."""

import numpy as np
from numpy.typing import DTypeLike

from triloop.core.state import Array, State
from triloop.engine import Outcome


class Outcomes(list[Outcome]):
    @property
    def states(self) -> list[State]:
        return [outcome.state for outcome in self]

    def per_trial(self, variable: str) -> Array:
        """By run, trial and element."""
        return np.array([outcome.each_trial[variable] for outcome in self])

    def per_step(self, variable: str, dtype: DTypeLike | None = None) -> Array:
        """By run, trial, sample and element."""
        return np.array([outcome.each_step[variable] for outcome in self], dtype)

    def final(self, variable: str) -> Array:
        """By run and element."""
        return np.array([outcome.state.values[variable] for outcome in self])
