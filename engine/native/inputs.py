"""The arrays behind a program's slots: state, sizes, connectivity and working space."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from triloop.core.packing import Packed, address
from triloop.core.state import Array, Streams, Wiring
from triloop.engine.native import tables
from triloop.engine.native.ir import Operation, Program
from triloop.engine.native.sharing import parts_for
from triloop.engine.outline import Connections, Outline

_LOGGED_AT_A_TIME = 2**16
_UNNAMED = re.compile(r"^(neurongroup|synapses|poissongroup|poissoninput)(_\d+)?(?=[_.]|$)")


class Inputs:
    """What subjects of one layout share, and the shapes of the working space that each needs."""

    def __init__(
        self,
        model: Outline,
        program: Program,
        wiring: Mapping[str, Wiring | None],
        values: Mapping[str, Array],
        threads: int,
        kept: tables.KeptTables | None = None,
    ) -> None:
        self._kept = kept
        self.outline, self.program, self.wiring = model, program, wiring
        self.steps: dict[str, float] = {}
        """The time step of each pathway that is active."""
        self.shared: dict[str, Array] = dict(program.fixed)
        self._shapes: dict[str, tuple[int, Any]] = {"host": (3, np.int64)}
        self._keyed: list[str] = []
        self._capacities: dict[str, int] = {}
        self._sizes = {"": 0, **model.neurons}
        for name, pairs in wiring.items():
            self._add_wiring(name, pairs, model.synapses[name])
        self.shared |= {f"{name} size": np.array([n], np.int64) for name, n in self._sizes.items()}
        if program.computed_indices:
            arrays = {**program.fixed, **values}.items()
            self.shared |= {f"{name} length": np.array([it.size], np.int64) for name, it in arrays}
        # A thread with no share of the work would still spin, and slow the one that has.
        shared_out = (
            op.sides[1] if op.trigger and op.sides else op.group for op in program.step if op.splits
        )
        self.threads = parts_for(
            max((self._sizes[name] for name in shared_out), default=0), threads
        )
        self._strided = [name for op in program.step for name in program.maybe_uniform(op)]
        self._shapes |= {f"{name} stride": (1, np.int64) for name in self._strided}
        self._shapes["profile"] = len(program.operations) * program.is_profiled, float
        self._shapes["strayed"] = len(program.computed_indices), np.int64

        self._depths = dict.fromkeys(program.emitted, 1)
        for operation in program.operations:
            self._add_working_space(operation, values)
            if operation.logs:
                self._add_logs(operation, program)
            if operation.loop == "pathway":
                self._add_fanout(model, operation, wiring[operation.group])
        for spikes, depth in self._depths.items():
            self._shapes[spikes] = 3, np.int64
            self._shapes[f"{spikes} ring"] = 1 + depth * (self.neurons_of(spikes) + 1), np.int32
        self.scratch = Packed.zeros(self._shapes)

    def neurons_of(self, spikes: str) -> int:
        return self._sizes[spikes.partition(".")[0]]

    def scratch_for(
        self, values: Mapping[str, Array], streams: Streams, varied: Collection[str] = ()
    ) -> Packed:
        scratch = self.scratch.blank()
        for name, stable in zip(self._keyed, _stable_names(self._keyed), strict=True):
            scratch[f"{name} key"][0] = streams.key(stable)
        for name in self._strided:
            own = values[name] if name in values else self.shared[name]
            scratch[f"{name} stride"][0] = name in varied or np.any(own != own[:1])
        for spikes, depth in self._depths.items():
            scratch[spikes][:] = self.neurons_of(spikes), depth, address(scratch[f"{spikes} ring"])
        for monitor, rows in self._capacities.items():
            scratch[f"{monitor} log"][1] = rows
        return scratch

    def _add_wiring(self, name: str, wiring: Wiring | None, synapses: Connections) -> None:
        sources, targets = synapses.sources, synapses.targets
        self._sizes[name] = sources * targets if wiring is None else wiring[0].size
        self._add_tables(f"{name} wiring", tables.connectivity, wiring, sources, targets)

    def _add_tables(self, name: str, make: Callable[..., tables.Fields], *given: Any) -> None:
        fields = self._kept.get(name, make, *given) if self._kept else make(*given)
        self.shared |= tables.structure(name, fields)

    def _add_working_space(self, operation: Operation, values: Mapping[str, Array]) -> None:
        if operation.silent_when and operation.sides:
            name, sources = operation.silent_when.array, self._sizes[operation.sides[0]]
            self._shapes[f"{name} flags"] = sources, np.int64
            self._shapes[f"{name} active"] = sources + 2, np.int32
        if operation.ahead and operation.ahead.role == "sum":
            name, like = operation.ahead.array, values[str(operation.total)]
            self._shapes |= {name: (like.size, like.dtype), f"{name} ready": (1, bool)}
        drawn = [draw.element.array for draw in operation.draws]
        self._shapes |= dict.fromkeys(drawn, (max(self._sizes[operation.group], 1), float))
        if operation.prepares:
            self._shapes |= dict.fromkeys(
                operation.written_arrays, (self._sizes[operation.group], float)
            )
        for name in [*drawn, operation.name] if operation.is_impure else drawn:
            self._shapes[f"{name} key"] = 1, np.uint64
            self._keyed.append(name)

    def _add_logs(self, operation: Operation, program: Program) -> None:
        """A log is emptied when it could not take another step."""
        width = self._sizes[operation.group]
        rows = max(_LOGGED_AT_A_TIME // max(width, 1), 4)
        if operation.loop == "event monitor" and operation.trigger:
            rows += self.neurons_of(operation.trigger.spikes)
        self._capacities[operation.name], self._shapes[f"{operation.name} log"] = (
            rows,
            (2, np.int64),
        )
        for log in operation.logs:
            size = rows * width if log.index == "logged" else rows
            self._shapes[log.array] = size, program.dtypes[log.array]

    def _add_fanout(self, model: Outline, operation: Operation, wiring: Wiring | None) -> None:
        assert operation.trigger
        spikes = operation.trigger.spikes
        self._shapes[f"{operation.name} backlog"] = 4, np.int64
        self.steps[operation.name] = model.pathway_steps[operation.name]
        synapses, delays = model.synapses[operation.group], model.delays[operation.name]
        sides, from_post = (synapses.sources, synapses.targets), operation.trigger.side == "post"
        parts = parts_for(synapses.targets, self.threads) if operation.splits else 1
        name = f"{operation.name} fanout"
        self._add_tables(name, tables.fanout, wiring, *sides, delays, from_post, parts)
        self._depths[spikes] = max(self._depths[spikes], 1 + int(delays.max(initial=0)))


def give_backlogs(scratch: Packed, by_pathway: Mapping[str, Array]) -> None:
    """Spikes from an earlier run, as `SpikeQueue` lists them. The caller keeps them alive."""
    for pathway, events in by_pathway.items():
        scratch[f"{pathway} backlog"][:2] = events.shape[1], address(events)


def _stable_names(names: list[str]) -> list[str]:
    """Brian2 numbers unnamed objects by how many are alive. Here they count within the model."""
    places: dict[str, int] = {}

    def renamed(match: re.Match[str]) -> str:
        return f"{match[1]}#{places.setdefault(match[0], len(places))}"

    return [_UNNAMED.sub(renamed, name) for name in names]
