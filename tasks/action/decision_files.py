"""A user's task as a file: a drawn grid, or a table of transitions."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from triloop.core.errors import InputError
from triloop.tasks.action.decisions import COLUMNS
from triloop.tasks.action.grids import grid, is_drawing
from triloop.tasks.files.cells import key
from triloop.tasks.files.settings import FileSettings, names_a_file, read_text, reading
from triloop.tasks.files.table import Table, counted, left_out, parse_table

MOST_MEGABYTES = 20


class TaskFile(NamedTuple):
    task: str
    """The drawn grid, or "table"."""
    transitions: list[list[float]] | None
    note: str
    """What was read, and what was left out."""


def names_a_task_file(value: object) -> bool:
    """A drawn grid may end like a file's name, as in "S.XXG"."""
    return names_a_file(value) and not re.search(r"\.[sgxb]+$", str(value), re.I)


def read_task(file: Path, settings: FileSettings) -> TaskFile:
    """Read a table of transitions if the file names such columns, and otherwise a drawn grid."""
    with reading("the task", file, MOST_MEGABYTES):
        text, sheet = read_text(file, settings)
        if all(name in text.lower() for name in ("state", "action")):
            table = parse_table(text, sheet, settings, lambda row: "state" in map(_name, row))
            return _transitions(file, table)
        settings.require_unset("on a drawn grid", "decimal")
        return _drawing(file, text, sheet)


def _name(heading: str) -> str:
    return re.sub(r"[ .-]", "_", key(heading))


def _transitions(file: Path, table: Table) -> TaskFile:
    names = list(map(_name, table.headings))
    for name in COLUMNS:
        if names.count(name) != 1:
            raise InputError(f"it needs one column each for {', '.join(COLUMNS)}; check {name}.")
    columns = [names.index(name) for name in COLUMNS]
    values = table.numbers(columns)
    table.require_numbers(np.isnan(values), columns)
    unused = [table.name(k) for k in range(len(names)) if k not in columns]
    notes = f"{file.name}: {counted(len(values), 'transition')}.", *table.notes
    notes += left_out("column", unused, "that a task does not need")
    return TaskFile("table", values.tolist(), " ".join(notes))


def _drawing(file: Path, text: str, sheet: str | None) -> TaskFile:
    # A spreadsheet puts separators between the cells.
    lines = dict(enumerate(text.splitlines(), 1))
    rows = {n: row for n, line in lines.items() if (row := re.sub(r'[\s,;|"`]', "", line))}
    first = next((n for n, row in rows.items() if is_drawing(row)), None)
    if first is None:
        raise InputError(f"it is neither a grid nor a table of {', '.join(COLUMNS)}.")
    # A line as wide as the grid that has floor or walls is a row with a mistake, and no title.
    width = len(rows[first])
    first = next(n for n, row in rows.items() if n == first or _may_be_a_row(row, width))
    for n in (n for n in rows if n >= first):
        if re.search(r"[,;|\t] *[,;|\t]", lines[n].strip(",;|\t ")):
            raise InputError(f"line {n} has an empty cell. Mark the floor with a dot.")
    drawn = [row for n, row in rows.items() if n >= first]
    grid("/".join(drawn))
    notes: tuple[str, ...] = (f"{file.name}: a grid of {len(drawn)} × {width} cells.",)
    notes += (f"The sheet is {sheet!r}.",) if sheet else ()
    notes += left_out("line", [n for n in rows if n < first], "above the grid")
    return TaskFile("/".join(drawn), None, " ".join(notes))


def _may_be_a_row(text: str, width: int) -> bool:
    return len(text) == width and 2 * sum(mark in ".#SGXB" for mark in text) >= width
