"""A maze is learned without reward, and a blocked path is soon avoided (Tolman & Honzik 1930).

One run is a day. Food is in the goal box always, never, or from `reward_day` on. That last group
is then trained until the habit too knows the way, and the door on the shortest path is shut.
All is run again with the habit alone.
"""

from functools import cache, partial
from typing import Any

import numpy as np
import xarray as xr

from triloop.core.claims import Claim, mean_within
from triloop.core.errors import InputError
from triloop.core.parameters import OURS, parameter
from triloop.core.paths import user_path
from triloop.core.protocol import Control, Protocol
from triloop.core.state import Array, State
from triloop.figures.latent_learning import draw
from triloop.protocols.action.lab import (
    STEPS,
    DecisionParameters,
    Lab,
    circuit_of,
)
from triloop.protocols.setup import Findings, Setup
from triloop.tasks import arena
from triloop.tasks.decision_files import names_a_task_file, read_task
from triloop.tasks.decisions import DecisionTask
from triloop.tasks.files import FILE_SETTINGS, FileSettings
from triloop.tasks.grids import grid

TOLMAN = "Tolman & Honzik (1930)"
MAZE = ".#.#.../.#.#.#G/S..B.../.#.###./.#....."
GROUPS, CONTROLLERS = ["always", "never", "delayed"], ["both", "habit alone"]


class LatentParameters(FileSettings, DecisionParameters):
    maze: str = parameter(MAZE, "a drawn grid with a door B, or a file with one", OURS)
    maze_source: str = parameter("", "what was read from the maze's file", OURS)
    trials: int = parameter(17, "days", OURS, ge=1)
    reward_day: int = parameter(11, "the delayed group's first with food", TOLMAN, ge=1)
    overtraining: int = parameter(200, "further days with food, for the delayed group", OURS, ge=1)
    blocked_days: int = parameter(6, "with the door shut", OURS, ge=1)
    step_cap: int = parameter(5000, "where a run is cut off", OURS, ge=1, le=10**6)

    @classmethod
    def read_files(cls, values: dict[str, Any]) -> dict[str, Any]:
        settings = FileSettings.among(values)
        # The settings of a saved run were for its own file, which is not read again.
        values = dict.fromkeys(FILE_SETTINGS) | values
        if names_a_task_file(file := values.get("maze")):
            maze, transitions, note = read_task(user_path(file, "maze"), settings)
            if transitions:
                raise InputError(f"{file} is a table of transitions, where a drawn grid is needed.")
            return values | {"maze": maze, "maze_source": note}
        is_new = "maze" in values or settings != FileSettings()
        return {"maze_source": ""} | values if is_new else values

    def notes(self) -> list[str]:
        own = [f"The maze comes from {self.maze_source}"] if self.maze_source else []
        return own + super().notes()

    def decision_task(self, **changes: Any) -> DecisionTask:
        return _maze(self.maze, **changes).changed(None, self.step_cap)

    def check(self) -> None:
        super().check()
        if not self.maze_source:
            self.require_unset("without a file. Add --set maze=FILE", *FILE_SETTINGS)
        if "B" not in self.maze.upper():
            raise InputError("The maze needs a door B, which is shut in the last days.")


_maze = cache(grid)


def experiment(setup: Setup) -> Findings:
    p = setup.parameters
    empty, shut = (
        arena.settings(p.decision_task(**it)) for it in ({"goal": 0}, {"doors_shut": True})
    )
    lab, start = Lab.start(setup, recorded=2 * (p.trials + p.blocked_days))
    days = 1 + np.arange(p.trials)
    fed = {"always": days > 0, "never": days < 0, "delayed": days >= p.reward_day}

    def study(lab: Lab, start: list[State]) -> tuple[list[Array], Array, list[State]]:
        groups, naive = {}, setup.other_groups(lab.simulator, start)
        for group, food in fed.items():
            amounts = np.where(food[:, None], naive[0].values[arena.AMOUNT], empty[arena.AMOUNT])
            phase = lab.episodes(p.trials, vary={arena.AMOUNT: amounts}, label=f"food {group}")
            groups[group] = lab.run(start if group == "delayed" else naive, phase)
        further = lab.run(groups["delayed"].states, lab.episodes(p.overtraining))
        trained = further.states
        blocked = lab.run(trained, lab.episodes(p.blocked_days, set=shut, label="door shut"))
        around = np.hstack([further.per_trial(STEPS)[:, -1:], blocked.per_trial(STEPS)])[..., 0]
        return [runs.per_trial(STEPS)[..., 0] for runs in groups.values()], around, trained

    both = study(lab, start)
    alone = setup.circuit.as_group(
        CONTROLLERS[1], w=0, arbiter="fixed", planner=p.planner, sweeps=1
    )
    habit = study(*Lab.fresh(setup, alone))
    data = xr.Dataset(
        {
            "steps": (("controller", "group", "subject", "trial"), [both[0], habit[0]]),
            "blocked_steps": (("controller", "subject", "blocked_day"), [both[1], habit[1]]),
            "shortest": ((), p.decision_task().fewest_steps),
            "shortest_detour": ((), p.decision_task(doors_shut=True).fewest_steps),
        },
        coords={
            "controller": CONTROLLERS,
            "group": GROUPS,
            "trial": days,
            "blocked_day": np.arange(1 + p.blocked_days),
        },
        attrs={"reward_day": p.reward_day},
    )
    return Findings(data, both[2], setup.continuation("the delayed group", schedule_restarts=True))


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(Claim.of, source=TOLMAN, control="no-planner", tolerates={"dt"})
    next_day = data.steps.sel(trial=min(data.reward_day + 1, data.sizes["trial"]))
    always, never, delayed = next_day.sel(controller="both").transpose("group", ...)
    habit = next_day.sel(controller="habit alone", group="delayed")
    rerouted, stuck = data.blocked_steps[..., 1:3].mean("blocked_day").transpose("controller", ...)
    return [
        claim(
            "catches-up",
            "on the day after its first food, the delayed group takes at most 1.5 times the "
            "steps of the group that always had food",
            mean_within(
                (delayed / always.mean()).where(always.mean() < never.mean() / 3), high=1.5
            ),
        ),
        claim(
            "habit-does-not",
            "on that day the habit alone takes at least 5 times the steps of both controllers",
            mean_within(habit / delayed.mean(), low=5),
        ),
        claim(
            "replans",
            "the first two runs with the door shut take at most 3 times the shortest detour",
            mean_within(rerouted / data.shortest_detour, high=3),
        ),
        claim(
            "habit-replans-slowly",
            "the habit alone then takes at least 3 times the steps of both controllers",
            mean_within(stuck / rerouted.mean(), low=3),
            source=OURS,
        ),
    ]


protocol = Protocol(
    "latent-learning",
    LatentParameters,
    {"rate": {"w": 0.5, "planner": True, "sweeps": 10, "plan_gain": 1000, "transition_rate": 0.5}},
    circuit=circuit_of,
    experiment=experiment,
    claims=claims,
    figure=draw,
    controls={"no-planner": Control("A dorsomedial lesion.", lesions=("dorsomedial",))},
    subjects=16,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
