"""Tasks of the laboratory as decision processes: two levers, one lever, and two steps."""

from dataclasses import replace

import numpy as np

from triloop.core.state import Array
from triloop.tasks.action.decisions import DecisionTask

STAGES = ["spatial choice", "instructed", "delayed response"]
CUE, LIGHT, FLASH, HELD, EPOCH = 0, 2, 4, 6, 8
"""The first of the features for a light's onset, for its staying on, for its coming with the
trigger, and for a memory of it, each left and right; then one for each epoch of a trial."""


def spatial_tasks(delay_steps: int) -> list[DecisionTask]:
    """The `STAGES`. They differ in what is seen and where a trial starts, and in nothing else."""
    trigger, reach = delay_steps + 1, delay_steps + 2
    # The second index is the side, except in the reach, where it says whether that was wrong.
    state = np.arange(2 * (reach + 1)).reshape(-1, 2)
    transitions = []
    for (epoch, side), here in np.ndenumerate(state):
        for lever in (0, 1):
            there = state[min(epoch + 1, reach), side if epoch < trigger else int(lever != side)]
            transitions.append((here, lever, there, 1, epoch == reach and not side, epoch == reach))
    task = DecisionTask.of(transitions, step_cap=reach + 1)

    def stage(first: int, *lights: tuple[int, slice]) -> DecisionTask:
        features = np.zeros((*state.shape, EPOCH + reach + 1))
        features[..., EPOCH:] = np.eye(reach + 1)[:, None]
        for feature, epochs in lights:
            features[epochs, :, feature : feature + 2] = np.eye(2)
        start = np.isin(state.ravel(), state[first]) / 2
        return replace(task, start=start).with_features(features.reshape(state.size, -1))

    return [
        stage(trigger, (FLASH, slice(trigger, reach))),
        stage(0, (CUE, slice(1)), (LIGHT, slice(1, reach))),
        stage(0, (CUE, slice(1))),
    ]


WAITING, ARMED, FOOD = range(3)
PRESS = EAT = 0


def interval_schedule(arming: float, effort: float, steps: int, food: float = 1) -> DecisionTask:
    """In each step the lever is armed with a chance, unseen, and the next press then brings
    food. The other action is to do something else, or to leave the food."""
    transitions = [
        *(
            (WAITING, action, there, chance, -effort * (action == PRESS), False)
            for action in (0, 1)
            for there, chance in ((ARMED, arming), (WAITING, 1 - arming))
        ),
        (ARMED, PRESS, FOOD, 1, -effort, False),
        (ARMED, 1 - PRESS, ARMED, 1, 0, False),
        (FOOD, EAT, WAITING, 1, food, False),
        (FOOD, 1 - EAT, WAITING, 1, 0, False),
    ]
    return DecisionTask.of(transitions, step_cap=steps).with_features(np.eye(2)[[0, 0, 1]])


def two_step(common: float) -> DecisionTask:
    """From state 0, action a commonly leads to state 1 + a. Each of the four choices there pays
    1 with its own chance."""
    first = [
        (0, action, 1 + side, common if side == action else 1 - common, 0, False)
        for action in (0, 1)
        for side in (0, 1)
    ]
    second = [(state, action, 0, 1, 1, True) for state in (1, 2) for action in (0, 1)]
    return DecisionTask.of(first + second, step_cap=2)


def drifting_chances(rng: np.random.Generator, trials: int, drift: float) -> Array:
    """For each of the two-step task's transitions. The last four walk between 0.25 and 0.75."""
    walk = rng.random(4) / 2 + np.cumsum(rng.normal(0, drift, (trials, 4)), axis=0)
    return np.hstack([np.ones((trials, 4)), 0.75 - abs(walk % 1 - 0.5)])
