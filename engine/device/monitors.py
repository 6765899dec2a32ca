"""Moving what the compiled program has logged into Brian2's monitors."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from triloop.core.limits import require_memory
from triloop.core.packing import Packed
from triloop.core.state import Array

Column = Callable[[str], Array]
"""The logged values of one name."""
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


def empty_log(monitor: Any, loop: str, scratch: Packed) -> None:
    log = scratch[f"{monitor.name} log"]
    if rows := int(log[0]):
        log[0], old = 0, int(monitor.variables["N"].get_value()[0])
        monitor.resize(old + rows)
        monitor.variables["N"].set_value(old + rows)
        columns = _COLUMNS[loop](monitor, rows, lambda it: scratch[f"{monitor.name} log of {it}"])
        for name, values in columns.items():
            monitor.variables[name].get_value()[old:] = values


def _states(monitor: Any, rows: int, logged: Column) -> dict[str, Array]:
    width = len(monitor.record)
    found = {
        it: logged(it)[: rows * width].reshape(rows, width) for it in monitor.recorded_variables
    }
    return found | {"t": logged("the time")[:rows]}


def _events(monitor: Any, rows: int, logged: Column) -> dict[str, Array]:
    cells = logged("the cell")[:rows] - getattr(monitor.source, "start", 0)
    np.add.at(monitor.variables["count"].get_value(), cells, np.int32(1))
    return {name: logged(name)[:rows] for name in monitor.record_variables}


def _rates(monitor: Any, rows: int, logged: Column) -> dict[str, Array]:
    rate = logged("the count")[:rows] / monitor.clock.dt_ / len(monitor.source)
    return {"t": logged("the time")[:rows], "rate": rate}


_COLUMNS = {"state monitor": _states, "event monitor": _events, "rate monitor": _rates}
