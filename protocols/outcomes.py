"""What a group did in one phase, as arrays with a row for each run."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import DTypeLike

from triloop.circuits import Circuit
from triloop.core.state import Array, State
from triloop.engine import Outcome


class Outcomes(list[Outcome]):
    def __init__(self, outcomes: Iterable[Outcome], circuit: Circuit) -> None:
        super().__init__(outcomes)
        self._circuit = circuit

    def parameter(self, name: str) -> Array:
        """Its value in SI units, by run and trial, as it may have changed from a trial on."""
        firsts, stages = zip(*self._circuit.timeline(), strict=True)
        values = np.array([float(getattr(stage.resolved, name)) for stage in stages])
        trials = np.add.outer([it.state.trials_done for it in self], np.arange(-self[0].trials, 0))
        return values[np.searchsorted(firsts, trials + 1, side="right") - 1]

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
