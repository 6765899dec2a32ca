"""An actor learns any finite decision task from its critic's dopamine.

Beside the default task, three small mazes show what eligibility traces and the code for the
state contribute.
"""

import json
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from triloop.circuits.actor_parameters import PRESETS
from triloop.core.claims import Claim, mean_within
from triloop.core.parameters import OURS
from triloop.core.protocol import NO_LEARNING, NO_LEARNING_CONTROL, Protocol
from triloop.core.state import Array, State, Streams
from triloop.engine import Phase
from triloop.figures.actor_critic import draw
from triloop.protocols.action.choosing import TaskParameters
from triloop.protocols.action.lab import (
    DISCOUNTED,
    RETURN,
    STEPS,
    Lab,
    circuit_of,
)
from triloop.protocols.setup import Findings, Setup
from triloop.tasks import arena
from triloop.tasks.decisions import DecisionTask
from triloop.tasks.files import FILE_SETTINGS
from triloop.tasks.grids import MOVES, grid

RAW_REWARD = {"direct.w": 0.0, "delayed_inhibition.w": 0.0}
"""The critic no longer reaches the dopamine cells."""
BENCH_EPISODES = 300
UNSEEN_CELLS = "S..../..B../.B.../...B./....G"
TWO_ARMS = "S.G.S"
MIRRORED = np.eye(3)[[0, 1, 2, 1, 0]]
"""The two arms look the same, and need opposite moves."""


def experiment(setup: Setup) -> Findings:
    p = setup.parameters
    lab, states = Lab.start(setup, recorded=6 * p.trials)
    others = setup.other_groups(lab.simulator, states)
    tasks = [p.decision_task(Streams(setup.birth_seed, k)) for k in range(setup.subjects)]
    if p.task == "random":
        states, others = (
            [s.with_values(arena.settings(t)) for s, t in zip(group, tasks, strict=True)]
            for group in (states, others)
        )

    schedule: dict[str, Any] = {"each_trial": (RETURN, STEPS, DISCOUNTED), "label": "learning"}
    if p.task == "bandit" and not p.transitions:
        swapped = states[0].trials_done + np.arange(p.trials + 1) >= p.reversal
        arms = np.asarray(lab.task.chance)
        chances = np.where(swapped[:, None], arms[::-1], arms)
        schedule["vary"] = {arena.CHANCE: arena.with_openings(lab.task, chances[:-1], 1)}
        tasks = [lab.task.paying(chances[max(p.trials - 1, 0)])] * setup.subjects
    taught = lab.run(states, lab.episodes(p.trials, **schedule))
    raw = lab.run(others, lab.episodes(p.trials, set=RAW_REWARD, **schedule))

    value, policy = lab.probe(taught.states)
    course, discount = ("subject", "episode"), lab.parameters.discount
    data = xr.Dataset(
        {
            "episode_return": (course, taught.per_trial(RETURN)[..., 0]),
            "episode_steps": (course, taught.per_trial(STEPS)[..., 0].astype(int)),
            "discounted_return": (course, taught.per_trial(DISCOUNTED)[..., 0]),
            "discounted_return_raw_reward": (course, raw.per_trial(DISCOUNTED)[..., 0]),
            "value": (("subject", "task_state"), value),
            "policy": (("subject", "task_state", "action"), policy),
            "acted_in": (("subject", "task_state"), [task.acted_in for task in tasks]),
            **_worths(tasks, policy, discount),
            **_map(lab.task),
        },
        coords={"episode": 1 + np.arange(p.trials)},
        attrs={"task": p.task if not p.transitions else "table"},
    )
    # A user's changes for another task may not fit the small mazes.
    if p.cells == "rate" and p.is_default_task:
        data = data.merge(_benches(setup))
    learned, best = data.expected_return.sel(chooser=["learned", "optimal"]).mean("subject").values
    notes = [f"The learned policy earns {learned:.3g} an episode, and the optimal one {best:.3g}."]
    if p.planner and p.slots < lab.task.branching:
        notes.append(f"The planner holds {p.slots} of up to {lab.task.branching} successors.")
    if setup.parameters_after(taught.states).discount != discount:
        notes.append(f"All returns and policies are valued with the first discount, {discount:g}.")
    notes += setup.continuation("the actor that the prediction error teaches")
    return Findings(data, taught.states, notes)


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


def _benches(setup: Setup) -> xr.Dataset:
    own = dict.fromkeys(("transitions", "start", "step_cap", "state_features", "slots"))
    own |= dict.fromkeys(("features", "actions", "situations", "value_range"))

    def trained(shut: bool = False, **changes: Any) -> tuple[Lab, Array, list[State]]:
        circuit = setup.circuit.as_group("the small mazes", **own | {"code": "one-hot"} | changes)
        lab, states = Lab.fresh(setup, circuit)
        walls = arena.settings(grid(changes["task"], doors_shut=True)) if shut else {}
        phase: Phase = lab.episodes(BENCH_EPISODES, set=walls, label="small mazes")
        outcomes = lab.run(states, phase)
        return lab, outcomes.per_trial(STEPS)[..., 0], outcomes.states

    def goalward_where_never_been(code: str) -> Array:
        lab, _, states = trained(shut=True, task=UNSEEN_CELLS, code=code)
        unseen = [state for state, mark in lab.task.marks.items() if mark == "B"]
        goalward = MOVES.sum(axis=1) > 0
        return np.asarray(lab.probe(states)[1][:, unseen][..., goalward].sum(axis=2).mean(axis=1))

    decays, codes = [0.0, 0.9], ["one-hot", "place-fields"]
    corridor = [trained(task="corridor", trace_decay=decay)[1] for decay in decays]
    arms = [trained(task=TWO_ARMS, state_features=looks)[1] for looks in (None, MIRRORED)]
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
            "run": 1 + np.arange(BENCH_EPISODES),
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
    {"rate": PRESETS["rate"], "spiking": PRESETS["spiking"] | {"trials": 1000}},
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
