"""The one reader of users' tables, from text or from a workbook."""

import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from triloop.core.errors import InputError
from triloop.core.state import Array
from triloop.tasks.files.cells import MISSING, TRUTHS, is_number, key, number
from triloop.tasks.files.layout import HeaderTest, Layout, find_layout
from triloop.tasks.files.settings import FileSettings, read_text

_MARKS = {"point": ".", "comma": ",", None: ".,"}


@dataclass(frozen=True)
class Table:
    """Cells as text, of which each reader takes the columns that it needs."""

    cells: Array
    lines: Array
    """Where each row is in the file, counted from 1."""
    headings: list[str]
    """All are empty in a table without a header."""
    units: list[str]
    """From a row under the header."""
    separator: str
    decimal: str | None
    notes: tuple[str, ...]

    def name(self, column: int) -> str:
        """For a message: the heading, or else the number."""
        return repr(self.headings[column][:60]) if self.headings[column] else str(column + 1)

    def names(self, columns: Iterable[int] | None = None) -> str:
        return listed(map(self.name, range(len(self.headings)) if columns is None else columns), 40)

    def column(self, wanted: str) -> int:
        """The column with this heading, or else with this number, counted from 1."""
        found = [k for k, name in enumerate(self.headings) if name == wanted]
        found = found or [k for k, name in enumerate(self.headings) if key(name) == key(wanted)]
        found = found or [k for k in range(len(self.headings)) if str(k + 1) == wanted]
        if len(found) == 1:
            return found[0]
        if not any(self.headings):
            raise InputError(
                f"it needs a header to have a column {wanted!r}. Without one, give the column's "
                f"number, from 1 to {len(self.headings)}."
            )
        raise InputError(
            f"it has {len(found) or 'no'} columns named {wanted!r}. It has {self.names()}."
        )

    def missing(self, columns: Sequence[int]) -> Array:
        cells = self.cells[:, columns]
        return np.asarray(pd.Series(cells.ravel(), dtype=object).isin(MISSING)).reshape(cells.shape)

    def without(self, rows: Array, reason: str) -> "Table":
        """Leave out the rows that are marked, and note it."""
        if rows.all():
            raise InputError(f"every row has {reason}.")
        notes = self.notes + left_out("row", self.lines[rows].tolist(), f"with {reason}")
        return replace(self, cells=self.cells[~rows], lines=self.lines[~rows], notes=notes)

    def numbers(self, columns: Sequence[int]) -> Array:
        """The values under the decimal mark that most cells fit, and NaN for any other text."""
        codes, texts = pd.factorize(self.cells[:, columns].ravel())
        marks = _MARKS[self.decimal]
        # A point alone groups digits only where commas are kept free to be decimal marks.
        has_commas = any("," in text and is_number(text) for text in texts)
        if not self.decimal and self.separator != ";" and not has_commas:
            marks = "."
        readings = [np.fromiter((_value(text, mark) for text in texts), float) for mark in marks]
        unread = [np.isnan(values)[codes].sum() for values in readings]
        differ = abs(readings[0] - readings[-1]) > 0
        if unread[0] == unread[-1] and differ.any():
            cell = int(differ[codes].argmax())
            raise InputError(
                f"{self.place(cell // len(columns), columns[cell % len(columns)])}, which may have "
                "a decimal comma or a thousands mark. Add --set decimal=point or decimal=comma."
            )
        return np.asarray(readings[np.argmin(unread)][codes]).reshape(-1, len(columns))

    def require_numbers(self, wrong: Array, columns: Sequence[int], remedy: str = "") -> None:
        """Refuse the first cell of these columns that is marked as wrong."""
        if wrong.any():
            row, k = divmod(int(wrong.argmax()), len(columns))
            place, text = self.place(row, columns[k]), self.cells[row, columns[k]]
            if any(np.isfinite(number(text, mark)) for mark in ".,"):
                raise InputError(f"{place}, but the table's decimal mark is the other one.")
            raise InputError(f"{place}, where a number should be.{remedy}")

    def place(self, row: int, column: int) -> str:
        text = self.cells[row, column]
        held = f"has {text[:40]!r}" if text else "is empty"
        return f"row {self.lines[row]}, column {self.name(column)} {held}"


def read_table(file: Path, settings: FileSettings, is_header: HeaderTest) -> Table:
    """Read a table, with or without a header.

    Parameters
    ----------
    file
        Text or a workbook.
    settings
        Its encoding, sheet and decimal mark.
    is_header
        Whether a row names a column that the caller looks for. It tells a header from a title.
    """
    return parse_table(*read_text(file, settings), settings, is_header)


def parse_table(text: str, sheet: str | None, settings: FileSettings, test: HeaderTest) -> Table:
    """As `read_table`, from what `read_text` returned."""
    lines, separator = text.rstrip().split("\n"), "\t" if sheet else None
    if stated := re.match(r'"?sep=([\t -/:-@|])', lines[0], re.I):
        lines[0], separator = "", separator or stated[1]
    layout = find_layout(lines, test, separator)
    header, units = layout.header, layout.units
    cells, numbers = _cells(lines, layout)
    headings = list(header.cells) if header else []
    notes: tuple[str, ...] = (f"The sheet is {sheet!r}.",) if sheet else ()
    if header and _has_row_names(cells, layout, lines[header.line - 1], is_sheet=bool(sheet)):
        headings = ["", *headings][: layout.width]
        notes += ("The header is one cell short, so the first column is taken for row names.",)
    elif header and (extra := (cells[:, len(headings) :] != "").any(axis=1)).any():
        n = numbers[extra.argmax()]
        raise InputError(f"line {n} has more cells than the header: {lines[n - 1][:200]!r}.")
    # A separator at the start or the end of every line makes no column.
    headings += [""] * (layout.width - len(headings))
    kept = np.flatnonzero((cells != "").any(axis=0) | (np.array(headings, object) != ""))
    unit_cells = (units.cells if units else []) + [""] * layout.width

    top = header.line if header else layout.start
    remarks = (n for n, line in enumerate(lines, 1) if n < top or (n > top and line[:2] == "# "))
    remarks = (n for n in remarks if re.search(r"\w", lines[n - 1]))
    notes += left_out("line", list(remarks), "of titles or comments, by number")
    notes += (f"Line {units.line} is taken for units.",) if units else ()
    names, units_of = ([row[k] for k in kept] for row in (headings, unit_cells))
    return Table(
        cells[:, kept], numbers, names, units_of, layout.separator, settings.decimal, notes
    )


def _cells(lines: list[str], layout: Layout) -> tuple[Array, Array]:
    """The rows of data, and the line on which each starts."""
    # Audacity puts a label's frequency range on a line that starts with a backslash.
    numbers = [
        n
        for n, line in enumerate(lines[layout.start - 1 :], layout.start)
        if not line.startswith(("# ", "\\")) and re.search(r'[\w"]', line)
    ]
    body = "\n".join(lines[n - 1].lstrip(" ").rstrip(f" {layout.separator}") for n in numbers)
    if len(numbers) * layout.width > 10 * len(body) + 10**6:
        raise InputError(f"it has {layout.width:,} columns, which most of its rows lack.")
    try:
        frame = pd.read_csv(
            io.StringIO(body),
            sep=layout.separator,
            names=range(layout.width),
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
        )
    except pd.errors.ParserError as error:
        if wide := re.search(r"fields in line (\d+)", str(error)):
            n = numbers[int(wide[1]) - 1]
            raise InputError(f"line {n} has more cells than the rows above it.") from error
        odd = next((n for n in reversed(numbers) if lines[n - 1].count('"') % 2), numbers[-1])
        raise InputError(f"line {odd} has a quotation mark that is not closed.") from error
    codes, texts = pd.factorize(frame.to_numpy().ravel())
    codes = codes.reshape(frame.shape)
    breaks = np.array([text.count("\n") for text in texts], int)[codes].sum(axis=1)
    starts = np.array(numbers, int)[np.arange(len(codes)) + breaks.cumsum() - breaks]
    for row in np.flatnonzero(breaks):
        # A remark may have several lines, but not ones that look like rows of the table.
        own = [part for text in texts[codes[row]] for part in text.split("\n")[1:]]
        if any(part.count(layout.separator) >= layout.width - 1 for part in own):
            raise InputError(f"line {starts[row]} has a quotation mark that is not closed.")
    tidy = [unicodedata.normalize("NFC", " ".join(text.split())) for text in texts]
    cells = np.array(tidy, object)[codes]
    kept = (cells != "").any(axis=1)
    if layout.header:
        # Files that were joined repeat the header.
        names = np.array(layout.header.cells, object)
        kept &= (cells[:, : len(names)] != names).any(axis=1) | layout.header.has_values
    if not kept.any():
        raise InputError("it has no rows of data.")
    return cells[kept], starts[kept]


def _has_row_names(cells: Array, layout: Layout, header: str, is_sheet: bool) -> bool:
    """R's write.table starts each row with a name that has no heading."""
    assert layout.header
    width = header.rstrip("\t").count("\t") + 1 if is_sheet else len(layout.header.cells)
    if (cells[:, width + 1 :] != "").any() or not (cells[:, width:] != "").any():
        return False
    if is_sheet:
        return counts_up(cells[:, 0]) and all(layout.header.cells[:width]) and all(cells[:, width])
    # Between commas, an extra cell may as well come from a decimal comma.
    looks_so = counts_up(cells[:, 0]) or not is_number(cells[0, 0])
    is_plausible = header.startswith('"') or (looks_so and layout.separator != ",")
    return is_plausible and all(cells[:, width])


def _value(text: str, decimal: str) -> float:
    return TRUTHS.get(text.lower(), np.nan) if text[:1].isalpha() else number(text, decimal)


def counts_up(cells: Array) -> bool:
    """Whether a column numbers its rows, from 0 or from 1."""
    first = cells[0]
    return first in ("0", "1") and all(cell == str(k) for k, cell in enumerate(cells, int(first)))


def listed(items: Iterable[object], most: int = 10, between: str = ", ") -> str:
    names = list(map(str, items))
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return between.join(names[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def left_out(noun: str, items: Sequence[object], reason: str) -> tuple[str, ...]:
    """A note such as "Left out 2 rows with a missing value: 4, 9.", or none."""
    if not items:
        return ()
    return (f"Left out {counted(len(items), noun)} {reason}: {listed(items)}.",)
