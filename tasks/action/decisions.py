"""Finite Markov decision processes, and the exact worth of a policy in one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from triloop.core.errors import InputError
from triloop.core.limits import require_memory
from triloop.core.state import Array

DEFAULT_STEP_CAP = 200
COLUMNS = ("state", "action", "next_state", "probability", "reward", "terminated")
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class DecisionTask:
    """One array for each column of the transitions, which are sorted by state and action."""

    state: Array
    action: Array
    next_state: Array
    probability: Array
    reward: Array
    terminated: Array
    start: Array
    """The chance of each state to open an episode."""
    step_cap: int = DEFAULT_STEP_CAP
    chance: Array | float = 1.0
    """That a transition's reward is paid."""
    features: Array | None = None
    """What a circuit sees, a row for each state. None is one-hot."""
    cells: Array | None = None
    """Each state's row and column, if the task has a map."""
    moves: Array | None = None
    """Each action's step in rows and columns on that map."""
    marks: dict[int, str] = field(default_factory=dict)
    """Letters for the map, by state."""

    @classmethod
    def of(
        cls, transitions: Iterable[Sequence[Any]], start: ArrayLike | None = None, **options: Any
    ) -> "DecisionTask":
        """From rows of `COLUMNS`. States and actions count from 0, and 0 is the default start."""
        rows = list(transitions)
        if {len(row) for row in rows} != {len(COLUMNS)}:
            raise InputError(f"A task needs transitions, each of them ({', '.join(COLUMNS)}).")
        table = np.array(rows, float)
        _require_valid_cells(table)
        states, actions = int(table[:, [0, 2]].max()) + 1, int(table[:, 1].max()) + 1
        require_memory(400 * states * actions, f"{states:,} states with {actions:,} actions")
        table = table[np.lexsort((table[:, 1], table[:, 0]))]
        state, action, next_state = table[:, :3].T.astype(np.int64)
        opening = np.eye(1, states)[0] if start is None else np.asarray(start, float)
        columns = state, action, next_state, table[:, 3], table[:, 4], table[:, 5] == 1
        task = cls(*columns, opening, **options)
        task._require_complete(states)
        return task

    def changed(self, start: ArrayLike | None, step_cap: int | None) -> "DecisionTask":
        """None leaves either as it is."""
        opening = self.start if start is None else np.asarray(start, float)
        task = replace(self, start=opening, step_cap=step_cap or self.step_cap)
        task._require_complete(self.states)
        return task

    def paying(self, chance: Array) -> "DecisionTask":
        return replace(self, chance=chance)

    def _require_complete(self, states: int) -> None:
        if self.start.shape != (states,):
            raise InputError(
                f"start needs a probability for each of the {states} states, "
                f"but has {self.start.size}."
            )
        if self.start.min() < 0 or abs(self.start.sum() - 1) > _ROUNDING:
            raise InputError(
                f"start must be probabilities that sum to 1, but sums to {self.start.sum():.7g}."
            )
        listed = self._by_pair(np.ones(self.state.size)) > 0
        totals = self._by_pair(self.probability)
        for state, action in np.argwhere(listed & (abs(totals - 1) > _ROUNDING))[:1]:
            raise InputError(
                f"The probabilities of state {state}, action {action} sum to "
                f"{totals[state, action]:.7g}, not to 1."
            )
        for state, action in np.argwhere(self.acted_in[:, None] & ~listed)[:1]:
            raise InputError(
                f"State {state} can be reached, but has no transition for action {action}. List "
                "one, if only back to itself, or mark those into the state as terminated."
            )

    @property
    def states(self) -> int:
        return self.start.size

    @property
    def feature_count(self) -> int:
        return self.states if self.features is None else self.features.shape[1]

    @cached_property
    def actions(self) -> int:
        return int(self.action.max()) + 1

    @cached_property
    def pair(self) -> Array:
        return np.asarray(self.state * self.actions + self.action)

    @cached_property
    def acted_in(self) -> Array:
        """Whether an episode can start in each state, or go on from it."""
        reached = self.start > 0
        reached[self.next_state[~self.terminated & (self.probability > 0)]] = True
        return reached

    @cached_property
    def looks(self) -> Array:
        """A number for each state, which states with the same features share."""
        if self.features is None:
            return np.arange(self.states)
        return np.unique(self.features, axis=0, return_inverse=True)[1].ravel()

    @cached_property
    def seen_next(self) -> Array:
        """The look of each transition's next state. All ends of an episode share the last."""
        return np.where(self.terminated, self.looks.max() + 1, self.looks[self.next_state])

    @property
    def branching(self) -> int:
        """The most successors that an action can be seen to have."""
        pair = self.looks[self.state] * self.actions + self.action
        distinct = np.unique(pair * (self.states + 1) + self.seen_next) // (self.states + 1)
        return int(np.bincount(distinct).max())

    def with_features(self, features: ArrayLike) -> "DecisionTask":
        """The longest vector is scaled to length 1, so that one learning rate fits any."""
        try:
            vectors = np.asarray(features, float)
        except ValueError:
            raise InputError("Each state needs the same number of features.") from None
        if vectors.ndim != 2 or len(vectors) != self.states or not vectors.any():
            raise InputError(
                f"The features need a row for each of the {self.states} states, and a value "
                f"that is not zero; got shape {vectors.shape}."
            )
        return replace(self, features=vectors / np.linalg.norm(vectors, axis=1).max())

    def horizon(self, discount: float) -> float:
        """The discounted length of the longest episode."""
        if self.terminated.all():
            return 1.0
        return self.step_cap if discount == 1 else (1 - discount**self.step_cap) / (1 - discount)

    def value_range(self, discount: float) -> float:
        """From the lowest value that a state can have to the highest. It includes zero."""
        repeats = 1 / (1 - discount) if discount < 1 else self.step_cap
        extremes = [
            repeats * side[~self.terminated].max(initial=0) + side[self.terminated].max(initial=0)
            for side in (self.reward, -self.reward)
        ]
        return float(sum(extremes)) or 1.0

    def worth(self, policy: Array | None, discount: float) -> float:
        """The expected return of an episode under a policy, by state and action, or under the
        best there is. It is a yardstick, and no circuit sees it."""
        values, paid = np.zeros(self.states), self.reward * self.chance
        for _ in range(self.step_cap):
            ahead = discount * values[self.next_state] * ~self.terminated
            options = self._by_pair(self.probability * (paid + ahead))
            before = values
            values = options.max(axis=1) if policy is None else (policy * options).sum(axis=1)
            if np.array_equal(before, values):
                break
        return float(self.start @ values)

    @property
    def fewest_steps(self) -> float:
        """From a start to the end of an episode with a reward. NaN if there is no way."""
        reached, possible = self.start > 0, self.probability > 0
        for steps in range(1, self.states + 1):
            taken = reached[self.state] & possible
            if np.any(taken & self.terminated & (self.reward > 0)):
                return steps
            reached[self.next_state[taken & ~self.terminated]] = True
        return np.nan

    def _by_pair(self, values: Array) -> Array:
        sums = np.bincount(self.pair, values, self.states * self.actions)
        return sums.reshape(self.states, self.actions)


def _require_valid_cells(table: Array) -> None:
    numbering = "a whole number from 0 up", (table[:, :3] >= 0) & (table[:, :3] % 1 == 0)
    rules = [
        *((numbering[0], fits) for fits in numbering[1].T),
        ("from 0 to 1", (table[:, 3] >= 0) & (table[:, 3] <= 1 + _ROUNDING)),
        ("finite", np.isfinite(table[:, 4])),
        ("0 or 1", np.isin(table[:, 5], (0, 1))),
    ]
    for column, (wanted, fits) in enumerate(rules):
        for row in np.flatnonzero(~fits)[:1]:
            raise InputError(
                f"In transition {row + 1}, {COLUMNS[column]} must be {wanted}, "
                f"got {table[row, column]:g}."
            )


def bandit(*chances: float) -> DecisionTask:
    """One choice between arms, each of which pays 1 with its chance."""
    arms = [(0, arm, 0, 1, 1, True) for arm in range(len(chances))]
    return DecisionTask.of(arms, step_cap=1, chance=np.array(chances))


def random_task(rng: np.random.Generator, states: int) -> DecisionTask:
    """Each of 4 actions leads to 3 states, with random chances, and pays from 0 to 1."""
    actions, successors = 4, min(3, states)
    pairs = states * actions
    next_states = [rng.choice(states, successors, replace=False) for _ in range(pairs)]
    state, action, _ = np.indices((states, actions, successors))
    chances = rng.dirichlet(np.ones(successors), pairs)
    rewards = np.repeat(rng.random(pairs), successors)
    columns = state, action, next_states, chances, rewards, 0 * state
    return DecisionTask.of(np.transpose(list(map(np.ravel, columns))), np.full(states, 1 / states))
