"""Where a table lies in its text: the separator, the header, and the first row of data."""

import csv
import re
from collections.abc import Callable, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from triloop.core.errors import InputError
from triloop.tasks.files.cells import MS_PER_UNIT, is_number, is_value

_ONE_COLUMN = "\x1f"
"""The separator of a table that has none."""
_SEPARATORS = ("\t", ";", "|", ",", " ", _ONE_COLUMN)
_LINES_SEARCHED = 100
_CELLS_JUDGED = 50

HeaderTest = Callable[[list[str]], bool]
"""Whether a row names a column that the reader looks for."""


class Row(NamedTuple):
    line: int
    cells: list[str]
    is_comment: bool
    has_values: bool


class Layout(NamedTuple):
    separator: str
    header: Row | None
    units: Row | None
    start: int
    """The line of the first row of data."""
    width: int
    rank: tuple[bool, ...]
    """Of the layouts with different separators, the highest is the likeliest."""


def find_layout(lines: Sequence[str], is_header: HeaderTest, separator: str | None) -> Layout:
    """Try each separator on the first lines, unless the file states its own."""
    worded = ((n, line) for n, line in enumerate(lines, 1) if re.search(r"\w", line))
    sample = [(n, line) for n, line in islice(worded, _LINES_SEARCHED) if line[0] != "\\"]
    if not sample:
        raise InputError("it is empty.")
    # R's write.table puts one heading above a column and its row names.
    if from_r := re.match(r'"[^"]*"\n"[^"]*"([\t ])', "\n".join(lines[:2])):
        separator = separator or from_r[1]
    layouts = []
    for mark in separator or _SEPARATORS:
        rows = [_row(n, line, mark) for n, line in sample]
        layouts.append(_layout(rows, is_header, mark, 1 if separator or mark == _ONE_COLUMN else 2))
    return max(layouts, key=lambda layout: layout.rank)


def _row(n: int, line: str, separator: str) -> Row:
    text = line.removeprefix("# ").strip(" ")
    try:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        cells = [text]
    cells = [" ".join(cell.split()) for cell in cells]
    # "Time (ms)" and "180 ms" are one cell each.
    if separator == " " and len(cells) == 2 and cells[1].strip("()[]").lower() in MS_PER_UNIT:
        cells = [text]
    # Numbers with a space between them are cells, whatever thousands or decimal marks they have.
    is_spaced = separator in (",", _ONE_COLUMN) and re.match(r"[\d.]+(,\d+)?[ \t]+\d", text)
    has_values = any(map(is_value, cells[:_CELLS_JUDGED] + cells[-1:])) and not is_spaced
    return Row(n, cells, line.startswith("# "), has_values)


def _is_title(row: Row) -> bool:
    """A mistyped first value, such as l50, is none."""
    text = " ".join(row.cells)
    is_worded = re.search(r"[^\W\d_]{3}|^\D+$", text) or (row.cells[1:] and not text[0].isdigit())
    return bool(is_worded) and not row.has_values


def _counts_columns(row: Row) -> bool:
    """pandas names an array's columns 0, 1, 2, and its index nothing."""
    names = row.cells[1:] if row.cells[0] == "" else row.cells
    is_counted = bool(names) and names == list(map(str, range(len(names))))
    return is_counted and (len(names) > 2 or row.cells[0] == "")


def _layout(rows: list[Row], is_header: HeaderTest, separator: str, fewest: int) -> Layout:
    """The header has the longest run of data below it, and if possible a name that is sought."""

    def fitting(below: list[Row], width: int) -> list[bool]:
        # R's write.table gives the row names no heading, so a row may have one more cell.
        return [
            row.has_values and len(row.cells) >= fewest and not any(row.cells[width + 1 :])
            for row in below
        ]

    width = max(len(row.cells) for row in rows)
    data = [row for row in rows if not row.is_comment and not _is_title(row)]
    start = data[0].line if data else rows[-1].line + 1
    fits = fitting([row for row in rows if row.line >= start and not row.is_comment], width)
    # Without a header, 0,15 is a single number.
    rank = 2 * sum(fits) > len(fits), False, False, False, separator == _ONE_COLUMN
    best, best_score = Layout(separator, None, None, start, width, rank), (False, 0, False)

    for k, row in enumerate(rows):
        if k > 1 and all(is_number(above.cells[0]) for above in rows[k - 2 : k]):
            break
        named = is_header(row.cells) or (k == 0 and _counts_columns(row))
        numbers_above = any(is_number(above.cells[0]) for above in rows[:k])
        # A spreadsheet fills up a title's line with empty cells.
        is_padded = len(row.cells) > 1 and not any(row.cells[1:])
        could_be = _is_title(row) and not (row.is_comment or numbers_above or is_padded)
        if len(row.cells) < fewest or not (named or could_be):
            continue
        below = [it for it in rows[k + 1 :] if not it.is_comment and it.cells != row.cells]
        units = below.pop(0) if named and below and _holds_units(below[0], row) else None
        fits = fitting(below, len(row.cells))
        run = len(list(takewhile(bool, fits)))
        if run < len(below) and is_header(below[run].cells) and not below[run].has_values:
            run = 0  # These were details of the export, and the header is still to come.
        score = named, run, not units
        if score > best_score and (named or run):
            rank = 2 * sum(fits) > len(fits), named, True, run > 0, False
            start = (units or row).line + 1
            best, best_score = Layout(separator, row, units, start, width, rank), score
    return best


def _holds_units(row: Row, header: Row) -> bool:
    """A first row of data with a mistake in it does not."""
    if len(row.cells) == 1:
        return row.cells[0].strip("()[]").lower() in MS_PER_UNIT
    has_a_number = any(re.search(r"(^\w?| )\d|^#|^-?inf", cell, re.I) for cell in row.cells)
    return len(row.cells) == len(header.cells) and not row.has_values and not has_a_number
