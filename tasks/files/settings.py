"""What all readers of users' files do first: find the file, and turn it into text."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import BeforeValidator

from triloop.core.errors import InputError
from triloop.core.parameters import Parameters, parameter

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
FILE_SETTINGS = ("encoding", "sheet", "decimal")

Text = Annotated[str, BeforeValidator(str)]
"""A name, which Python and TOML may give as a number."""


class FileSettings(Parameters):
    """How a user's file is read, where the file leaves that open."""

    encoding: Text | None = parameter(
        None, "encoding of a text file, such as cp1252; auto is UTF-8"
    )
    sheet: Text | None = parameter(None, "name or number of the sheet to read from a workbook")
    decimal: Literal["point", "comma"] | None = parameter(None, "decimal mark of a table")

    @staticmethod
    def among(values: Mapping[str, Any]) -> "FileSettings":
        """Pick the file settings out of the values of any parameters."""
        return FileSettings(**{name: values.get(name) for name in FILE_SETTINGS})

    def require_unset(self, reason: str, *names: str) -> None:
        """Refuse those of the named settings that were given, as they would have no effect."""
        for name in names:
            if getattr(self, name):
                raise InputError(f"The setting {name} has no effect {reason}.")


def is_a_file(value: object) -> bool:
    return isinstance(value, str | os.PathLike) and os.path.isfile(value)  # noqa: PTH113 - Path's raises on long text


def names_a_file(value: object) -> bool:
    """Whether a parameter's value is meant as a file, even one that is not there."""
    has_suffix = isinstance(value, str) and re.search(r"\.[a-z]\w{2,}$", value, re.I)
    return bool(has_suffix) or isinstance(value, os.PathLike)


@contextmanager
def reading(what: str, file: Path, most_megabytes: int) -> Iterator[None]:
    """Refuse a file that is too large, and name the file in any complaint about it."""
    try:
        if file.stat().st_size > most_megabytes * 10**6:
            raise InputError(f"it is over the limit of {most_megabytes} MB.")
        yield
    except OSError as error:
        raise InputError(f"Cannot read {what} from {file}: {error.strerror}.") from error
    except InputError as error:
        raise InputError(f"Cannot read {what} from {file}: {error}") from error


def read_text(file: Path, settings: FileSettings) -> tuple[str, str | None]:
    """Return a file's text and, for a workbook, the sheet's name. Tabs separate a sheet's cells."""
    if file.suffix.lower() in WORKBOOKS:
        settings.require_unset("on a workbook", "encoding")
        return _read_sheet(file, settings.sheet)
    settings.require_unset("on a text file", "sheet")
    encoding = settings.encoding or "UTF-8"
    refusal = InputError(
        f"it is not {encoding} text. Name its encoding, such as --set encoding=cp1252 for Excel's "
        "CSV on Windows, or encoding=utf-16 for its Unicode text."
    )
    try:
        text = file.read_text(encoding=encoding)
    except LookupError:
        raise InputError(f"encoding={encoding} is unknown. Try cp1252 or utf-16.") from None
    except UnicodeError:
        raise refusal from None
    if "\0" in text:
        raise refusal
    return text.removeprefix("\ufeff"), None


def _read_sheet(file: Path, wanted: str | None) -> tuple[str, str]:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            file, None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except (CalamineError, ValueError) as error:
        raise InputError(f"it is not a workbook that can be opened ({error}).") from error
    filled = {k: name for k, name in enumerate(sheets, 1) if not sheets[name].empty}
    if not filled:
        raise InputError("it is empty.")
    found = [name for name in filled.values() if not wanted or name.lower() == wanted.lower()]
    found = found or [name for k, name in filled.items() if str(k) == wanted]
    if len(found) != 1:
        listing = ", ".join(f"{k}: {name!r}" for k, name in filled.items())
        raise InputError(f"choose a sheet with --set sheet=NAME. Those with data are {listing}.")
    cells = sheets[found[0]].map(_as_text)
    return cells.to_csv(None, sep="\t", header=False, index=False), found[0]


def _as_text(value: object) -> str:
    # A fourth decimal keeps the number 1.234 from being read as a thousand and more.
    text = str(value)
    return f"{text}0" if isinstance(value, float) and text[-4:-3] == "." else text
