"""An actor learns any finite decision task from its critic's dopamine.

Beside the default task, three small mazes show what eligibility traces and the code for the
state contribute.
"""

import json
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from triloop.circuits.action.parameters import PRESETS
from triloop.experiment import (
    NO_LEARNING,
    NO_LEARNING_CONTROL,
    OURS,
    Array,
    Claim,
    Cohort,
    Final,
    Protocol,
    Recording,
    Schedule,
    each_its_own,
    mean_within,
)
from triloop.figures.action.actor_critic import draw
from triloop.protocols.action.common import circuit_of, in_its_world, world_of
from triloop.protocols.action.task_parameters import TaskParameters
from triloop.tasks.action import arena
from triloop.tasks.action.decisions import DecisionTask
from triloop.tasks.action.grids import MOVES, grid
from triloop.tasks.action.world import DISCOUNTED, RETURN, STEPS
from triloop.tasks.files import FILE_SETTINGS

RAW_REWARD = {"direct.w": 0.0, "delayed_inhibition.w": 0.0}
"""Weights that cut the critic off from the dopamine cells, which then signal the raw reward."""
SMALL_MAZE_EPISODES = 300
UNSEEN_CELLS = "S..../..B../.B.../...B./....G"
TWO_ARMS = "S.G.S"
MIRRORED = np.eye(3)[[0, 1, 2, 1, 0]]
"""Features with which the maze's two arms look the same, though they need opposite moves."""


def experiment(naive: Cohort[TaskParameters]) -> xr.Dataset:
    p, world = naive.parameters, world_of(naive.parameters)
    actors = naive.adapted(in_its_world)
    tasks = [p.decision_task(subject.wiring_streams) for subject in actors.subjects]
    if p.task == "random":
        actors = actors.with_values(each_its_own([world.swapped_for(task) for task in tasks]))
    episodes: Schedule = world.episode("learning") * p.trials
    if p.task == "bandit" and not p.transitions:
        reversed_ = world.task.paying(np.asarray(world.task.chance)[::-1])
        done = actors.subjects[0].trials_done
        before = min(max(p.reversal - done, 0), p.trials)
        reversal = world.episode("reversal", reversed_) * (p.trials - before)
        episodes = world.episode("learning") * before + reversal
        is_reversed = done + max(p.trials - 1, 0) >= p.reversal
        tasks = [reversed_ if is_reversed else world.task] * len(tasks)

    record = {"return": Final(RETURN), "steps": Final(STEPS), "discounted": Final(DISCOUNTED)}
    learning = actors.split(teacher={"error": None, "raw reward": RAW_REWARD}).run(episodes, record)
    taught = learning.cohort.sel(teacher="error")
    taught.keep("the actor that the prediction error teaches")
    probed, course = world.probe(taught), ("subject", "episode")
    discount = naive.circuit.resolved.discount
    data = xr.Dataset(
        {
            "episode_return": (course, learning.values("return")[:, 0]),
            "episode_steps": (course, learning.values("steps")[:, 0].astype(int)),
            "discounted_return": (course, learning.values("discounted")[:, 0]),
            "discounted_return_raw_reward": (course, learning.values("discounted")[:, 1]),
            **probed.data_vars,
            "acted_in": (("subject", "task_state"), [task.acted_in for task in tasks]),
            **_worths(tasks, probed.policy.values, discount),
            **_map(world.task),
        },
        coords={"episode": 1 + np.arange(p.trials)},
        attrs={"task": p.task if not p.transitions else "table"},
    )
    # A user's changes for another task may not fit the small mazes.
    if p.cells == "rate" and p.is_default_task:
        data = data.merge(_small_mazes(naive))
    learned, best = data.expected_return.sel(chooser=["learned", "optimal"]).mean("subject").values
    naive.note(
        f"The learned policy earns {learned:.3g} an episode, and the optimal one {best:.3g}."
    )
    if p.planner and p.slots < world.task.branching:
        naive.note(f"The planner holds {p.slots} of up to {world.task.branching} successors.")
    if taught.parameters_now.discount != discount:
        naive.note(f"All returns and policies are valued with the first discount, {discount:g}.")
    return data


def _worths(tasks: list[DecisionTask], policies: Array, discount: float) -> dict[str, Any]:
    chance = np.full_like(policies[0], 1 / tasks[0].actions)
    known: dict[DecisionTask, Any] = {}

    def worths(task: DecisionTask, policy: Array | None) -> list[float]:
        return [task.worth(policy, discount), task.worth(policy, 1)]

    for task in tasks:
        known[task] = known.get(task) or (worths(task, chance), worths(task, None))
    table = np.array([[worths(t, p), *known[t]] for t, p in zip(tasks, policies, strict=True)])
    return {
        "chooser": ["learned", "random", "optimal"],
        "policy_value": (("subject", "chooser"), table[..., 0]),
        "expected_return": (("subject", "chooser"), table[..., 1]),
    }


def _map(task: DecisionTask) -> dict[str, Any]:
    if task.cells is None:
        return {}
    return {
        "cell": (("task_state", "axis"), task.cells),
        "move": (("action", "axis"), task.moves),
        "mark": ("task_state", [task.marks.get(state, "") for state in range(task.states)]),
    }


def _small_mazes(naive: Cohort[TaskParameters]) -> xr.Dataset:
    own = dict.fromkeys(("transitions", "start", "step_cap", "state_features", "slots"))
    own |= dict.fromkeys(("features", "actions", "situations", "value_range"))

    def trained(walls: DecisionTask | None = None, **changes: Any) -> Recording[TaskParameters]:
        actors = naive.variant("the small mazes", **own | {"code": "one-hot"} | changes)
        shut = None if walls is None else arena.settings(walls)
        episodes = world_of(actors.circuit.resolved).episode("small mazes", set=shut)
        return actors.adapted(in_its_world).run(
            episodes * SMALL_MAZE_EPISODES, {"steps": Final(STEPS)}
        )

    def goalward_where_never_been(code: str) -> Array:
        actors = trained(grid(UNSEEN_CELLS, doors_shut=True), task=UNSEEN_CELLS, code=code).cohort
        world = world_of(actors.circuit.resolved)
        unseen = [state for state, mark in world.task.marks.items() if mark == "B"]
        policy = world.probe(actors).policy.values[:, unseen]
        return np.asarray(policy[..., MOVES.sum(axis=1) > 0].sum(axis=2).mean(axis=1))

    decays, codes = [0.0, 0.9], ["one-hot", "place-fields"]
    corridor = [trained(task="corridor", trace_decay=it).values("steps") for it in decays]
    arms = [trained(task=TWO_ARMS, state_features=it).values("steps") for it in (None, MIRRORED)]
    return xr.Dataset(
        {
            "corridor_steps": (("trace_decay", "subject", "run"), corridor),
            "unseen_goalward": (("code", "subject"), list(map(goalward_where_never_been, codes))),
            "arms_steps": (("arms", "subject", "run"), arms),
        },
        coords={
            "trace_decay": decays,
            "code": codes,
            "arms": ["distinct", "alike"],
            "run": 1 + np.arange(SMALL_MAZE_EPISODES),
        },
    )


def claims(data: xr.Dataset) -> list[Claim]:
    anywhere = {"task", "transitions", "start", "states", "dt", "task_source", *FILE_SETTINGS}
    claim = partial(Claim.of, source=OURS, control=NO_LEARNING, tolerates=anywhere)
    learned, chance, best = data.policy_value.transpose("chooser", ...)
    span = (best - chance).where(best - chance > 1e-12)
    gain = (data.discounted_return - data.discounted_return_raw_reward).mean("episode") / span
    goal = 0.95 if json.loads(data.attrs["parameters"])["cells"] == "rate" else 0.9
    learns = claim(
        "learns",
        f"the policy's value is {goal:.0%} of the way from a random policy's to the optimal one",
        mean_within((learned - chance) / span, low=goal),
    )
    returns = data.episode_return
    if data.task.startswith("FrozenLake"):
        success = data.expected_return.sel(chooser="learned") / data.expected_return[:, 2]
        learns = claim(
            "learns",
            "the policy reaches the goal at least 80% as often as the optimal one",
            mean_within(success, low=0.8),
        )
    found = [learns]
    if data.task.startswith("CliffWalking-"):
        last = returns[:, -50:].mean("episode")
        found.append(claim("cliff", "the last 50 returns are above −25", mean_within(last, -25)))
    if data.task == "bandit":
        before = returns.sel(episode=slice(51, 100)).mean("episode")
        found.append(
            claim(
                "before-reversal",
                "episodes 51 to 100 pay at least 0.6, where chance is 0.5 and the best arm 0.8",
                mean_within(before, low=0.6),
            )
        )
    found.append(
        claim(
            "prediction-error",
            "over all of training, raw reward as the teacher earns less, by at least 2% of the "
            "way from random to optimal",
            mean_within(gain, low=0.02),
            tolerates={"dt"},
        )
    )
    if "run" not in data.dims:
        return found
    plain, traced = data.corridor_steps[..., :100].mean("run").transpose("trace_decay", ...)
    distinct, alike = data.arms_steps[..., -50:].mean("run").transpose("arms", ...)
    one_hot, fields = data.unseen_goalward.transpose("code", ...)
    return [
        *found,
        claim(
            "traces",
            "with the reward 11 moves away, λ = 0.9 takes at least 10% fewer steps than λ = 0 "
            "over 100 episodes",
            mean_within(1 - traced / plain, low=0.1),
        ),
        claim(
            "generalises",
            "in cells never entered, place fields raise the chance of a move towards the goal "
            "by 0.2 or more over a one-hot code",
            mean_within(fields - one_hot, low=0.2),
        ),
        claim(
            "aliasing",
            "two arms that look alike take at least twice the steps of two that do not",
            mean_within(alike / distinct, low=2),
        ),
    ]


protocol = Protocol(
    "actor-critic",
    TaskParameters,
    presets={"rate": PRESETS["rate"], "spiking": PRESETS["spiking"] | {"trials": 1000}},
    circuit=circuit_of,
    experiment=experiment,
    claims=claims,
    figure=draw,
    controls=NO_LEARNING_CONTROL,
    quick={"rate": {"trials": 200}, "spiking": {"trials": 40}},
    subjects=8,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
