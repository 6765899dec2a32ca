"""A maze is learned without reward, and a blocked path is soon avoided (Tolman & Honzik 1930).

One run is a day. Food is in the goal box always, never, or from `reward_day` on. That last group
is then trained until the habit too knows the way, and the door on the shortest path is shut.
All is run again with the habit alone.
"""

from functools import cache, partial
from typing import Any

import numpy as np
import xarray as xr

from triloop.experiment import (
    OURS,
    Array,
    Claim,
    Cohort,
    Control,
    Final,
    InputError,
    Protocol,
    Schedule,
    TrialCount,
    mean_within,
    parameter,
)
from triloop.figures.action.latent_learning import draw
from triloop.protocols.action.common import DecisionParameters, circuit_of, in_its_world, world_of
from triloop.tasks.action.decision_files import names_a_task_file, read_task
from triloop.tasks.action.decisions import DecisionTask
from triloop.tasks.action.grids import grid
from triloop.tasks.action.world import STEPS
from triloop.tasks.files import FILE_SETTINGS, FileSettings, user_path

TOLMAN = "Tolman & Honzik (1930)"
MAZE = ".#.#.../.#.#.#G/S..B.../.#.###./.#....."
GROUPS, CONTROLLERS = ["always", "never", "delayed"], ["both", "habit alone"]


class LatentParameters(FileSettings, DecisionParameters):
    maze: str = parameter(MAZE, "the maze, as a drawn grid with a door B or a file with one", OURS)
    maze_source: str = parameter("", "what was read from the maze's file", OURS)
    trials: TrialCount = parameter(
        17, "number of days, each with one run through the maze", OURS, ge=1
    )
    reward_day: int = parameter(11, "first day on which the delayed group finds food", TOLMAN, ge=1)
    overtraining: TrialCount = parameter(
        200, "number of further days with food for the delayed group", OURS, ge=1
    )
    blocked_days: TrialCount = parameter(6, "number of days with the door shut", OURS, ge=1)
    step_cap: int = parameter(
        5000, "number of steps after which a run is cut off", OURS, ge=1, le=10**6
    )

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


def _study(naive: Cohort[LatentParameters]) -> tuple[Array, Array, Cohort[LatentParameters]]:
    """The steps of each group by day, and those of the delayed group on the last day with the door
    open and on the days after. Also that group, before the door was shut."""
    p, world = naive.parameters, world_of(naive.parameters)
    fed, empty = world.episode("food"), world.episode("no food", p.decision_task(goal=0))
    shut = world.episode("door shut", p.decision_task(doors_shut=True))
    waiting, record = min(p.reward_day - 1, p.trials), {"steps": Final(STEPS)}
    days: dict[str, Schedule] = {
        "always": fed * p.trials,
        "never": empty * p.trials,
        "delayed": empty * waiting + fed * (p.trials - waiting),
    }
    groups = naive.adapted(in_its_world).split(["delayed"], group=GROUPS).run(days, record)
    further = groups.cohort.sel(group="delayed").run(fed * p.overtraining, record)
    blocked = further.cohort.run(shut * p.blocked_days, record)
    around = np.hstack([further.values("steps")[:, -1:], blocked.values("steps")])
    return groups.values("steps"), around, further.cohort


def experiment(naive: Cohort[LatentParameters]) -> xr.Dataset:
    p = naive.parameters
    steps, blocked, trained = _study(naive)
    trained.keep("the delayed group", schedule_restarts=True)
    habit = _study(naive.variant(CONTROLLERS[1], w=0, arbiter="fixed", planner=p.planner, sweeps=1))
    return xr.Dataset(
        {
            "steps": (("controller", "subject", "group", "trial"), [steps, habit[0]]),
            "blocked_steps": (("controller", "subject", "blocked_day"), [blocked, habit[1]]),
            "shortest": ((), p.decision_task().fewest_steps),
            "shortest_detour": ((), p.decision_task(doors_shut=True).fewest_steps),
        },
        coords={
            "controller": CONTROLLERS,
            "group": GROUPS,
            "trial": 1 + np.arange(p.trials),
            "blocked_day": np.arange(1 + p.blocked_days),
        },
        attrs={"reward_day": p.reward_day},
    )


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
    presets={
        "rate": {"w": 0.5, "planner": True, "sweeps": 10, "plan_gain": 1000, "transition_rate": 0.5}
    },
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
