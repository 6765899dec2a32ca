"""The values that a sweep varies, and the run that each combination of them stands for."""

import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from triloop.core.errors import InputError, require_known
from triloop.core.units import as_list
from triloop.running.order import Order, require_whole_numbers
from triloop.running.request import control_of
from triloop.tasks.files.settings import is_a_file

MOST_POINTS = 10**6
OPTIONS = ("seed", "preset", "control", "lesion")
"""Beside the parameters. For the last two, "none" is a value."""

Point = dict[str, Any]


@dataclass(frozen=True)
class Grid:
    axes: dict[str, list[Any]]
    """Values as JSON holds them: numbers, and quantities and file names as text."""

    @classmethod
    def of(cls, order: Order, vary: Mapping[str, Any]) -> "Grid":
        """Each value is checked here, so that a mistake does not wait for its turn."""
        if not isinstance(vary, Mapping):
            raise InputError(f"vary is a dict of names and their values, got {vary!r:.80}.")
        if not vary:
            raise InputError("A sweep needs something to vary, as in --vary KEY=A,B,C.")
        listed = {key: _values(values) for key, values in vary.items()}
        if (count := math.prod(map(len, listed.values()))) > MOST_POINTS:
            raise InputError(f"{count:,} points are too many: the limit is {MOST_POINTS:,}.")
        axes, firsts = {}, {k: v[0] for k, v in listed.items() if v and k not in OPTIONS}
        for key, values in listed.items():
            require_known("parameter", key, [*order.protocol.parameters.model_fields, *OPTIONS])
            if key in order.overrides:
                raise InputError(f"{key} is both set and varied.")
            axes[key] = [_checked(order, key, value, firsts) for value in values]
            if len(set(map(json.dumps, axes[key]))) < max(len(values), 1):
                raise InputError(f"{key} needs at least one value, and each only once.")
        for name in axes.get("control", [order.control or "none"]):
            for key in control_of(order.protocol, None if name == "none" else name).set:
                if key in axes:
                    raise InputError(f"The control {name} sets {key}, so it cannot be varied too.")
        return cls(axes)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes.values()))

    def __len__(self) -> int:
        return math.prod(self.shape)

    def __iter__(self) -> Iterator[Point]:
        return (dict(zip(self.axes, it, strict=True)) for it in product(*self.axes.values()))

    def coordinate(self, key: str) -> tuple[Any, dict[str, str]]:
        """Numbers with their unit where all values allow it, and otherwise text."""
        values = self.axes[key]
        if all(type(value) in (int, float) for value in values):
            return np.array(values), {}
        matches = [re.fullmatch(r"([-+.\de]*\d)([/a-zA-Z]+)", str(value)) for value in values]
        found = [match for match in matches if match]
        if len(found) == len(values) and len({match[2] for match in found}) == 1:
            return np.array([float(match[1]) for match in found]), {"units": found[0][2]}
        return np.array(list(map(as_text, values))), {}


def as_text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(as_text, value))}]"
    return "auto" if value is None else str(value).lower() if type(value) is bool else str(value)


def order_at(order: Order, point: Point) -> Order:
    parameters = {key: value for key, value in point.items() if key not in OPTIONS}
    options = {key: point[key] for key in OPTIONS[:3] if key in point}
    if options.get("control") == "none":
        options["control"] = None
    if point.get("lesion", "none") != "none":
        lesions = (*order.interventions.lesions, point["lesion"])
        options["interventions"] = replace(order.interventions, lesions=lesions)
    return replace(order, overrides={**order.overrides, **parameters}, **options)


def travels(value: Any) -> bool:
    """Whether a value is a file to send to the workers. A bare word may be a name by chance."""
    return is_a_file(value) and (isinstance(value, os.PathLike) or bool(re.search("[./]", value)))


def _values(given: Any) -> list[Any]:
    if not isinstance(given, str):
        return as_list(given)
    values, depth = [""], 0
    for mark in given:
        depth += (mark == "[") - (mark == "]")
        if mark == "," and not depth:
            values.append("")
        else:
            values[-1] += mark
    return [value.strip() for value in values if value.strip()]


def _checked(order: Order, key: str, value: Any, firsts: Point) -> Any:
    if key == "seed":
        seed = int(value) if isinstance(value, str) and value.isdecimal() else value
        require_whole_numbers(seed=seed)
        return int(seed)
    if key in OPTIONS:
        text = "none" if value is None else str(value)
        try:
            order_at(order, {key: text}).request()
        except InputError:
            # The parameters that are set may make sense only beside those that are varied.
            order_at(order, {key: text, **firsts}).request()
        return text
    parameters = order.protocol.parameters
    read = parameters(**parameters.read_files({**order.overrides, key: value}))
    return os.fspath(value) if travels(value) else read.as_json()[key]
