"""What all readers of users' files do first."""

import csv
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from triloop.core.errors import InputError


def is_a_file(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) and os.path.isfile(value)  # noqa: PTH113 - Path's raises on long text


def names_a_file(value: Any) -> bool:
    """Whether a parameter's value is meant as a file, even one that is not there."""
    has_suffix = isinstance(value, str) and re.search(r"\.[a-z]\w{2,}$", value, re.I)
    return bool(has_suffix) or isinstance(value, os.PathLike)


@contextmanager
def reading(what: str, file: Path, most_megabytes: int) -> Iterator[None]:
    """Refuses a file that is too large, and names the file in any complaint about it."""
    try:
        if file.stat().st_size > most_megabytes * 10**6:
            raise InputError(f"it is over the limit of {most_megabytes} MB.")
        yield
    except OSError as error:
        raise InputError(f"Cannot read {what} from {file}: {error.strerror}.") from error
    except (InputError, csv.Error) as error:
        raise InputError(f"Cannot read {what} from {file}: {error}") from error
