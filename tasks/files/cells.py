"""What a cell's text stands for: a number, a time with its unit, a truth, or nothing."""

import re
import unicodedata
from math import nan

MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL", "?"})
"""As spreadsheets, R, BIDS and pandas write it. Case counts, since Na is a name."""
TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
MS_PER_UNIT = dict.fromkeys(("ms", "msec", "msecs", "millisecond", "milliseconds"), 1.0)
MS_PER_UNIT |= dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1000.0)
LARGEST_VALUE = 1e100

_THOUSANDS = {".": ",'’ ", ",": ".'’ "}
"""The marks that may group digits, by the decimal mark."""
_NUMBER = {
    decimal: re.compile(
        rf"[-+−]?(?=[{decimal}]?\d)(?:\d*|[1-9]\d{{0,2}}(?:[{marks}]\d{{3}})+)"
        rf"(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for decimal, marks in _THOUSANDS.items()
}
_AS_PYTHON = {mark: str.maketrans(f"{mark}−", ".-", own) for mark, own in _THOUSANDS.items()}
_UNIT = re.compile(rf"(?<=\d) ?({'|'.join(MS_PER_UNIT)})$", re.I)


def key(text: str) -> str:
    """What names share that differ only in letter case or in the form of their characters."""
    return unicodedata.normalize("NFKC", text).casefold()


def number(text: str, decimal: str) -> float:
    """The value with this decimal mark, or NaN."""
    if not _NUMBER[decimal].fullmatch(text):
        return nan
    value = float(text.translate(_AS_PYTHON[decimal]))
    return value if abs(value) <= LARGEST_VALUE else nan


def split_unit(text: str) -> tuple[str, float]:
    """A time such as "180 ms" without its unit, and the unit in ms, which is 0 if it has none."""
    match = _UNIT.search(text)
    return (text[: match.start()], MS_PER_UNIT[key(match[1])]) if match else (text, 0)


def is_number(text: str) -> bool:
    """With either decimal mark, and with or without a unit of time."""
    # A wide table's line is one long cell under the wrong separator.
    return len(text) < 100 and any(it.fullmatch(split_unit(text)[0]) for it in _NUMBER.values())


def is_value(text: str) -> bool:
    """Whether it belongs in a row of data, and not in a title or a header."""
    return bool(text) and (is_number(text) or text in MISSING or text.lower() in ("true", "false"))
