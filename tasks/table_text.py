"""Tables as people save them: lines, cells, and numbers with either decimal mark."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from triloop.core.errors import InputError

SEPARATORS = "\t;|,"
THOUSANDS = {".": ",'’ ", ",": ".'’ "}
"""The marks that may group digits, by the decimal mark."""
_NUMBER = {
    decimal: re.compile(
        rf"[-+]?(?=[{decimal}]?\d)(?:\d*|[1-9]\d{{0,2}}(?:[{marks}]\d{{3}})+)"
        rf"(?:[{decimal}]\d*)?(?:e[-+]?\d+)?"
    )
    for decimal, marks in THOUSANDS.items()
}


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_lines(file: Path, remedy: str = "Save it as CSV.") -> dict[int, str]:
    """The lines that hold a letter or a digit, by their number."""
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"it is not plain UTF-8 text. {remedy}")
    return {n: line for n, line in enumerate(text.splitlines(), 1) if re.search(r"\w", line)}


def split(line: str, separator: str) -> list[str]:
    cells = line.split() if separator == " " else next(csv.reader([line], delimiter=separator))
    return [" ".join(cell.split()).strip('"') for cell in cells]


def likeliest_separator(line: str) -> str:
    return max(SEPARATORS, key=lambda mark: len(split(line, mark)))


def rows_of(lines: dict[int, str], separator: str) -> list[Row]:
    return [Row(n, split(line, separator)) for n, line in lines.items() if line[:2] != "# "]


def rows_under(lines: dict[int, str], header: int, separator: str) -> list[Row]:
    """Those below the line `header`, none of which may be wider than it."""
    width = len(split(lines[header], separator))
    rows = rows_of({n: text for n, text in lines.items() if n > header}, separator)
    for row in rows:
        if any(row.cells[width:]):
            raise InputError(
                f"line {row.line} has more cells than the header: {lines[row.line][:200]!r}."
            )
    return rows


def number(text: str, decimal: str) -> float | None:
    """The value of lower-case text, if it is a number with this decimal mark."""
    if not _NUMBER[decimal].fullmatch(text):
        return None
    return float(re.sub(f"[{THOUSANDS[decimal]}]", "", text).replace(",", "."))


def readings_of(texts: Sequence[str]) -> list[list[float]]:
    """The values with a decimal point and with a decimal comma, where all can be read so."""
    readings = ([number(text, decimal) for text in texts] for decimal in THOUSANDS)
    return [[v for v in values if v is not None] for values in readings if None not in values]
