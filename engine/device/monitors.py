"""Moving what the compiled program has logged into Brian2's monitors."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from triloop.core.limits import require_memory
from triloop.core.packing import Packed
from triloop.core.state import Array
from triloop.engine.native.ir import Operation

Columns = Callable[[int], dict[str, Array]]
"""From a number of logged rows to what they add to each of a monitor's variables."""
_MOST_RESERVED = 2**28
"""Bytes, where Python may end the run long before its time."""


def reserve(monitors: Sequence[Any], may_stop: bool) -> None:
    """Room for all that state monitors will record in this run, or they are copied as they grow."""
    wanted = [
        (variable, int(it.clock._i_end - it.clock.timestep[:]), len(it.record))
        for it in monitors
        for variable in it.recorded_variables.values()
    ]
    needed = sum(rows * width * np.dtype(it.dtype).itemsize for it, rows, width in wanted)
    if not may_stop:
        require_memory(needed, f"the record of {', '.join(it.name for it in monitors)}")
    for variable, rows, width in wanted if needed < _MOST_RESERVED or not may_stop else ():
        # Brian2 keeps the room when an array shrinks. Growing by itself, it at most doubles.
        if rows > (filled := len(variable.get_value())):
            variable.resize((filled + rows, width))
            variable.resize((filled, width))


class Log:
    """One monitor's buffers. With Python in the loop, they are emptied at every step."""

    def __init__(self, monitor: Any, operation: Operation, scratch: Packed) -> None:
        self._monitor, self._filled = monitor, scratch[f"{monitor.name} log"]
        self._count = monitor.variables["N"].get_value()
        prefix = f"{monitor.name} log of "
        logged = {it.array.removeprefix(prefix): scratch[it.array] for it in operation.logs}
        self._columns = _COLUMNS[operation.loop](monitor, logged)

    def empty(self) -> None:
        if rows := int(self._filled[0]):
            self._filled[0], old = 0, int(self._count[0])
            self._monitor.resize(old + rows)
            self._count[0] = old + rows
            for name, values in self._columns(rows).items():
                self._monitor.variables[name].get_value()[old:] = values


def _states(monitor: Any, logged: Mapping[str, Array]) -> Columns:
    shape = logged["the time"].size, len(monitor.record)
    tables = {it: logged[it].reshape(shape) for it in monitor.recorded_variables}
    tables["t"] = logged["the time"]
    return lambda rows: {name: table[:rows] for name, table in tables.items()}


def _events(monitor: Any, logged: Mapping[str, Array]) -> Columns:
    counts, first = monitor.variables["count"].get_value(), getattr(monitor.source, "start", 0)

    def columns(rows: int) -> dict[str, Array]:
        np.add.at(counts, logged["the cell"][:rows] - first, np.int32(1))
        return {name: logged[name][:rows] for name in monitor.record_variables}

    return columns


def _rates(monitor: Any, logged: Mapping[str, Array]) -> Columns:
    times, counts = logged["the time"], logged["the count"]
    dt, cells = monitor.clock.dt_, len(monitor.source)
    return lambda rows: {"t": times[:rows], "rate": counts[:rows] / dt / cells}


_COLUMNS = {"state monitor": _states, "event monitor": _events, "rate monitor": _rates}
