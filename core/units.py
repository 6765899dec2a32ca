"""Parameter types that carry a unit, from Python quantities or from text such as "350ms"."""

import math
import numbers
import re
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import numpy as np
from brian2 import Hz, Quantity, get_unit, have_same_dimensions, ms, second, us
from pydantic import AfterValidator, BeforeValidator, PlainSerializer, PlainValidator

from triloop.core.errors import InputError
from triloop.core.limits import require_memory
from triloop.core.state import Array

MS = {"units": "ms"}
"""The attributes of a result's variable that is a time."""
HZ = {"units": "Hz"}
"""The attributes of a result's variable that is a rate."""
PERCENT = {"units": "%"}
"""The attributes of a result's variable that is a percentage."""
DEGREES = {"units": "degree"}
"""The attributes of a result's variable that is an angle."""
_BYTES_OF_A_TRIAL = 200
_NUMBER_AND_UNIT = re.compile(
    r"([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf))\s*\*?\s*(.*)", re.I
)


@dataclass(frozen=True)
class Dimension:
    """A kind of quantity and its spellings. Values are written back in the first of them."""

    noun: str
    units: dict[str, Quantity]
    signed: bool = False
    largest: float = math.inf

    @property
    def symbol(self) -> str:
        return next(iter(self.units))

    def number(self, value: Quantity) -> float:
        # Twelve digits drop the noise of unit conversion, so that text round-trips exactly.
        return float(f"{float(value / self.units[self.symbol]):.12g}")

    def format(self, value: Quantity) -> str:
        return f"{self.number(value):.12g}{self.symbol}"

    def parse(self, value: Any) -> Quantity:
        given = value
        if isinstance(value, str):
            match = _NUMBER_AND_UNIT.fullmatch(value.strip())
            if not match:
                raise ValueError(f"must be {self.noun} such as 5{self.symbol}, got {given!r}")
            value = float(match[1]) * self.units.get(match[2], 1)
            if match[2] and match[2] not in self.units:
                units = ", ".join(self.units)
                raise ValueError(f"must be {self.noun} with a unit out of {units}, got {given!r}")
        if isinstance(value, numbers.Real):
            raise ValueError(f"needs a unit, as in {float(value):g}{self.symbol}; got {given!r}")
        unit = self.units[self.symbol]
        if not isinstance(value, Quantity) or value.shape or not have_same_dimensions(value, unit):
            raise ValueError(f"must be {self.noun} such as 5{self.symbol}, got {given!r}")
        if not math.isfinite(self.number(value)):
            raise ValueError(f"must be finite, not NaN or infinite; got {given!r}")
        if self.number(value) > self.largest:
            raise ValueError(f"must be at most {self.largest:g}{self.symbol}, got {given!r}")
        if value < 0 and not self.signed:
            raise ValueError(f"must not be negative, got {self.format(value)}")
        return self.number(value) * unit

    def parse_list(self, values: Any) -> Quantity:
        items = [self.parse(item) for item in as_list(values)]
        if not items:
            raise ValueError("needs at least one value")
        array = Quantity(items)
        array.flags.writeable = False
        return array

    def format_list(self, values: Quantity) -> list[str]:
        return [self.format(value) for value in values]


_TIME_UNITS = {"ms": ms, "s": second, "us": us, "second": second, "min": 60 * second}
# A longer time would overflow when it is multiplied, or counted in steps.
TIME = Dimension("a time", _TIME_UNITS, largest=1e100)
RATE = Dimension("a rate", {"/ms": 1 / ms, "/s": Hz, "Hz": Hz})
FREQUENCY = Dimension("a frequency", {"Hz": Hz, "/s": Hz, "/ms": 1 / ms})


def in_ms(time: Quantity) -> float:
    """A time as a plain number, without the noise of converting its unit.

    Parameters
    ----------
    time : Quantity
    """
    return TIME.number(time)


def as_text(value: Quantity) -> str:
    """A time or a frequency as a user would write it, such as "350ms", for a message.

    Parameters
    ----------
    value : Quantity
    """
    return (TIME if have_same_dimensions(value, second) else FREQUENCY).format(value)


def in_recorded_unit(values: Array, si_unit: str, unit: Any = None) -> tuple[Array, dict[str, str]]:
    """Values in `unit`, and their attributes. By default, times are in ms and the rest stay."""
    if unit is None:
        name = {"second": "ms", "hertz": "Hz"}.get(si_unit, si_unit)
        return 1000 * values if name == "ms" else values, {} if name == "1" else {"units": name}
    if not isinstance(unit, Quantity) or repr(get_unit(unit.dim)) != si_unit:
        raise InputError(f"A variable in {si_unit} cannot be recorded in {unit!r:.80}.")
    return values / float(unit), {"units": str(unit)}


def as_list(values: Any) -> list[Any]:
    """The items of a sequence, or of text with commas. A single value is a list of one."""
    if isinstance(values, str):
        text = values.strip().removeprefix("[").removesuffix("]")
        return [item.strip() for item in text.split(",") if item.strip()]
    return list(values) if _is_list(values) else [values]


def _is_list(value: Any) -> bool:
    return bool(value.shape) if isinstance(value, np.ndarray) else np.iterable(value)


def _positive(value: Quantity) -> Quantity:
    if np.any(value <= 0):
        raise ValueError("must be above zero, got 0")
    return value


def _increasing(times: Quantity) -> Quantity:
    if (backwards := np.diff(times) <= 0).any():
        k = backwards.argmax()
        earlier, later = TIME.format_list(times[k : k + 2])
        raise ValueError(f"must be in increasing order, but {later} comes after {earlier}")
    return times


def as_lists(value: Any) -> list[Any]:
    """One list, or several: nested in Python, and each in brackets in text."""
    if isinstance(value, str):
        return re.split(r"\]\s*,\s*\[", value.strip().strip("[]"))
    items = as_list(value)
    nested = items and all(not isinstance(item, str) and _is_list(item) for item in items)
    return items if nested else [items]


def _format_sequences(sequences: tuple[Quantity, ...]) -> list[Any]:
    lists = [TIME.format_list(times) for times in sequences]
    return lists if len(lists) > 1 else lists[0]


def _with_room_for_trials(count: int) -> int:
    """An experiment may list its trials before a run can work out what they need."""
    require_memory(_BYTES_OF_A_TRIAL * count, f"{count:,} trials")
    return count


def _without_unit(value: Any) -> Any:
    if isinstance(value, Quantity) and not value.is_dimensionless:
        raise ValueError(f"is a plain number and takes no unit, got {value!r}")
    return value


Time = Annotated[Quantity, PlainValidator(TIME.parse), PlainSerializer(TIME.format)]
"""The type of a parameter that is a time of any sign, such as 200ms."""
Duration = Annotated[Time, AfterValidator(_positive)]
"""The type of a parameter that is a time above zero."""
Times = Annotated[Quantity, PlainValidator(TIME.parse_list), PlainSerializer(TIME.format_list)]
"""The type of a parameter that is a list of times."""
Onsets = Annotated[Times, AfterValidator(_positive), AfterValidator(_increasing)]
"""The type of a parameter that is a list of increasing times above zero."""
Sequences = Annotated[
    tuple[Onsets, ...], BeforeValidator(as_lists), PlainSerializer(_format_sequences)
]
Frequencies = Annotated[
    Quantity, PlainValidator(FREQUENCY.parse_list), PlainSerializer(FREQUENCY.format_list)
]
"""The type of a parameter that is a list of rates."""
Rate = Annotated[Quantity, PlainValidator(RATE.parse), PlainSerializer(RATE.format)]
Frequency = Annotated[Quantity, PlainValidator(FREQUENCY.parse), PlainSerializer(FREQUENCY.format)]
"""The type of a parameter that is a rate, such as 5Hz."""
PositiveFrequency = Annotated[Frequency, AfterValidator(_positive)]
Number = Annotated[float, BeforeValidator(_without_unit)]
"""The type of a parameter that is a number without a unit."""
TrialCount = Annotated[int, AfterValidator(_with_room_for_trials)]
"""The type of a parameter that is a number of trials, which must fit into memory."""
_Item = TypeVar("_Item")
Several = Annotated[tuple[_Item, ...], BeforeValidator(as_list)]
"""The type of a parameter that is a list, as in `Several[int]`."""
Numbers = Several[Number]
"""The type of a parameter that is a list of numbers without a unit."""
Rows = Annotated[tuple[Numbers, ...], BeforeValidator(as_lists)]
"""The type of a parameter that is a list of lists of numbers."""


def kind_of(name: str, default: Any) -> Any:
    """The type of a parameter that a user declares by its default."""
    if isinstance(default, bool | str):
        return type(default)
    if isinstance(default, numbers.Real):
        return Number
    if not isinstance(default, Quantity) or default.shape:
        raise InputError(f"The default of {name} must be a number, a quantity, a truth or a text.")
    if have_same_dimensions(default, second):
        return Time
    if have_same_dimensions(default, Hz):
        return Frequency
    units = {str(unit): unit for unit in (default.get_best_unit(), get_unit(default.dim))}
    kind = Dimension("a quantity", units, signed=True)
    return Annotated[Quantity, PlainValidator(kind.parse), PlainSerializer(kind.format)]
