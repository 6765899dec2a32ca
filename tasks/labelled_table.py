"""A user's table: a header, one column of labels, and numbers in the others."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from triloop.core.errors import InputError, require_known
from triloop.core.state import Array
from triloop.tasks.files import reading
from triloop.tasks.labelled import FEWEST_ROWS, Labelled
from triloop.tasks.table_text import (
    THOUSANDS,
    Row,
    likeliest_separator,
    number,
    read_lines,
    rows_under,
    split,
)

MOST_MEGABYTES = 50
LARGEST_VALUE = 1e100
_LINES_SEARCHED = 50
_USUAL_NAMES = ("label", "class", "target")
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?", "-"}


def read_labelled(
    file: Path, label: str | None = None, ignore: tuple[str, ...] = (), decimal: str | None = None
) -> Labelled:
    """`label` and `ignore` name columns. `decimal` is "." or ",", where the cells leave it open."""
    with reading("data", file, MOST_MEGABYTES):
        status = file.stat()
        return _read(file.resolve(), (status.st_mtime_ns, status.st_size), label, ignore, decimal)


# The circuit's size follows from the table, so one run asks for it several times.
@lru_cache(maxsize=1)
def _read(
    file: Path, version: object, label: str | None, ignore: tuple[str, ...], decimal: str | None
) -> Labelled:
    lines = read_lines(file)
    header, separator = _header(lines, [_key(label)] if label else _USUAL_NAMES)
    lines[header] = lines[header].removeprefix("# ")
    headings = split(lines[header], separator)
    keys = list(map(_key, headings))
    rows = [
        row for row in rows_under(lines, header, separator) if list(map(_key, row.cells)) != keys
    ]
    if not rows:
        raise InputError("it has no rows under its header.")
    for row in rows:
        if len(row.cells) < len(keys) and lines[row.line].count('"') % 2:
            raise InputError(f"row {row.line} has a line break inside a cell. Remove it.")
    target = _label_column(headings, label)
    for name in ignore:
        require_known("column", _key(name), [key for key in keys if key])

    unwanted = {k for k, key in enumerate(keys) if key in map(_key, ignore)} | {target}
    columns = [k for k in range(len(keys)) if k not in unwanted]
    columns = [k for k in columns if keys[k] or any(row.cell(k) for row in rows)]
    # Row numbers would give the labels away wherever the table is sorted by them.
    numbering = [k for k in columns if (k == 0 and not keys[k]) or _counts_up(rows, k)]
    columns = [k for k in columns if k not in numbering]
    if not columns:
        raise InputError("it has no column of numbers beside the labels.")
    names = [repr(name) if name else str(k) for k, name in enumerate(headings, 1)]
    features = _numbers(rows, {k: names[k] for k in columns}, decimal, separator)
    labels, classes = _classes(rows, target, names[target])
    note = f"{file.name}: {len(rows):,} rows, {len(columns)} features, {len(classes)} classes."
    note += "".join(f" Column {names[k]} only names the rows, and is left out." for k in numbering)
    return Labelled(features, labels, classes, note)


def _key(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def _header(lines: dict[int, str], wanted: Sequence[str]) -> tuple[int, str]:
    """The line and its separator. A title may name the labels too, but it has fewer cells."""
    found = []
    for line_number, line in islice(lines.items(), _LINES_SEARCHED):
        separator = likeliest_separator(line)
        for mark in [separator] if len(split(line, separator)) > 1 else [separator, " "]:
            cells = [_key(cell) for cell in split(line.removeprefix("# "), mark) if cell]
            is_named = any(name in cells for name in wanted) and len(cells) > 1
            found.append(
                ((mark != " " and len(cells) > 1, is_named, len(cells)), line_number, mark)
            )
    if not found:
        raise InputError("it is empty.")
    return max(found, key=lambda candidate: candidate[0])[1:]


def _label_column(headings: list[str], label: str | None) -> int:
    keys, listed = list(map(_key, headings)), ", ".join(map(repr, headings[:40]))
    matches = [k for k, key in enumerate(keys) if key in ([_key(label)] if label else _USUAL_NAMES)]
    if len(matches) == 1:
        return matches[0]
    if sum(_value(key) is not None for key in keys) > len(keys) / 2 and not matches:
        raise InputError(
            "it needs a header line that names its columns, and the labels' in label=."
        )
    if not label:
        raise InputError(f"name its column of labels with --set label=NAME. It has {listed}.")
    raise InputError(f"it has {len(matches) or 'no'} columns named {label!r}. It has {listed}.")


def _counts_up(rows: list[Row], column: int) -> bool:
    first = rows[0].cell(column)
    return first in ("0", "1") and all(
        row.cell(column) == str(k) for k, row in enumerate(rows, int(first))
    )


def _value(cell: str, marks: Sequence[str] = tuple(THOUSANDS)) -> float | None:
    values = (number(cell.lower().replace("−", "-"), mark) for mark in marks)
    return next((v for v in values if v is not None and abs(v) <= LARGEST_VALUE), None)


def _numbers(rows: list[Row], names: dict[int, str], decimal: str | None, separator: str) -> Array:
    cells = dict.fromkeys(row.cell(k) for row in rows for k in names)
    readings = {
        mark: {cell: _value(cell, mark) for cell in cells}
        for mark in ([decimal] if decimal else THOUSANDS)
    }

    def place(cell: str) -> str:
        row, k = next((row, k) for row in rows for k in names if row.cell(k) == cell)
        held = f"has {cell[:40]!r}" if cell else "is empty"
        return f"row {row.line}, column {names[k]} {held}"

    unread = {mark: [c for c, v in own.items() if v is None] for mark, own in readings.items()}
    mark = min(unread, key=lambda mark: len(unread[mark]))
    for cell in unread[mark][:1]:
        if _value(cell) is not None:
            raise InputError(f"{place(cell)}, but the table's decimal mark is {mark!r}.")
        raise InputError(
            f"{place(cell)}, where a number should be. Correct it, or leave the column out with "
            "--set ignore=NAME."
        )
    if len(readings) > 1 and not any(unread.values()):
        # A point alone groups digits only where commas are kept free to be decimal marks.
        for cell in cells:
            if readings["."][cell] != readings[","][cell] and ("," in cell or separator == ";"):
                raise InputError(
                    f"{place(cell)}, which may have a decimal or a thousands mark. Add "
                    "--set decimal=point or --set decimal=comma."
                )
    return np.array([[readings[mark][row.cell(k)] for k in names] for row in rows])


def _classes(rows: list[Row], column: int, name: str) -> tuple[Array, tuple[str, ...]]:
    """In alphabetical order. Labels that differ in case alone, or as 1 and 1.0, are one."""
    spelled: dict[object, str] = {}
    labels = []
    for row in rows:
        cell = row.cell(column)
        if _key(cell) in _MISSING:
            raise InputError(f"row {row.line}, column {name} has no label.")
        value = _value(cell)
        labels.append(spelled.setdefault(_key(cell) if value is None else value, cell))
    if len(spelled) < 2:
        raise InputError(f"column {name} has one class only.")
    rarest, count = min(Counter(labels).items(), key=lambda pair: pair[1])
    if count < FEWEST_ROWS:
        raise InputError(
            f"each class needs {FEWEST_ROWS} rows, but {rarest!r} in column {name} has {count}, "
            f"the first of them row {rows[labels.index(rarest)].line}."
        )
    places = {text: k for k, text in enumerate(sorted(spelled.values(), key=_key))}
    return np.array([places[text] for text in labels]), tuple(places)
