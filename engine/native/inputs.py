"""The arrays behind a program's slots: state, sizes, connectivity and working space."""

from typing import Any

import numpy as np

from triloop.core.errors import InputError
from triloop.core.packing import Packed, address
from triloop.core.state import Array, Wiring, all_to_all
from triloop.engine.job import Job
from triloop.engine.native.ir import Operation, Program
from triloop.engine.native.sharing import part_of, parts_for
from triloop.engine.outline import Connections, Outline

ALL_TO_ALL, BY_SOURCE, UNORDERED = range(3)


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


class Inputs:
    """What jobs of one layout share, and the shapes of the working space that each needs."""

    def __init__(self, model: Outline, program: Program, job: Job, threads: int) -> None:
        self.shared: dict[str, Array] = dict(program.fixed)
        self._shapes: dict[str, tuple[int, Any]] = {}
        self._keyed: list[str] = []
        self._sizes = dict(model.neurons)
        for name, wiring in job.wiring.items():
            self._add_wiring(name, wiring, model.synapses[name])
        self.shared |= {f"{name} size": np.array([n], np.int64) for name, n in self._sizes.items()}
        # A thread with no share of the work would still spin, and slow the one that has.
        shared_out = (
            op.sides[1] if op.trigger and op.sides else op.group for op in program.step if op.splits
        )
        self.threads = parts_for(
            max((self._sizes[name] for name in shared_out), default=0), threads
        )
        self._strided = [name for op in program.step for name in program.maybe_uniform(op)]
        self._shapes |= {f"{name} stride": (1, np.int64) for name in self._strided}
        self._shapes["strayed"] = len(program.computed_indices), np.int64

        self._depths = dict.fromkeys(program.emitted, 1)
        for operation in program.operations:
            self._add_working_space(operation, job)
            if operation.trigger and operation.sides:
                self._add_fanout(model, operation, job.wiring[operation.group])
        for spikes, depth in self._depths.items():
            neurons = self._sizes[spikes.partition(".")[0]]
            self._shapes[spikes] = 3, np.int64
            self._shapes[f"{spikes} ring"] = 1 + depth * (neurons + 1), np.int32
        self.scratch = Packed.zeros(self._shapes)

    def scratch_for(self, job: Job) -> Packed:
        scratch = self.scratch.blank()
        for name in self._keyed:
            scratch[f"{name} key"][0] = job.start.streams.key(name)
        for name in self._strided:
            values = job.values[name] if name in job.values else self.shared[name]
            scratch[f"{name} stride"][0] = name in job.vary or np.any(values != values[:1])
        for spikes, depth in self._depths.items():
            ring = scratch[f"{spikes} ring"]
            scratch[spikes][:] = self._sizes[spikes.partition(".")[0]], depth, address(ring)
            if spikes in job.start.pending:
                if job.start.pending[spikes].shape != ring.shape:
                    raise InputError(f"The delays changed while {spikes} were on their way.")
                ring[:] = job.start.pending[spikes]
        return scratch

    def _add_wiring(self, name: str, wiring: Wiring | None, synapses: Connections) -> None:
        sources, targets = synapses.sources, synapses.targets
        self._sizes[name] = sources * targets if wiring is None else wiring[0].size
        tables = [0, 0, 0] if wiring is None else [*wiring, _row_starts(wiring[0], sources)]
        layout = layout_of(wiring, sources, targets)
        self.shared |= _structure(f"{name} wiring", layout, sources, targets, *tables)

    def _add_working_space(self, operation: Operation, job: Job) -> None:
        if operation.silent_when and operation.sides:
            name, sources = operation.silent_when.array, self._sizes[operation.sides[0]]
            self._shapes[f"{name} flags"] = sources, np.int64
            self._shapes[f"{name} active"] = sources + 2, np.int32
        if operation.ahead and operation.ahead.role == "sum":
            name, like = operation.ahead.array, job.values[str(operation.total)]
            self._shapes |= {name: (like.size, like.dtype), f"{name} ready": (1, bool)}
        drawn = [draw.element.array for draw in operation.draws]
        self._shapes |= dict.fromkeys(drawn, (max(self._sizes[operation.group], 1), float))
        for name in [operation.name] if operation.trigger else drawn:
            self._shapes[f"{name} key"] = 1, np.uint64
            self._keyed.append(name)

    def _add_fanout(self, model: Outline, operation: Operation, wiring: Wiring | None) -> None:
        assert operation.trigger
        spikes = operation.trigger.spikes
        if spikes not in self._depths:
            raise InputError(f"{operation.group} waits for spikes that nothing detects.")
        targets = model.synapses[operation.group].targets
        parts = parts_for(targets, self.threads) if operation.splits else 1
        delays, tables = _fanout(model, operation, wiring, parts)
        self.shared |= _structure(f"{operation.name} fanout", parts, delays.size, delays, *tables)
        self._depths[spikes] = max(self._depths[spikes], 1 + int(delays.max(initial=0)))


def pending_spikes(program: Program, scratch: Packed) -> dict[str, Array]:
    return {name: scratch[f"{name} ring"] for name in program.emitted if scratch[name][1] > 1}


def _structure(name: str, *fields: int | Array) -> dict[str, Array]:
    """A C structure of integers and pointers, with the arrays that it points to."""
    pointed = {f"{name} field {k}": f for k, f in enumerate(fields) if isinstance(f, np.ndarray)}
    words = [address(f) if isinstance(f, np.ndarray) else f for f in fields]
    return {name: np.array(words, np.int64), **pointed}


def _row_starts(rows: Array, count: int) -> Array:
    """Where each row begins once the items are sorted by row, and where the last ends."""
    return np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=count))]).astype(np.int64)


def _fanout(
    model: Outline, operation: Operation, wiring: Wiring | None, parts: int
) -> tuple[Array, list[int | Array]]:
    """The delays, and the tables of `Fanout`. Each target hears its synapses in the order of
    Brian2's queue, so that sums round alike."""
    synapses = model.synapses[operation.group]
    steps = model.delays[operation.name]
    from_post = operation.trigger is not None and operation.trigger.side == "post"
    negated, kind = np.unique(-steps if steps.size else [0], return_inverse=True)
    delays = -negated.astype(np.int64)
    if delays.size == 1 and layout_of(wiring, synapses.sources, synapses.targets) == ALL_TO_ALL:
        return delays, [0, 0, 0]
    wiring = wiring or all_to_all(synapses.sources, synapses.targets)
    neurons, partners = wiring[::-1] if from_post else wiring
    senders = synapses.targets if from_post else synapses.sources
    block = kind + delays.size * (part_of(partners, synapses.targets, parts) if parts > 1 else 0)
    rows = block * senders + neurons
    starts = _row_starts(rows, parts * delays.size * senders)
    if np.all(rows[:-1] <= rows[1:]):
        return delays, [starts, 0, partners]
    order = np.argsort(rows, kind="stable").astype(np.int64)
    return delays, [starts, order, partners[order]]
