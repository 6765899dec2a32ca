"""The arrays, parameters and tables that generated code is handed as it runs."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from brian2.core.variables import ArrayVariable
from numpy.typing import DTypeLike

from triloop.core.errors import InputError
from triloop.engine.model import Model
from triloop.engine.native.ir import (
    Call,
    Element,
    Expression,
    Local,
    UserFunction,
)

LARGEST_EXACT = 2**53


def parameter_key(group: str, name: str) -> str:
    return f"{group}.{name} (parameter)"


def parameter_array(key: str, value: Any) -> Any:
    if isinstance(value, int | np.integer) and LARGEST_EXACT < abs(int(value)) < 2**63:
        return np.array([value], np.int64)
    if math.isnan(number := float(value)):
        raise InputError(f"{key} is NaN.")
    return np.array([number])


@dataclass
class Symbols:
    """The run-time inputs that a model's code has named so far."""

    model: Model
    fixed: dict[str, Any] = field(default_factory=dict)
    dtypes: dict[str, np.dtype] = field(default_factory=dict)
    functions: dict[str, UserFunction] = field(default_factory=dict)
    arrays: set[str] = field(default_factory=set)
    """Those that hold state."""
    problems: list[str] = field(default_factory=list)
    _keys: dict[Any, str] = field(default_factory=dict)

    def key(self, variable: ArrayVariable) -> str:
        if variable not in self._keys:
            key = f"{variable.owner.name}.{variable.name}"
            # Each pathway of one Synapses object has a variable called delay.
            while key in self.dtypes:
                key += "'"
            self._keys[variable], self.dtypes[key] = key, np.dtype(variable.dtype)
            if self.model.holds(key, variable):
                self.arrays.add(key)
            else:
                self.fixed[key] = variable.get_value()
        return self._keys[variable]

    def parameter(self, key: str, value: Any) -> Element:
        self.fixed[key] = parameter_array(key, value)
        self.dtypes[key] = self.fixed[key].dtype
        return Element(key, "shared")

    def table(self, key: str, values: Any) -> Element:
        self.fixed[key] = np.ascontiguousarray(values).ravel()
        self.dtypes[key] = self.fixed[key].dtype
        return Element(key, "whole")

    def log(self, monitor: str, name: str, dtype: DTypeLike) -> Element:
        self.dtypes[f"{monitor} log of {name}"] = np.dtype(dtype)
        return Element(f"{monitor} log of {name}", "logged")

    def period(self, clock: Any) -> str | None:
        if self.model.period(clock) == 1:
            return None
        return self.parameter(f"{clock.name} period", self.model.period(clock)).array

    def time(self, clock: Any, name: str) -> Expression:
        """Between its ticks, a slower clock shows the next one, as in Brian2."""
        if not (period := self.period(clock)):
            return self.parameter("dt", self.model.dt) if name == "dt" else Local(name)
        dt = self.parameter(f"{clock.name} dt", clock.dt_)
        tick = Call("ceil", (Call("/", (Local("timestep"), Element(period, "shared"))),))
        values: dict[str, Expression] = {"dt": dt, "timestep": tick, "t": Call("*", (tick, dt))}
        return values[name]
