"""A user's table of examples: which column holds the labels, and which the features."""

import re
from collections import Counter, defaultdict
from functools import lru_cache
from pathlib import Path

import numpy as np

from triloop.core.errors import InputError
from triloop.core.state import Array
from triloop.tasks.files.cells import is_number, key, number
from triloop.tasks.files.settings import FileSettings, reading
from triloop.tasks.files.table import Table, counted, counts_up, left_out, listed, read_table
from triloop.tasks.networks.labelled import FEWEST_ROWS, Labelled

MOST_MEGABYTES = 50
_USUAL_NAMES = ("label", "class", "target")
_MEASUREMENT = re.compile(r"[-+−$€£(<>]?\d[\d,]*\.?\d* ?\D{0,4}")
"""Such as 5 mV or 12%. A column of these is refused, and not left out as text."""
_SAVED_INDEX = re.compile(r"Unnamed: \d+(\.\d+)?|level_\d+|\.\.\.1")
"""What pandas and R call an index that was saved and read back."""
_IDENTIFIER = re.compile(r"(?i:(.*[ _.])?(id|idx)|index|row([ _.]?(names?|number))?)|.*[a-z]I[Dd]")


def read_labelled(
    file: Path, label: str | None, ignore: tuple[str, ...], settings: FileSettings
) -> Labelled:
    """Read examples from a table.

    Parameters
    ----------
    file
        Text or a workbook.
    label
        The name or number of the column of labels. None looks for label, class or target.
    ignore
        The names or numbers of columns to leave out.
    settings
        The file's encoding, sheet and decimal mark.
    """
    with reading("data", file, MOST_MEGABYTES):
        status = file.stat()
        return _read(file.absolute(), (status.st_mtime_ns, status.st_size), label, ignore, settings)


# The circuit's size follows from the table, so one run asks for it several times.
@lru_cache(maxsize=1)
def _read(
    file: Path, version: object, label: str | None, ignore: tuple[str, ...], settings: FileSettings
) -> Labelled:
    wanted = {key(label)} if label and not label.isdecimal() else set(_USUAL_NAMES)

    def is_header(cells: list[str]) -> bool:
        has_name = not wanted.isdisjoint(map(key, cells))
        return len(cells) > 1 and (has_name or (label in cells and _is_mostly_text(cells)))

    table = read_table(file, settings, is_header)
    target = _named_column(table, label) if label else _usual_column(table)
    if any(map(is_number, table.headings)) and _recurs(table, target):
        raise InputError(
            f"{table.name(target)} is both a heading and a label. Give the table a header with "
            "another name for that column."
        )
    ignored = sorted(set(map(table.column, ignore)))
    if target in ignored:
        raise InputError(f"column {table.name(target)} holds the labels, and cannot be ignored.")
    others = sorted(set(range(len(table.headings))) - {target, *ignored})
    # Row numbers would give the labels away wherever the table is sorted by them.
    indices = {k for k in others if _names_the_rows(table, k)}
    columns = np.array([k for k in others if k not in indices], int)
    values = table.numbers(columns.tolist()) if columns.size else np.empty((1, 0))
    numeric = np.asarray(np.isfinite(values).any(axis=0))
    for k in np.flatnonzero(~numeric):
        numeric[k] = any(map(_MEASUREMENT.fullmatch, table.cells[:20, columns[k]]))
    if not numeric.any():
        raise InputError("it has no column of numbers beside the labels.")
    features, values = columns[numeric].tolist(), values[:, numeric]
    missing = table.missing([*features, target])
    remedy = " Correct it, or leave the column out with --set ignore=NAME."
    table.require_numbers(np.isnan(values) & ~missing[:, :-1], features, remedy)
    gaps = table.names(np.array([*features, target])[missing.any(axis=0)])
    incomplete = np.asarray(missing.any(axis=1))
    table = table.without(incomplete, f"a missing value (in {gaps})")
    labels, classes, spellings = _classes(table, target)
    notes = [
        f"{file.name}: {len(labels):,} rows, {counted(len(features), 'feature')}, "
        f"{len(classes)} classes in column {table.name(target)}.",
        *table.notes,
        *left_out("column", [table.name(k) for k in sorted(indices)], "of row names"),
        *left_out("column", [table.name(k) for k in columns[~numeric]], "without numbers"),
        *left_out("column", [table.name(k) for k in ignored], "as asked"),
        *spellings,
    ]
    return Labelled(values[~incomplete], labels, classes, " ".join(notes))


def _named_column(table: Table, label: str) -> int:
    """Without a header, a number may also be the first label of the one column that has classes."""
    column = table.column(label)
    if any(table.headings) or _has_classes(table, column):
        return column
    starting = [k for k in np.flatnonzero(table.cells[0] == label) if _has_classes(table, k)]
    return int(starting[0]) if len(starting) == 1 else column


def _has_classes(table: Table, column: int) -> bool:
    return 2 * len(set(table.cells[:, column])) <= len(table.lines)


def _recurs(table: Table, column: int) -> bool:
    name = table.headings[column]
    return name.isalpha() and name in table.cells[:, column]


def _is_mostly_text(cells: list[str]) -> bool:
    return 2 * sum(not is_number(cell) for cell in cells if cell) > len(cells)


def _usual_column(table: Table) -> int:
    found = [k for k, name in enumerate(table.headings) if key(name) in _USUAL_NAMES]
    if len(found) == 1:
        return found[0]
    if not any(table.headings):
        raise InputError("it has no header, so number its column of labels: --set label=NUMBER.")
    raise InputError(f"name its column of labels with --set label=NAME. It has {table.names()}.")


def _names_the_rows(table: Table, column: int) -> bool:
    name, cells = table.headings[column], table.cells[:, column]
    is_unnamed_start = not name and any(table.headings) and not any(table.headings[:column])
    if is_unnamed_start or counts_up(cells) or (column < 3 and _SAVED_INDEX.fullmatch(name)):
        return True
    # R reads an unnamed first column back as X.
    may_be = _IDENTIFIER.fullmatch(name) or (name == "X" and column == 0)
    if not may_be or not all(re.fullmatch(r"\d{1,18}(\.0)?", cell) for cell in cells):
        return False
    if name == "X":
        return bool((np.diff(cells.astype(float)) > 0).all()) and "Y" not in table.headings
    return key(name) == "index" or len(set(cells)) == len(cells)


def _classes(table: Table, column: int) -> tuple[Array, tuple[str, ...], list[str]]:
    """Each row's class, the classes in alphabetical order, and notes on their spelling."""
    counts, alike = Counter(table.cells[:, column]), defaultdict(list)
    for text, _ in counts.most_common():
        value = number(text, "," if "," in text else ".")
        alike[key(text) if np.isnan(value) else value].append(text)
    # A stray "pv" among "PV" is a slip, but AA and Aa, or 1.1 and 1.10, that both recur are not.
    class_of, notes = {text: text for text in counts}, []
    for texts in (texts for texts in alike.values() if len(texts) > 1):
        apart = counts[texts[1]] >= FEWEST_ROWS
        if not apart:
            class_of |= dict.fromkeys(texts, texts[0])
        verdict = "different classes" if apart else "one class"
        notes.append(f"The labels {listed(map(repr, texts))} are taken for {verdict}.")
    labels = [class_of[text] for text in table.cells[:, column]]
    counts, name = Counter(labels), table.name(column)
    rarest = min(counts, key=counts.__getitem__)
    if len(counts) < 2:
        raise InputError(" ".join([f"column {name} has one class only.", *notes, *table.notes]))
    if counts[rarest] < FEWEST_ROWS:
        problem = (
            f"each class needs {FEWEST_ROWS} rows, but {rarest[:40]!r} in column {name} has "
            f"{counts[rarest]} of the {len(labels):,} rows, the first of them row "
            f"{table.lines[labels.index(rarest)]}."
        )
        raise InputError(" ".join([problem, *table.notes]))
    places = {text: k for k, text in enumerate(sorted(counts, key=lambda it: (key(it), it)))}
    return np.array([places[text] for text in labels]), tuple(places), notes[:10]
