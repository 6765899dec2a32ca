"""Onsets from a table: which column holds them, in which unit, and with which pitches."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from triloop.core.errors import InputError
from triloop.core.state import Array
from triloop.tasks.acdc.rhythm import Rhythm, pitch_of
from triloop.tasks.files.cells import MS_PER_UNIT, is_number, is_value, key, number, split_unit
from triloop.tasks.files.settings import FileSettings
from triloop.tasks.files.table import Table, counted, left_out, read_table

_ONSET_WORDS = {"onset", "onsets", "start", "target", "targets"}
_TIME_WORDS = {"t", "time", "times", "timestamp"}
_OTHER_WORDS = {
    "end",
    "stop",
    "offset",
    "duration",
    "length",
    "interval",
    "intervals",
    "ioi",
    "iti",
}
"""Of columns that hold times, but not onsets."""
_LOWEST_KEY = 21
"""Of a piano. Smaller numbers in a column of labels count the labels."""


def read_onsets(
    file: Path, settings: FileSettings, unit: str | None, column: str | None, chord_ms: float
) -> Rhythm:
    """`unit` is for a file that names none; `column` is for one with several columns of times."""

    def is_header(cells: list[str]) -> bool:
        if column and not is_number(column):
            return key(column) in map(key, cells)
        names = (_words(cell) for cell in cells if key(cell.strip("()[]")) not in MS_PER_UNIT)
        known = _ONSET_WORDS | _TIME_WORDS | _OTHER_WORDS | MS_PER_UNIT.keys()
        return not is_value(cells[0]) and any(words & known for words in names)

    table = read_table(file, settings, is_header)
    headings = list(map(key, table.headings))
    is_bids = bool(re.search("(^|_)events$", file.stem)) and {"onset", "duration"} <= set(headings)
    index = table.column(column) if column else _onset_column(table)
    table = table.without(table.missing([index])[:, 0], "no onset")
    times, unit = _times(table, index, unit, is_bids)
    if is_bids:
        # BIDS allows any order, and events before the recording's start.
        table, times = table.without(times < 0, "a negative onset"), times[times >= 0]
        order = np.argsort(times, kind="stable")
        table = replace(table, cells=table.cells[order], lines=table.lines[order])
        times = times[order]
    _require_order(table, index, times)

    source, pitches = _pitches(table, index)
    read = f"Read {counted(len(times), 'onset')} in {unit} from column {table.name(index)}"
    read += f", and pitches from column {table.name(source)}." if pitches else "."
    unused = [table.name(k) for k in range(len(headings)) if k not in (index, source)]
    notes = read, *table.notes, *left_out("column", unused, "with neither onsets nor pitches")
    # Close onsets in a list of bare times are more likely a wrong unit than a chord.
    are_events = pitches or is_bids or (unused and not any(headings))
    return Rhythm(tuple(times.tolist()), pitches, notes).merged(chord_ms if are_events else 0)


def _words(heading: str) -> set[str]:
    return set(re.findall(r"[a-z][a-z'’]*", key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading))))


def _value(cell: str) -> float:
    return number(split_unit(cell)[0], "," if "," in cell else ".")


def _onset_column(table: Table) -> int:
    numeric = [k for k in range(len(table.headings)) if any(map(is_number, table.cells[:50, k]))]
    if not any(table.headings):
        # Labels and beat annotations start with the time. Whole numbers may count the rows.
        has_fractions = any(_value(cell) % 1 > 0 for cell in table.cells[:, 0])
        if len(numeric) < 2 or _is_audacity(table) or (has_fractions and len(table.lines) > 1):
            return min(numeric, default=0)
        raise InputError(
            f"line {table.lines[0]} has several numbers and there is no header. Put each onset on "
            "a line of its own, and choose their column with --set column=NUMBER."
        )
    words = [_words(f"{a} {b}") for a, b in zip(table.headings, table.units, strict=True)]
    possible = [k for k, own in enumerate(words) if not own & _OTHER_WORDS]
    bare = [k for k in possible if words[k] - MS_PER_UNIT.keys() in ({"onset"}, {"onsets"})]
    tiers = [[k for k in possible if words[k] & it] for it in (_ONSET_WORDS, _TIME_WORDS)]
    tiers = [bare, *tiers, [k for k in possible if words[k] & MS_PER_UNIT.keys()]]
    tiers = [[k for k in tier if k in numeric] for tier in tiers] + tiers
    named = [k for k, name in enumerate(table.headings) if name]
    matches = next(filter(None, tiers), named if named == possible[-1:] else [])
    if len(matches) != 1:
        raise InputError(
            f"it is not clear which of {table.names(matches or None)} holds the onsets, counted "
            "from the start. Name it with --set column=NAME."
        )
    return matches[0]


def _is_audacity(table: Table) -> bool:
    """Audacity writes the start and the end with six decimals; a point label has them equal."""
    if any(table.headings) or len(table.headings) < 2:
        return False
    starts, ends = table.cells[:, 0], table.cells[:, 1]
    six_decimals = all(re.fullmatch(r"\d+[.,]\d{6}", cell) for cell in (starts[0], ends[0]))
    if six_decimals:
        return not any(_value(a) > _value(b) for a, b in zip(starts, ends, strict=True))
    return all(starts == ends) and not all(map(str.isdigit, starts))


def _times(table: Table, index: int, given: str | None, is_bids: bool) -> tuple[Array, str]:
    """In ms, with the name of the unit that the file has them in."""
    named = _words(f"{table.headings[index]} {table.units[index]}") & MS_PER_UNIT.keys()
    stated = {MS_PER_UNIT[word] for word in named} | ({1000.0} if _is_audacity(table) else set())
    if len(stated) > 1:
        raise InputError(f"column {table.name(index)} is said to be both in ms and in s.")
    texts, own = zip(*map(split_unit, table.cells[:, index]), strict=True)
    if given and (stated or (set(own) if all(own) else set())) - {MS_PER_UNIT[given]}:
        raise InputError(f"it gives its own unit, which time_unit={given} contradicts.")
    usual = max(stated, default=MS_PER_UNIT[given] if given else 1000.0 if is_bids else 0)
    scales, cells = np.where(own, own, usual), table.cells.copy()
    cells[:, index] = ["" if text.isalpha() else text for text in texts]
    bare = replace(table, cells=cells)
    # Nobody writes thousands of seconds here, so 1,200 s has a decimal comma.
    marks = set("".join(texts)) & {".", ","}
    if not table.decimal and scales.min() > 1 and len(marks) == 1:
        bare = replace(bare, decimal="comma" if "," in marks else "point")
    values = _unambiguous(bare, index)
    if np.isnan(values).any():
        row = np.isnan(values).argmax()
        line, cell = table.lines[row], table.cells[row, index]
        hint = " Check its decimal mark." if is_number(cell) else ""
        raise InputError(f"line {line} has {cell[:40]!r} where a time should be.{hint}")
    if not scales.all():
        raise InputError(
            "it does not say whether its times are in ms or s. Add --set time_unit=ms or "
            "--set time_unit=s, or a header such as time_ms."
        )
    unit = " and ".join("ms" if scale == 1 else "s" for scale in np.unique(scales))
    return np.round(values * scales, 6), unit


def _unambiguous(table: Table, index: int) -> Array:
    """After 375, the time 1,200 has a thousands mark, as it would otherwise come earlier."""
    if not table.decimal:
        readings = [replace(table, decimal=it).numbers([index])[:, 0] for it in ("point", "comma")]
        rising = [it for it in readings if np.isfinite(it).all() and (np.diff(it) >= 0).all()]
        if len(rising) == 1:
            return rising[0]
    return table.numbers([index])[:, 0]


def _require_order(table: Table, index: int, times: Array) -> None:
    cells, lines = table.cells[:, index], table.lines
    if (falls := np.diff(times) < 0).any():
        k = falls.argmax()
        raise InputError(
            f"its times must increase, but {cells[k + 1]} on line {lines[k + 1]} comes after "
            f"{cells[k]} on line {lines[k]}."
        )
    if times[0] < 0:
        raise InputError(f"line {lines[0]} has the negative time {cells[0]}.")


def _pitches(table: Table, onsets: int) -> tuple[int, tuple[int, ...] | None]:
    """The first column that holds only notes, by the names pitch, note and label in turn."""
    words = list(map(_words, table.headings))
    unfit = _OTHER_WORDS | {"hz", "velocity", "id", "index"}
    names = ("pitch", "pitches", "note", "notes", "label")
    columns = [
        k for name in names for k, own in enumerate(words) if name in own and not own & unfit
    ]
    if not any(table.headings):
        columns = [len(words) - 1]
    for k in (k for k in columns if k != onsets):
        cells = table.cells[:, k]
        pitches = tuple(pitch for pitch in map(pitch_of, cells) if pitch is not None)
        if len(pitches) < len(cells):
            continue
        if "pitch" in words[k] or not is_number(cells[0]):
            return k, pitches
        # Numbers are notes only in Audacity's third column or under a heading.
        if min(pitches) >= _LOWEST_KEY and (words[k] or (k == 2 and _is_audacity(table))):
            return k, pitches
    return onsets, None
