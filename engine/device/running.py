"""One run of a prepared network, in stretches of compiled steps."""

import ctypes
from collections import defaultdict
from collections.abc import Callable
from ctypes import c_double, c_int64, c_void_p
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from triloop.core.errors import SimulationError
from triloop.core.packing import address
from triloop.core.state import Streams
from triloop.engine.device.live import LiveModel
from triloop.engine.device.monitors import Log, reserve
from triloop.engine.device.records import copy, interleaved, with_records
from triloop.engine.device.traces import NeuronTraces, by_neuron
from triloop.engine.model import whole
from triloop.engine.native.cache import compiled
from triloop.engine.native.carrying import queues_after, still_waiting
from triloop.engine.native.cpp import Source, generate
from triloop.engine.native.in_flight import SpikeQueue
from triloop.engine.native.inputs import Inputs, give_backlogs
from triloop.engine.native.ir import Program
from triloop.engine.native.lower import lower_prepared
from triloop.engine.native.optimise import optimise
from triloop.engine.native.tables import KeptTables
from triloop.engine.outline import Outline

_SECONDS_OF_A_STRETCH = 0.1
"""After so long, Python reports progress and answers Ctrl-C."""
_OF_A_CLOCK = "timestep", "t", "dt"
_Callback = ctypes.CFUNCTYPE(None, c_int64, c_int64)


class _Stretch(ctypes.Structure):
    """Mirrors runtime.h."""

    _fields_ = (
        ("slot", c_void_p),
        ("host", c_void_p),
        *((name, c_int64) for name in ("step", "end", "settled", "threads")),
        ("periods", c_void_p),
        ("clocks", c_int64),
        ("dt", c_double),
        ("most_seconds", c_double),
    )


class _Code:
    """A program that compares by its code, and not by its numbers."""

    def __init__(self, program: Program) -> None:
        self.program = replace(program, fixed=dict.fromkeys(program.fixed))
        inputs = tuple(program.fixed), tuple(program.dtypes.items()), program.driven
        self._key = program.step, program.functions, program.is_profiled, inputs

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Code) and self._key == other._key


@lru_cache(32)
def _built(code: _Code) -> tuple[Program, Source, Any]:
    program = with_records(optimise(code.program))
    source = generate(program)
    advance = ctypes.CDLL(str(compiled(source.text, lambda: None, source.flags))).triloop_advance
    advance.restype = None
    return program, source, advance


class Run:
    """From where the clocks stand to the ends that they have been given."""

    def __init__(
        self,
        model: LiveModel,
        threads: int,
        kept: KeptTables,
        is_stopped: Callable[[], bool],
        set_time: Callable[[float], None],
    ) -> None:
        lowered = replace(lower_prepared(model), is_profiled=model.is_profiled)
        self._model, self._is_stopped, self._set_time = model, is_stopped, set_time
        self._objects = {obj.name: obj for obj in model.objects}
        for synapses in model.synapses.values():
            if synapses._pathways and synapses.active and not synapses._connect_called:
                raise TypeError(f"{synapses.name} has no synapses. Call its connect() first.")
        outline = Outline.of(model)
        self._backlogs = {
            op.name: queue_of(self._objects[op.name]).in_steps_of(outline.pathway_steps[op.name])
            for op in lowered.step
            if op.loop == "pathway"
        }
        self._traces: list[NeuronTraces] = []
        for traces in by_neuron(lowered, outline, model.values, self._backlogs):
            lowered, outline = traces.applied(lowered, outline)
            model.values.update(traces.values)
            self._backlogs |= traces.backlogs
            self._traces.append(traces)
        program, source, self._advance = _built(_Code(lowered))
        self._program = program = replace(program, fixed=lowered.fixed)
        self._clocks = [
            (model.period(clock), [clock.variables[it].get_value() for it in _OF_A_CLOCK])
            for clock in model.clocks
        ]
        self._failure: BaseException | None = None
        self._done = 0
        """While Python is in the loop, how many of the step's operations have run."""

        wiring: Any = {name: synapses.wiring for name, synapses in outline.synapses.items()}
        self._inputs = inputs = Inputs(outline, program, wiring, model.values, threads, kept)
        # From NumPy's generator, which Brian2 seeds, stores and restores.
        streams = Streams(int(np.random.randint(2**63, dtype=np.int64)))
        self._scratch = scratch = inputs.scratch_for(model.values, streams)
        give_backlogs(scratch, self._backlogs)
        self._callback = _Callback(self._call_python)
        scratch["host"][1] = ctypes.cast(self._callback, c_void_p).value
        self._columns = interleaved(program.records, model.values)
        arrays = {**inputs.shared, **scratch, **model.values, **self._columns}
        self._slots = np.array([address(arrays[key]) for key in source.slots], np.int64)
        self._periods = np.array(outline.periods, np.int64)
        first = min(int(clock.timestep[:]) * model.period(clock) for clock in model.clocks)
        self._stretch = _Stretch(
            address(self._slots),
            address(scratch["host"]),
            first,
            min(int(clock._i_end) * model.period(clock) for clock in model.clocks),
            first + outline.periods[-1],
            inputs.threads,
            address(self._periods),
            len(self._periods),
            model.dt,
            _SECONDS_OF_A_STRETCH,
        )
        self._logs = [Log(self._objects[op.name], op, scratch) for op in program.step if op.logs]
        of_states = [self._objects[op.name] for op in program.step if op.loop == "state monitor"]
        if of_states:
            reserve(of_states, may_stop=any(op.loop == "python" for op in program.step))
        emitted = (op.emits for op in program.step if op.emits)
        self._emitters = [(scratch[f"{it} ring"], self._space_of(it)) for it in emitted]

    @property
    def is_over(self) -> bool:
        return bool(self._stretch.step >= self._stretch.end)

    @property
    def profile(self) -> dict[str, float]:
        """The seconds spent on each of Brian2's code objects."""
        seconds: dict[str, float] = defaultdict(float)
        for operation, spent in zip(self._program.step, self._scratch["profile"], strict=True):
            # A pass names the operations that it adds after the object that they serve.
            seconds[operation.name.split()[0]] += spent
        return seconds

    def advance(self) -> None:
        self._advance(ctypes.byref(self._stretch))
        self._show(self._stretch.step)
        if self._failure:
            raise self._failure
        if (strayed := self._scratch["strayed"]).any():
            name = self._program.computed_indices[strayed.argmax()]
            raise SimulationError(f"The index {name} pointed to a unit that does not exist.")

    def show_synapses(self) -> None:
        """Put the values that a run keeps elsewhere into Brian2's arrays."""
        copy(self._columns, self._columns, self._model.values)
        for traces in self._traces:
            traces.write_to_synapses()

    def show_queues(self) -> None:
        """Give the pathways the spikes that are on their way."""
        waiting = still_waiting(self._backlogs, self._scratch)
        for name, queue in queues_after(self._inputs, self._scratch, waiting, self._done).items():
            if name in self._objects:
                self._objects[name].queue = queue
        for operation in self._program.step:
            if operation.loop == "generator":
                _note_next_spike(self._objects[operation.name])

    def finish(self) -> None:
        self.show_synapses()
        self.show_queues()
        for _, space in self._emitters:
            space[-1] = 0

    def _space_of(self, spikes: str) -> Any:
        group, _, event = spikes.removesuffix(" events").partition(".")
        return whole(self._objects[group]).variables[f"_{event}space"].get_value()

    def _show(self, step: int) -> None:
        """Bring the clocks and the monitors up to date, for Python to read."""
        self._set_time(step * self._model.dt)
        for period, (timestep, t, dt) in self._clocks:
            timestep[0] = tick = -(-step // period)
            t[0] = tick * dt[0]
        for log in self._logs:
            log.empty()

    def _call_python(self, operation: int, step: int) -> None:
        """An exception cannot pass through C++, so it waits for the end of the step."""
        try:
            if not self._failure:
                self._show(step)
                self._done = operation
                for ring, space in self._emitters:
                    newest = ring[1 + ring[0] * len(space) :]
                    space[: newest[0]], space[-1] = newest[1 : 1 + newest[0]], newest[0]
                self._objects[self._program.step[operation].name].run()
        except BaseException as error:
            self._failure = error
        self._done = 0
        if self._failure or self._is_stopped():
            self._scratch["host"][0] = True


def _note_next_spike(generator: Any) -> None:
    """For Brian2's runtime, which may go on from a stored file."""
    bins, period, tick = (
        it.get_value()
        for it in (
            generator.variables["_timebins"],
            generator.variables["_period_bins"],
            generator.clock.variables["timestep"],
        )
    )
    now = tick[0] % period[0] if period[0] else tick[0]
    generator.variables["_lastindex"].set_value(np.searchsorted(bins, now))


def queue_of(pathway: Any) -> SpikeQueue:
    """It takes over the spikes in a queue that Brian2's runtime has left."""
    if not isinstance(theirs := pathway.queue, SpikeQueue):
        pathway.queue = SpikeQueue(dt=float(pathway.clock._old_dt or pathway.clock.dt_))
        pathway.queue._restore_from_full_state(None if theirs is None else theirs._full_state())
    queue: SpikeQueue = pathway.queue
    return queue
