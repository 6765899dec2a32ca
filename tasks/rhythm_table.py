"""Onset times from a table or from Audacity's labels."""

import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from triloop.core.errors import InputError, require_known
from triloop.tasks.rhythm import Rhythm, pitch_of
from triloop.tasks.table_text import (
    SEPARATORS,
    Row,
    likeliest_separator,
    read_lines,
    readings_of,
    rows_of,
    rows_under,
    split,
)

_MS_PER_UNIT = dict.fromkeys(("ms", "msec", "msecs", "millisecond", "milliseconds"), 1.0)
_MS_PER_UNIT |= dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1000.0)
_ONSET_WORDS = {"onset", "onsets", "start", "target", "targets"}
_TIME_WORDS = {"t", "time", "times", "timestamp"}
# Columns that hold times, but not onsets.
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
_CELL = re.compile(r"([-+]?[.,]?\d[\d.,'’ ]*?(?:e[-+]?\d+)?) ?([a-z]*)")


@dataclass(frozen=True)
class _Column:
    rows: list[Row]
    index: int
    ms_per_unit: float | None
    pitch_index: int | None = None


def read_table(file: Path, unit: str | None = None, column: str | None = None) -> Rhythm:
    """`unit` is for a file that names none; `column` is for one with several columns of times."""
    lines = {
        number: line
        for number, line in read_lines(file, "Save it as CSV, or give a MIDI file.").items()
        # Audacity puts a label's frequency range on a line that starts with a backslash.
        if not line.startswith("\\")
    }
    found = _under_header(lines, column) or _without_header(lines)
    if not found.rows:
        raise InputError("it holds no times.")
    given = _MS_PER_UNIT[unit] if unit else None
    if given and found.ms_per_unit and given != found.ms_per_unit:
        raise InputError(f"it gives its own unit, which time_unit={unit} contradicts.")
    onsets = _times(found, found.ms_per_unit or given)
    if found.pitch_index is None:
        return Rhythm(onsets)
    pitches = [pitch_of(row.cell(found.pitch_index)) for row in found.rows]
    known = tuple(pitch for pitch in pitches if pitch is not None)
    return Rhythm(onsets, known if len(known) == len(onsets) else None)


def _words(heading: str) -> set[str]:
    return set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower()))


def _is_time(cell: str) -> bool:
    match = _CELL.fullmatch(cell.lower())
    return bool(match and (not match[2] or match[2] in _MS_PER_UNIT))


def _under_header(lines: dict[int, str], wanted: str | None) -> _Column | None:
    """The header is the last line that names a column of times.

    The last, because a title may speak of times too. The search ends where the numbers begin.
    """
    header = None
    for (number, line), (_, below) in pairwise(lines.items()):
        separator = _separator(line, below)
        headings = split(line, separator)
        if all(_is_time(cell) or not cell for cell in headings):
            break
        named = _words(line) & (_ONSET_WORDS | _TIME_WORDS | _OTHER_WORDS | _MS_PER_UNIT.keys())
        asked = wanted and wanted.lower() in line.lower()
        if (named or asked) and not any(map(_is_time, headings)):
            header = number, separator, headings
            if _is_time(split(below, separator)[0]):
                break
    if header is None:
        if wanted:
            raise InputError(f"column={wanted} is not in a header line with times under it.")
        return None
    number, separator, headings = header
    index = _onset_column(headings, wanted)
    rows = rows_under(lines, number, separator)
    units = [_MS_PER_UNIT[word] for word in _words(headings[index]) & _MS_PER_UNIT.keys()]
    notes = [k for k, name in enumerate(headings) if _words(name) & {"pitch", "note", "label"}]
    return _Column(rows, index, units[0] if units else None, notes[-1] if notes else None)


def _separator(header: str, below: str) -> str:
    """A comma is a separator only if the header has one: otherwise it is a decimal mark."""
    separator = likeliest_separator(header)
    if len(split(header, separator)) > 1:
        return separator
    names, cells = header.split(), below.split()
    has_a_unit_apart = any(_words(name) <= _MS_PER_UNIT.keys() for name in names)
    return " " if len(names) == len(cells) > 1 and not has_a_unit_apart else ";"


def _onset_column(headings: list[str], wanted: str | None) -> int:
    if wanted:
        names = [heading.lower() for heading in headings]
        require_known("column", wanted.lower(), names)
        return names.index(wanted.lower())
    words = [set() if _words(name) & _OTHER_WORDS else _words(name) for name in headings]
    for telling in (_ONSET_WORDS, _TIME_WORDS, _MS_PER_UNIT.keys()):
        if matches := [k for k, own in enumerate(words) if own & telling]:
            break
    if len(matches) != 1:
        names = [headings[k] for k in matches] or headings
        raise InputError(
            f"it is not clear which of {', '.join(map(repr, names))} holds the onsets, counted "
            "from the start. Name it with --set column=NAME."
        )
    return matches[0]


def _without_header(lines: dict[int, str]) -> _Column:
    data = dict(lines)
    for number, line in lines.items():
        if not _is_title(line):
            break
        del data[number]
    first = next(iter(data.values()), "")
    separator = next((mark for mark in SEPARATORS[:-1] if mark in first), "")
    separator = separator or ("," if first.count(",") > 1 or first.endswith(",") else "")
    separator = separator or (";" if _is_time(split(first or " ", ";")[0]) else " ")
    rows = rows_of(data, separator)
    numeric = [k for k, cell in enumerate(rows[0].cells) if _is_time(cell)] if rows else []
    if any(map(_is_label, rows)):
        return _Column(rows, 0, _MS_PER_UNIT["s"], 2)
    if len(numeric) > 1:
        raise InputError(
            f"line {rows[0].line} has several numbers and there is no header. Put each onset on "
            "a line of its own, under a header such as time_ms."
        )
    return _Column(rows, numeric[0] if numeric else 0, None)


def _is_title(line: str) -> bool:
    """It has words. A first value that is mistyped or missing must not be dropped as one."""
    cells = re.split(r"[\t;|]", line.strip())
    missing = re.fullmatch(r"[-+]?(nan|inf|infinity|null|none)|#\S+", cells[0], re.I)
    has_words = re.match(r"\W*(?:\d+\W+)*[^\W\d_]{3}", line)
    return bool(has_words) and not missing and not any(map(_is_time, cells))


def _is_label(row: Row) -> bool:
    """Audacity writes the start and the end with six decimals; a point label has them equal."""
    start, end = row.cell(0), row.cell(1)
    six_decimals = all(re.fullmatch(r"\d+[.,]\d{6}", cell) for cell in (start, end))
    return six_decimals or (start == end and _is_time(start) and not start.isdigit())


def _times(column: _Column, ms_per_unit: float | None) -> tuple[float, ...]:
    numbers, scales = [], []
    for row in column.rows:
        cell = row.cell(column.index)
        match = _CELL.fullmatch(cell.lower())
        if not match or not _is_time(cell) or readings_of([match[1]]) == []:
            raise InputError(f"line {row.line} has {cell!r} where a time should be.")
        numbers.append(match[1])
        scales.append(_MS_PER_UNIT.get(match[2], ms_per_unit or 0))
    if not all(scales):
        raise InputError(
            "it does not say whether its times are in ms or s. Add --set time_unit=ms or "
            "--set time_unit=s, or a header such as time_ms."
        )
    readings = [
        tuple(round(value * scale, 6) for value, scale in zip(values, scales, strict=True))
        for values in readings_of(numbers)
    ]
    if not readings:
        raise InputError("it mixes decimal points with decimal commas.")
    ordered = [times for times in readings if all(a < b for a, b in pairwise(times))]
    # Nobody writes thousands of seconds here, but 1,200 ms can be read in two ways.
    if len(set(ordered)) > 1 and min(scales) == 1 and (odd := [n for n in numbers if "," in n]):
        raise InputError(f"{odd[0]!r} may have a decimal comma or a thousands mark. Remove it.")
    times = min(ordered or readings, key=max)
    for (earlier, later), (one, other) in zip(pairwise(times), pairwise(column.rows), strict=True):
        if later <= earlier:
            raise InputError(
                f"its times must increase, but {other.cell(column.index)} on line {other.line} "
                f"comes after {one.cell(column.index)} on line {one.line}."
            )
    if times[0] < 0:
        raise InputError(f"line {column.rows[0].line} has the negative time {numbers[0]}.")
    return times
