"""Connectivity in the forms that the loops read. The structures mirror runtime.h."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from triloop.core.packing import address
from triloop.core.state import Array, Wiring, all_to_all
from triloop.engine.native.sharing import part_of

ALL_TO_ALL, BY_SOURCE, UNORDERED = range(3)
_SYNAPSES_AHEAD = 64
Fields = list[int | Array]


def layout_of(wiring: Wiring | None, sources: int, targets: int) -> int:
    """Chosen at run time, so that new connectivity compiles nothing."""
    if wiring is None:
        return ALL_TO_ALL
    pre, post = wiring
    if pre.size == sources * targets and np.array_equal(
        pre.astype(np.int64) * targets + post, np.arange(pre.size)
    ):
        return ALL_TO_ALL
    return BY_SOURCE if np.all(pre[:-1] <= pre[1:]) else UNORDERED


def connectivity(wiring: Wiring | None, sources: int, targets: int) -> Fields:
    tables = [0, 0, 0] if wiring is None else [*wiring, _row_starts(wiring[0], sources)]
    return [layout_of(wiring, sources, targets), sources, targets, *tables]


def fanout(
    wiring: Wiring | None, sources: int, targets: int, steps: Array, from_post: bool, parts: int
) -> Fields:
    """Each target hears its synapses in the order of Brian2's queue, so that sums round alike."""
    negated, kind = np.unique(-steps if steps.size else [0], return_inverse=True)
    head: Fields = [parts, negated.size, -negated.astype(np.int64)]
    if negated.size == 1 and layout_of(wiring, sources, targets) == ALL_TO_ALL:
        return [*head, 0, 0, 0, 0]
    wiring = wiring or all_to_all(sources, targets)
    neurons, partners = wiring[::-1] if from_post else wiring
    senders = targets if from_post else sources
    block = kind + negated.size * (part_of(partners, targets, parts) if parts > 1 else 0)
    rows = block * senders + neurons
    starts = _row_starts(rows, parts * negated.size * senders)
    order: int | Array = 0
    if np.any(rows[:-1] > rows[1:]):
        # NumPy sorts small integers by radix.
        order = np.argsort(rows.astype(np.min_scalar_type(starts.size)), kind="stable")
        partners, order = partners[order], np.pad(order.astype(np.int64), (0, _SYNAPSES_AHEAD))
    descents = 1 + np.flatnonzero(partners[:-1] >= partners[1:])
    return [*head, starts, order, partners, int(np.isin(descents, starts).all())]


def structure(name: str, fields: Fields) -> dict[str, Array]:
    """A C structure of integers and pointers, with the arrays that it points to."""
    pointed = {f"{name} field {k}": f for k, f in enumerate(fields) if isinstance(f, np.ndarray)}
    words = [address(f) if isinstance(f, np.ndarray) else f for f in fields]
    return {name: np.array(words, np.int64), **pointed}


def _row_starts(rows: Array, count: int) -> Array:
    """Where each row begins once the items are sorted by row, and where the last ends."""
    return np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=count))]).astype(np.int64)


class KeptTables:
    """Those of a network's last run. Sorting its synapses takes longer than a short run does."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[object, Fields]] = {}

    def get(
        self, name: str, make: Callable[..., Fields], wiring: Wiring | None, *more: Any
    ) -> Fields:
        # A table may point into the wiring's own arrays, so their places count too.
        key = (
            [(address(it), zlib.crc32(it.data)) for it in wiring or ()],
            [(it.size, zlib.crc32(it.data)) if isinstance(it, np.ndarray) else it for it in more],
        )
        if name not in self._kept or self._kept[name][0] != key:
            self._kept[name] = key, make(wiring, *more)
        return self._kept[name][1]
