"""A user's task as a file: a drawn grid, or a table of transitions."""

import re
from pathlib import Path
from typing import Any

from triloop.core.errors import InputError
from triloop.tasks.decisions import COLUMNS
from triloop.tasks.files import names_a_file, reading
from triloop.tasks.grids import grid, is_drawing
from triloop.tasks.table_text import likeliest_separator, number, read_lines, rows_under, split

MOST_MEGABYTES = 20
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def names_a_task_file(value: Any) -> bool:
    """A drawn grid may end like a file's name, as in "S.XXG"."""
    return names_a_file(value) and not re.search(r"\.[sgxb]+$", str(value), re.I)


def read_task(file: Any) -> dict[str, object]:
    """The parameters `task` and `transitions` that the file stands for."""
    path = Path(file).expanduser()
    with reading("the task", path, MOST_MEGABYTES):
        lines = read_lines(path, "Save it as CSV, or as plain text.")
        if any(re.search(r"state.*action|action.*state", line, re.I) for line in lines.values()):
            return {"task": "table", "transitions": _transitions(lines)}
        return {"task": _drawing(path.read_text("utf-8-sig", "replace")), "transitions": None}


def read_drawing(file: Any) -> object:
    found = read_task(file)
    if found["transitions"] is not None:
        raise InputError(f"{file} is a table of transitions, where a drawn grid is needed.")
    return found["task"]


def _drawing(text: str) -> str:
    # A spreadsheet puts separators between the cells.
    rows = [row for line in text.splitlines() if (row := re.sub(r'[\s,;|"]', "", line))]
    while rows and not is_drawing(rows[0]):
        del rows[0]
    if not rows:
        raise InputError(f"it is neither a grid nor a table of {', '.join(COLUMNS)}.")
    grid("/".join(rows))
    return "/".join(rows)


def _transitions(lines: dict[int, str]) -> list[list[float]]:
    def headings(line: str) -> list[str]:
        cells = split(line.removeprefix("# "), likeliest_separator(line))
        return [re.sub(r"[\s-]", "_", cell.lower()) for cell in cells]

    header = max(lines, key=lambda n: len(set(headings(lines[n])) & set(COLUMNS)))
    names = headings(lines[header])
    for name in COLUMNS:
        if names.count(name) != 1:
            raise InputError(f"it needs one column each for {', '.join(COLUMNS)}; check {name}.")
    separator = likeliest_separator(lines[header])
    rows = [row for row in rows_under(lines, header, separator) if row.cells != names]
    if not rows:
        raise InputError("it has no rows under its header.")
    cells = [[row.cell(names.index(name)).lower() for name in COLUMNS] for row in rows]
    # The probabilities show the decimal mark, unless all are whole.
    marks = set("".join(row[3] for row in cells)) & {".", ","}
    decimal = marks.pop() if len(marks) == 1 else None
    table = []
    for row, texts in zip(rows, cells, strict=True):
        table.append(
            [
                _value(text, decimal, row.line, name)
                for name, text in zip(COLUMNS, texts, strict=True)
            ]
        )
    return table


def _value(text: str, decimal: str | None, line: int, column: str) -> float:
    if column == "terminated" and text in _TRUTHS:
        return _TRUTHS[text]
    readings = {number(text.replace("−", "-"), mark) for mark in decimal or ".,"}
    values = [value for value in readings if value is not None]
    if len(values) != 1:
        problem = "may have a decimal or a thousands mark" if values else "is not a number"
        raise InputError(f"{text[:40]!r} in row {line}, column {column} {problem}.")
    return values[0]
