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
    """A finite Markov decision process, as a table of transitions.

    The first six fields are the table's columns, sorted by state and action. `DecisionTask.of`
    makes a task from rows, and checks it.

    Parameters
    ----------
    state, action, next_state : ndarray of int
        The state that each transition leaves, the action taken and the state entered, all from 0.
    probability : ndarray
        The probability of each transition, given its state and action.
    reward : ndarray
        The reward of each transition.
    terminated : ndarray of bool
        Whether each transition ends the episode.
    start : ndarray
        The probability that each state opens an episode.
    step_cap : int, default 200
        The number of steps after which an episode is cut off.
    chance : float or ndarray, default 1
        The probability that a transition's reward is paid: one for all, or one for each.
    features : ndarray, optional
        What a circuit sees, with a row for each state. The default is a one-hot code.
    cells : ndarray, optional
        Each state's row and column, if the task has a map.
    moves : ndarray, optional
        Each action's step in rows and columns on the map.
    marks : dict of int to str, optional
        Letters for the map, by state.
    """

    state: Array
    action: Array
    next_state: Array
    probability: Array
    reward: Array
    terminated: Array
    start: Array
    step_cap: int = DEFAULT_STEP_CAP
    chance: Array | float = 1.0
    features: Array | None = None
    cells: Array | None = None
    moves: Array | None = None
    marks: dict[int, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls, transitions: Iterable[Sequence[Any]], start: ArrayLike | None = None, **options: Any
    ) -> "DecisionTask":
        """Make a task from rows of transitions, and check that it is complete.

        Parameters
        ----------
        transitions : iterable of sequence
            Rows of (state, action, next_state, probability, reward, terminated). States and actions
            count from 0.
        start : array_like, optional
            The probability that each state opens an episode. By default, state 0 opens all.
        **options
            Further fields of the task, such as `step_cap`, or a `chance` for each of the rows.
        """
        rows = list(transitions)
        if {len(row) for row in rows} != {len(COLUMNS)}:
            raise InputError(f"A task needs transitions, each of them ({', '.join(COLUMNS)}).")
        table = np.array(rows, float)
        _require_valid_cells(table)
        states, actions = int(table[:, [0, 2]].max()) + 1, int(table[:, 1].max()) + 1
        require_memory(400 * states * actions, f"{states:,} states with {actions:,} actions")
        order = np.lexsort((table[:, 1], table[:, 0]))
        table = table[order]
        if np.ndim(chance := options.get("chance", 1)):
            if np.shape(chance) != order.shape:
                raise InputError(f"chance needs one value, or one for each of {order.size} rows.")
            options["chance"] = np.asarray(chance, float)[order]
        state, action, next_state = table[:, :3].T.astype(np.int64)
        opening = np.eye(1, states)[0] if start is None else np.asarray(start, float)
        columns = state, action, next_state, table[:, 3], table[:, 4], table[:, 5] == 1
        task = cls(*columns, opening, **options)
        task._require_complete(states)
        return task

    def changed(self, start: ArrayLike | None, step_cap: int | None) -> "DecisionTask":
        """Return the task with another start or another limit on an episode's length.

        Parameters
        ----------
        start : array_like or None
            The probability that each state opens an episode. None keeps the task's own.
        step_cap : int or None
            The number of steps after which an episode is cut off. None keeps the task's own.
        """
        opening = self.start if start is None else np.asarray(start, float)
        task = replace(self, start=opening, step_cap=step_cap or self.step_cap)
        task._require_complete(self.states)
        return task

    def paying(self, chance: Array) -> "DecisionTask":
        """Return the task with other probabilities of reward.

        Parameters
        ----------
        chance : ndarray
            The probability that each transition's reward is paid.
        """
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
        unbalanced = np.argwhere(listed & (abs(totals - 1) > _ROUNDING))
        if unbalanced.size:
            state, action = unbalanced[0]
            raise InputError(
                f"The probabilities of state {state}, action {action} sum to "
                f"{totals[state, action]:.7g}, not to 1."
            )
        missing = np.argwhere(self.acted_in[:, None] & ~listed)
        if missing.size:
            state, action = missing[0]
            raise InputError(
                f"State {state} can be reached, but has no transition for action {action}. List "
                "one, if only back to itself, or mark those into the state as terminated."
            )

    @property
    def states(self) -> int:
        """The number of states."""
        return self.start.size

    @property
    def feature_count(self) -> int:
        """The number of features that a circuit sees."""
        return self.states if self.features is None else self.features.shape[1]

    @cached_property
    def actions(self) -> int:
        """The number of actions."""
        return int(self.action.max()) + 1

    @cached_property
    def pair(self) -> Array:
        """Each transition's state and action as one number, state × actions + action."""
        return np.asarray(self.state * self.actions + self.action)

    @cached_property
    def acted_in(self) -> Array:
        """For each state, whether an episode can start in it or go on from it."""
        reached = self.start > 0
        reached[self.next_state[~self.terminated & (self.probability > 0)]] = True
        return reached

    @cached_property
    def looks(self) -> Array:
        """Each state's look: a number that it shares with the states that have its features."""
        if self.features is None:
            return np.arange(self.states)
        return np.unique(self.features, axis=0, return_inverse=True)[1].ravel()

    @cached_property
    def seen_next(self) -> Array:
        """The look of each transition's next state. All ends of an episode share one more look."""
        return np.where(self.terminated, self.looks.max() + 1, self.looks[self.next_state])

    @property
    def branching(self) -> int:
        """The most successors that an action can be seen to have."""
        pair = self.looks[self.state] * self.actions + self.action
        distinct = np.unique(pair * (self.states + 1) + self.seen_next) // (self.states + 1)
        return int(np.bincount(distinct).max())

    def with_features(self, features: ArrayLike) -> "DecisionTask":
        """Return the task with another code for its states.

        The longest vector is scaled to length 1, so that one learning rate fits any code.

        Parameters
        ----------
        features : array_like
            A row of features for each state. The circuit cannot tell equal rows apart.
        """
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
        """Give the discounted length of the longest episode.

        Parameters
        ----------
        discount : float
            γ, the discount factor for one step.
        """
        if self.terminated.all():
            return 1.0
        return self.step_cap if discount == 1 else (1 - discount**self.step_cap) / (1 - discount)

    def value_range(self, discount: float) -> float:
        """Bound the distance from the lowest value of a state to the highest, with zero included.

        Parameters
        ----------
        discount : float
            γ, the discount factor for one step.
        """
        repeats = 1 / (1 - discount) if discount < 1 else self.step_cap
        extremes = [
            repeats * side[~self.terminated].max(initial=0) + side[self.terminated].max(initial=0)
            for side in (self.reward, -self.reward)
        ]
        return float(sum(extremes)) or 1.0

    def worth(self, policy: Array | None, discount: float) -> float:
        """Compute the exact expected return of an episode, as a yardstick that no circuit sees.

        Parameters
        ----------
        policy : ndarray or None
            The probability of each action, with a row for each state. None is the optimal policy.
        discount : float
            γ, the discount factor for one step.
        """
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
        """The fewest steps from a start to a rewarded end of an episode. NaN if there is none."""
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
        if not fits.all():
            row = np.flatnonzero(~fits)[0]
            raise InputError(
                f"In transition {row + 1}, {COLUMNS[column]} must be {wanted}, "
                f"got {table[row, column]:g}."
            )


def bandit(*chances: float) -> DecisionTask:
    """Make a bandit task: one choice between arms, each of which pays 1 or nothing.

    Parameters
    ----------
    *chances : float
        The probability that each arm pays.
    """
    arms = [(0, arm, 0, 1, 1, True) for arm in range(len(chances))]
    return DecisionTask.of(arms, step_cap=1, chance=np.array(chances))


def random_task(rng: np.random.Generator, states: int) -> DecisionTask:
    """Draw a task in which each of 4 actions leads to 3 random states and pays 0 to 1."""
    actions, successors = 4, min(3, states)
    pairs = states * actions
    next_states = [rng.choice(states, successors, replace=False) for _ in range(pairs)]
    state, action, _ = np.indices((states, actions, successors))
    chances = rng.dirichlet(np.ones(successors), pairs)
    rewards = np.repeat(rng.random(pairs), successors)
    columns = state, action, next_states, chances, rewards, 0 * state
    return DecisionTask.of(np.transpose(list(map(np.ravel, columns))), np.full(states, 1 / states))
