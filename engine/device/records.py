"""Keeping each plastic synapse's values side by side while a run lasts.

A postsynaptic spike visits synapses that lie far apart. With an array for each variable, as in
Brian2, each visit waits for as many lines of memory as the synapse has variables.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from triloop.core.packing import aligned_zeros
from triloop.core.state import Array
from triloop.engine.native.ir import Program

_BLOCK = 8192


def with_records(program: Program) -> Program:
    """Only for arrays that no loop runs through in order, and that Python cannot touch."""
    scanned = program.driven.union(
        element.array
        for op in program.step
        if op.loop not in ("pathway", "state monitor")
        for element in op.elements
    ).union(op.total for op in program.step if op.total)
    records: dict[str, tuple[str, ...]] = {}
    for op in program.step:
        if op.trigger and op.trigger.side == "post":
            own = (it.array for it in op.written if it.index == "own" and it.array not in scanned)
            record = tuple(name for name in own if program.dtypes[name] == np.float64)
            if len(record) > 1:
                records.setdefault(op.group, record)
    return replace(program, records=tuple(records.values()))


def interleaved(records: Sequence[Sequence[str]], values: Mapping[str, Array]) -> dict[str, Array]:
    """Copies of the records' arrays, as columns of one table for each."""
    columns: dict[str, Array] = {}
    for record in records:
        table = aligned_zeros(len(record) * values[record[0]].size, float).reshape(-1, len(record))
        columns |= dict(zip(record, table.T, strict=True))
    copy(columns, values, columns)
    return columns


def copy(names: Collection[str], old: Mapping[str, Array], new: Mapping[str, Array]) -> None:
    """Block by block, so that a table passes through the cache once, and not once a column."""
    for start in range(0, max((old[name].size for name in names), default=0), _BLOCK):
        for name in names:
            new[name][start : start + _BLOCK] = old[name][start : start + _BLOCK]
