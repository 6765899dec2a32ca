"""Finite Markov chains with rewards: walks through them, and their exact values."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from triloop.circuits.population import Population
from triloop.core.state import Array

TERMINAL = -1


@dataclass(frozen=True)
class Walk:
    """What the world shows in each time step."""

    state: Array
    payoff: Array
    """The reward of the transition into the step's state."""
    starts: Array
    """1 where the state is the first of an episode."""

    def as_drive(self, reward_scale: float) -> dict[str, Array]:
        return {
            "place.state": self.state,
            "events.payoff": reward_scale * self.payoff,
            "events.starts": self.starts,
        }


@dataclass(frozen=True)
class Chain:
    transitions: Array
    """From each state to each. What a row lacks of 1 is the chance that the episode ends."""
    rewards: Array
    """On leaving each state."""
    exit_rewards: Array | float = 0.0
    """In addition, if the episode ends there."""
    first_state: int | None = None
    """None is any, with equal chance."""

    def values(self, discount: float) -> Array:
        """The solution of Bellman's equation. It is a yardstick, and no circuit sees it."""
        expected = self.rewards + (1 - self.transitions.sum(axis=1)) * self.exit_rewards
        return np.linalg.solve(np.eye(len(expected)) - discount * self.transitions, expected)

    def walk(self, rng: np.random.Generator, steps: int, episodes: float = np.inf) -> Walk:
        """Stops after so many steps or episodes, whichever comes first."""
        size = len(self.rewards)
        thresholds = np.cumsum(self.transitions, axis=1).tolist()
        states, state = [], TERMINAL
        for chance in rng.random(steps).tolist():
            if state != TERMINAL:
                state = bisect_right(thresholds[state], chance)
                state = TERMINAL if state == size else state
            elif episodes:
                episodes -= 1
                state = int(chance * size) if self.first_state is None else self.first_state
            else:
                break
            states.append(state)
        now = np.array(states)
        before = np.concatenate([[TERMINAL], now[:-1]])
        exits = np.broadcast_to(self.exit_rewards, size)[before] * (now == TERMINAL)
        return Walk(now, (self.rewards[before] + exits) * (before != TERMINAL), before == TERMINAL)


def random_chain(rng: np.random.Generator, size: int) -> Chain:
    return Chain(rng.dirichlet(np.ones(size), size), rng.random(size))


def corridor(size: int, rightward: float, left_exit: bool, first_state: int | None = None) -> Chain:
    """Leaving on the right pays 1. On the left there is a wall, or an exit that pays nothing."""
    transitions = rightward * np.eye(size, k=1) + (1 - rightward) * np.eye(size, k=-1)
    transitions[0, 0] = 0 if left_exit else 1 - rightward
    return Chain(transitions, np.zeros(size), np.eye(size)[-1], first_state)


def world(states: int) -> tuple[Population, Population]:
    """`place` has a unit for each state, and `events` the reward and the start of an episode.

    `events` also remembers the lowest value that its port `watched` has taken.
    """
    place = Population(
        "place",
        states,
        "state : 1 (shared, constant)\nhere = int(state == i) : 1",
        driven=("state",),
    )
    events = Population(
        "events",
        1,
        "payoff : 1 (constant)\nstarts : 1 (constant)\nlowest : 1",
        ports={"watched": "1"},
        initial={"lowest": 1e9},
        each_step="lowest = clip(watched, -inf, lowest)",
        driven=("payoff", "starts"),
    )
    return place, events
