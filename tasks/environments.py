"""Gymnasium's environments as tasks, and trained policies scored in them."""

import re
import warnings
from typing import Any

import numpy as np

from triloop.core.errors import InputError
from triloop.core.state import Array
from triloop.tasks.action.decisions import DEFAULT_STEP_CAP, DecisionTask
from triloop.tasks.action.grids import DOWN, LEFT, MOVES, RIGHT, UP

_MOVES = {"CliffWalkingEnv": MOVES, "FrozenLakeEnv": np.array([LEFT, DOWN, RIGHT, UP])}


def _environment(name: str) -> Any:
    # Gymnasium would import the module that stands before a colon.
    if not re.fullmatch(r"[\w./-]+", name):
        raise InputError(f"{name!r} is not the name of a Gymnasium environment.")
    try:
        import gymnasium
    except ImportError:
        raise InputError(
            f"The task {name} needs Gymnasium: pip install 'triloop[gymnasium]'."
        ) from None
    try:
        with warnings.catch_warnings(action="ignore"):
            return gymnasium.make(name)
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"Gymnasium cannot make the task {name}: {error}") from error


def from_gymnasium(name: str) -> DecisionTask:
    """Make a decision task from a Gymnasium environment, with the environment's own time limit.

    Parameters
    ----------
    name : str
        The ID of an environment that publishes its transitions as `P` and its start distribution
        as `initial_state_distrib`, as CliffWalking, FrozenLake and Taxi do.
    """
    environment = _environment(name)
    inner = environment.unwrapped
    if not hasattr(inner, "P") or not hasattr(inner, "initial_state_distrib"):
        raise InputError(
            f"{name} does not publish a transition table and a start distribution (P and "
            "initial_state_distrib), as CliffWalking, FrozenLake and Taxi do."
        )
    transitions = [
        (state, action, next_state, probability, reward, terminated)
        for state, options in inner.P.items()
        for action, outcomes in options.items()
        for probability, next_state, reward, terminated in outcomes
    ]
    drawing: dict[str, Any] = {}
    if (moves := _MOVES.get(type(inner).__name__)) is not None:
        if hasattr(inner, "desc"):
            letters = np.char.replace(inner.desc.astype(str), "H", "X")
        else:
            letters = np.where(inner._cliff, "X", "F")
            letters[-1, 0], letters[-1, -1] = "S", "G"
        marks = {state: str(mark) for state, mark in enumerate(letters.flat) if mark != "F"}
        drawing = {"cells": np.argwhere(letters != ""), "moves": moves, "marks": marks}
    cap = environment.spec.max_episode_steps or DEFAULT_STEP_CAP
    return DecisionTask.of(transitions, inner.initial_state_distrib, step_cap=cap, **drawing)


def score(policy: Any, name: str, episodes: int = 100, seed: int = 0) -> Array:
    """Play a policy in a Gymnasium environment itself.

    An environment with no time limit is cut off after 200 steps.

    Parameters
    ----------
    policy : array_like
        One subject's probability of each action, with a row for each state.
    name : str
        The environment's ID.
    episodes : int, default 100
        The number of episodes to play.
    seed : int, default 0
        The seed of the choices and of the environment.

    Returns
    -------
    ndarray
        The undiscounted return of each episode.
    """
    environment, rng = _environment(name), np.random.default_rng(seed)
    chances = np.asarray(policy, float)
    wanted = environment.observation_space.n, environment.action_space.n
    if chances.shape != wanted:
        raise InputError(
            f"{name} needs one subject's policy, for {wanted[0]} states and {wanted[1]} "
            f"actions; got shape {chances.shape}."
        )
    returns = np.zeros(episodes)
    for episode in range(episodes):
        state, _ = environment.reset(seed=int(rng.integers(2**32)))
        for _ in range(environment.spec.max_episode_steps or DEFAULT_STEP_CAP):
            action = rng.choice(wanted[1], p=chances[state] / chances[state].sum())
            state, reward, terminated, truncated, _ = environment.step(int(action))
            returns[episode] += reward
            if terminated or truncated:
                break
    return returns
