"""How a user names a decision task: built in, drawn, from Gymnasium, or as a table."""

from functools import lru_cache
from typing import Any, Literal

from triloop.experiment import (
    OURS,
    Auto,
    InputError,
    Number,
    Numbers,
    Rows,
    Streams,
    TrialCount,
    parameter,
    require_known,
)
from triloop.protocols.action.common import DecisionParameters
from triloop.tasks.action import decisions, grids
from triloop.tasks.action.decision_files import names_a_task_file, read_task
from triloop.tasks.action.decisions import DecisionTask
from triloop.tasks.environments import from_gymnasium
from triloop.tasks.files import FILE_SETTINGS, FileSettings, user_path

CORRIDOR = "S..........G"
ARMS = 0.8, 0.2


class TaskParameters(FileSettings, DecisionParameters):
    task: str = parameter(
        "grid",
        "the task: grid, corridor, bandit, random, a drawn grid, a Gymnasium ID, or a file",
        OURS,
    )
    task_source: str = parameter("", "what was read from the task's file", OURS)
    transitions: Rows | None = parameter(
        None, f"a task of your own, as rows of {', '.join(decisions.COLUMNS)}", OURS
    )
    start: Numbers | None = parameter(None, "probability that each state opens an episode", OURS)
    step_cap: Auto[int] = parameter(
        None,
        "steps after which an episode is cut off; auto is the task's own, or 200",
        OURS,
        ge=1,
        le=10**6,
    )
    states: int = parameter(50, "number of states of the random task", OURS, ge=1, le=10**5)
    reversal: int = parameter(100, "episode after which the bandit's arms swap", OURS, ge=0)
    code: Literal["one-hot", "place-fields"] = parameter(
        "one-hot", "how cortex represents a state", OURS
    )
    field_width: Number = parameter(
        1.0, "width (SD) of a place field, in cells of the grid", OURS, gt=0
    )
    state_features: Rows | None = parameter(
        None, "your own code for the states in cortex, a row of features for each state", OURS
    )
    trials: TrialCount = parameter(3000, "number of episodes", OURS, ge=0)

    @classmethod
    def read_files(cls, values: dict[str, Any]) -> dict[str, Any]:
        settings = FileSettings.among(values)
        # The settings of a saved run were for its own file, which is not read again.
        values = dict.fromkeys(FILE_SETTINGS) | values
        if names_a_task_file(values.get("task")):
            task, transitions, note = read_task(user_path(values["task"], "task"), settings)
            if values.get("transitions") is not None:
                raise InputError("Give either task or transitions.")
            return values | {"task": task, "transitions": transitions, "task_source": note}
        if "task" in values or "transitions" in values or settings != FileSettings():
            values = {"task_source": ""} | values
        # A task that is named replaces the table of the run that this one continues.
        return {"transitions": None} | values if "task" in values else values

    def check(self) -> None:
        if not self.task_source:
            self.require_unset("without a file. Add --set task=FILE", *FILE_SETTINGS)
        super().check()

    @property
    def is_default_task(self) -> bool:
        return self.task == "grid" and not (self.transitions or self.start or self.state_features)

    def unused(self, continued: bool) -> dict[str, str]:
        found = super().unused(continued)
        if self.task != "random":
            found["states"] = "unless task=random"
        if self.task != "bandit":
            found["reversal"] = "unless task=bandit"
        if self.code != "place-fields" and not (self.is_default_task and self.cells == "rate"):
            found["field_width"] = "unless code=place-fields"
        return found

    def notes(self) -> list[str]:
        own = [f"The task comes from {self.task_source}"] if self.task_source else []
        return own + super().notes()

    def decision_task(self, streams: Streams | None = None) -> DecisionTask:
        """`streams` draws the random task."""
        if self.transitions and self.task not in ("grid", "table"):
            raise InputError("Give either task or transitions.")
        if self.state_features and self.code != "one-hot":
            raise InputError("Give either code or state_features.")
        random = (streams or Streams(), self.states) if self.task == "random" else None
        width = self.field_width if self.code == "place-fields" else None
        return _task(
            self.transitions or random or self.task,
            self.start,
            self.step_cap,
            self.state_features or width,
        )

    def fitted(self) -> dict[str, Any]:
        return super().fitted() | {"step_cap": self.decision_task().step_cap}


@lru_cache(maxsize=16)
def _task(source: Any, start: Any, step_cap: int | None, code: Any) -> DecisionTask:
    if isinstance(source, str):
        task = _named(source)
    elif isinstance(source[0], Streams):
        task = decisions.random_task(source[0]("task"), source[1])
    else:
        task = DecisionTask.of(source, start)
    task = task.changed(start=start, step_cap=step_cap)
    if isinstance(code, float):
        return grids.with_place_fields(task, code)
    return task.with_features(code) if code else task


def _named(name: str) -> DecisionTask:
    drawn = {"grid": grids.OPEN_FIELD, "corridor": CORRIDOR}
    if name == "bandit":
        return decisions.bandit(*ARMS)
    if name in drawn or grids.is_drawing(name):
        return grids.grid(drawn.get(name, name))
    if name.islower() and "-v" not in name:
        require_known("task", name, [*drawn, "bandit", "random"])
    return from_gymnasium(name)
