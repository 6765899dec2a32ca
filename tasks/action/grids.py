"""Mazes drawn as text."""

import numpy as np

from triloop.core.errors import InputError
from triloop.core.limits import require_memory
from triloop.tasks.action.decisions import DecisionTask

UP, RIGHT, DOWN, LEFT = MOVES = np.array([[-1, 0], [0, 1], [1, 0], [0, -1]])
OPEN_FIELD = "S..../...../...../...../....G"
_LEGEND = ". floor, # wall, S start, G goal, X pit, B door"


def is_drawing(text: str) -> bool:
    """Whether a text is meant as a grid, even one with a mistake, and not as a name."""
    return "\n" in text or sum(mark in ".#SGXB/ " for mark in text.upper()) > 0.7 * len(text)


def grid(text: str, goal: float = 1.0, doors_shut: bool = False) -> DecisionTask:
    """Make a maze from a drawing. The actions are up, right, down and left.

    Entering a goal or a pit ends the episode, and a pit pays −1. A step into a wall, a shut door or
    the edge goes nowhere. An episode is cut off after 8 steps for each cell that is no wall, but
    not before 200.

    Parameters
    ----------
    text : str
        The rows, as lines or joined by "/". The marks are "." for floor, "#" for a wall, "S" for a
        start, "G" for a goal, "X" for a pit and "B" for a door. All starts are equally likely.
    goal : float, default 1
        The reward for entering a goal.
    doors_shut : bool, default False
        Whether the doors block the way.
    """
    rows = ["".join(row.split()).upper() for row in text.replace("/", "\n").splitlines()]
    rows = [row for row in rows if row]
    for number, row in enumerate(rows, 1):
        if strange := [mark for mark in row if mark not in ".#SGXB"]:
            raise InputError(f"Row {number} of the grid has {strange[0]!r}. Use {_LEGEND}.")
        if len(row) != len(rows[0]):
            raise InputError(
                f"Row {number} of the grid has {len(row)} cells, and row 1 has {len(rows[0])}."
            )
    if not {"S", "G"} <= set("".join(rows)):
        raise InputError(f"A grid needs an S and a G. Use {_LEGEND}.")

    drawn = np.pad([list(row) for row in rows], 1, constant_values="#")
    cells = np.argwhere(drawn != "#")
    marks, own = drawn[tuple(cells.T)], np.arange(len(cells))
    numbers = np.full(drawn.shape, -1)
    numbers[tuple(cells.T)] = np.where(doors_shut & (marks == "B"), -1, own)
    state, action = np.indices((len(cells), len(MOVES))).reshape(2, -1)
    entered = numbers[tuple((cells[state] + MOVES[action]).T)]
    entered = np.where(entered < 0, state, entered)
    goals, pits = marks[entered] == "G", marks[entered] == "X"
    columns = state, action, entered, np.ones(state.size), goal * goals - pits, goals | pits
    return DecisionTask.of(
        np.transpose(columns),
        (marks == "S") / np.sum(marks == "S"),
        step_cap=8 * max(len(cells), 25),
        cells=cells - 1,
        moves=MOVES,
        marks={int(state): str(marks[state]) for state in own[marks != "."]},
    )


def with_place_fields(task: DecisionTask, width: float = 1.0) -> DecisionTask:
    """Give a task a feature for each cell of its map: a Gaussian that is cut off at 3 widths."""
    if task.cells is None:
        raise InputError("Place fields need a task with a map, such as a grid.")
    require_memory(64 * task.states**2, f"the place fields of {task.states:,} states")
    distance = np.linalg.norm(task.cells[:, None] - task.cells, axis=-1) / width
    return task.with_features(np.exp(-(distance**2) / 2) * (distance <= 3))
