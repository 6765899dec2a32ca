"""From Brian2 objects to operations: one function for each kind of code that Brian2 runs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from brian2 import BrianObject, Clock, CodeRunner, Group, SpatialNeuron, Synapses
from brian2.core.clocks import DefaultClockProxy

from triloop.engine.devices import preferring, using
from triloop.engine.model import Model, Unsupported, explaining_mistakes, whole
from triloop.engine.native.capture import Block, CapturingDevice
from triloop.engine.native.expressions import Reader
from triloop.engine.native.ir import Element, Local, Operation, Program, Statement, Trigger
from triloop.engine.native.symbols import Symbols

Lowering = Callable[[Any, Reader], list[Operation]]


def lower(model: Model) -> Program:
    """Has Brian2 prepare the model for a run, and translates it."""
    with using(CapturingDevice()), preferring(model.preferences):
        require_runnable(model.network.sorted_objects)
        before, after = model.trial_runners()
        model.prepare()
        for runner in (*before, *after):
            with explaining_mistakes(runner.group.name):
                runner.before_run(model.namespace)
        return lower_prepared(model, before, after)


def require_runnable(objects: Iterable[Any]) -> None:
    """Refuses at once what Brian2 could not even prepare for us."""
    if problems := list(_out_of_reach(objects)):
        raise Unsupported(*problems)


def lower_prepared(
    model: Model, before: Iterable[CodeRunner] = (), after: Iterable[CodeRunner] = ()
) -> Program:
    symbols = Symbols(model)
    problems = symbols.problems

    def operations(objects: Iterable[BrianObject]) -> tuple[Operation, ...]:
        found: list[Operation] = []
        for obj in (obj for obj in objects if obj.active):
            try:
                found += _operations_of(obj, symbols)
            except Unsupported as refusal:
                problems.extend(refusal.args)
        return tuple(found)

    parts = operations(before), operations(model.network.sorted_objects), operations(after)
    if problems:
        raise Unsupported(*dict.fromkeys(problems))
    calls_python = any(operation.loop == "python" for operation in parts[1])
    # Python may write to any array in the middle of any step.
    driven = frozenset(symbols.arrays if calls_python else model.driven)
    functions = tuple(symbols.functions.values())
    return Program(
        *parts, symbols.fixed, symbols.dtypes, driven, functions, model.rounds_as_written
    )


def _out_of_reach(objects: Iterable[Any]) -> Iterator[str]:
    for obj in objects:
        if isinstance(obj, SpatialNeuron):
            yield f"{obj.name} is a SpatialNeuron"
        if not isinstance(obj.clock, Clock | DefaultClockProxy):
            yield f"{obj.name} has a clock of irregular steps"
        method = getattr(obj, "method_choice", "")
        if isinstance(obj, Group) and "gsl" in f"{method} {type(method).__name__}".lower():
            yield f"{obj.name} is integrated by GSL"


def _operations_of(obj: Any, symbols: Symbols) -> list[Operation]:
    if type(obj).run is not BrianObject.run:
        return [Operation(obj.name, "", (), (), special="python", period=symbols.period(obj.clock))]
    block = getattr(obj, "codeobj", None)
    if not isinstance(block, Block):
        return []
    if block.template not in _LOWERINGS:
        raise Unsupported(f"{obj.name} uses Brian2's template {block.template}")
    with explaining_mistakes(obj.group.name):
        return _LOWERINGS[block.template](obj, Reader(obj, block, symbols))


def _plain(runner: Any, reader: Reader, **fields: Any) -> Operation:
    group, trigger = runner.group, fields.get("trigger")
    once, each = reader.statements(draws_as_it_goes=trigger is not None)
    sides = None
    if isinstance(group, Synapses):
        sides = whole(group.source).name, whole(group.target).name
    period = reader.symbols.period(runner.clock)
    draws = tuple(reader.draws)
    return Operation(
        runner.name, group.name, once, each, sides, draws=draws, period=period, **fields
    )


def _events(source: Any, event: str = "spike") -> str:
    return f"{whole(source).name}.{event} events"


def _range_of(part: Any, runner: Any, reader: Reader) -> tuple[Element, Element] | None:
    if whole(part) is part:
        return None
    start, stop = (
        reader.symbols.parameter(f"{runner.name} {edge}", getattr(part, edge))
        for edge in ("start", "stop")
    )
    return start, stop


def _update(runner: Any, reader: Reader) -> list[Operation]:
    return [_plain(runner, reader)]


def _sum(runner: Any, reader: Reader) -> list[Operation]:
    return [
        _plain(
            runner,
            reader,
            total=reader.symbols.key(runner.target_var),
            total_side="pre" if runner.target_varname.endswith("_pre") else "post",
            within=_range_of(runner.target, runner, reader),
        )
    ]


def _threshold(runner: Any, reader: Reader) -> list[Operation]:
    group, events = runner.group, _events(runner.group, runner.event)
    operation = _plain(runner, reader, emits=events)
    if not reader.block.options.get("_uses_refractory"):
        return [operation]
    # Brian2 does this in its threshold template, outside the abstract code.
    enter = (reader.element("not_refractory"), 0.0), (reader.element("lastspike"), reader.name("t"))
    name, trigger = f"{operation.name} refractoriness", Trigger(events, "own")
    return [
        operation,
        Operation(name, group.name, (), enter, period=operation.period, trigger=trigger),
    ]


def _reset(runner: Any, reader: Reader) -> list[Operation]:
    return [_plain(runner, reader, trigger=Trigger(_events(runner.group, runner.event), "own"))]


def _pathway(runner: Any, reader: Reader) -> list[Operation]:
    trigger = Trigger(_events(runner.source, runner.event), runner.prepost)
    return [_plain(runner, reader, trigger=trigger)]


def _generator(runner: Any, reader: Reader) -> list[Operation]:
    """Its statements only name the inputs of its loop."""
    lists = (reader.symbols.key(runner.variables[name]) for name in ("_timebins", "neuron_index"))
    inputs = (
        *(Element(key, "whole") for key in lists),
        reader.symbols.parameter(f"{runner.name} spikes", len(runner.variables["_timebins"])),
        reader.name("_period_bins"),
        reader.symbols.time(runner.clock, "timestep"),
    )
    period, events = reader.symbols.period(runner.clock), _events(runner)
    fields: dict[str, Any] = {"special": "generator", "inputs": inputs, "emits": events}
    return [Operation(runner.name, runner.name, (), (), period=period, **fields)]


def _logging(runner: Any, reader: Reader, names: Iterable[str]) -> tuple[Statement, ...]:
    return tuple(
        (
            reader.symbols.log(runner.name, name, runner.variables[name].dtype),
            Local(f"{runner.name}._to_record_{name}"),
        )
        for name in sorted(names)
    )


def _state_monitor(runner: Any, reader: Reader) -> list[Operation]:
    reader.own = Element(reader.symbols.key(runner.variables["_indices"]), "own")
    operation = _plain(runner, reader, special="state monitor")
    time = replace(reader.symbols.log(runner.name, "the time", float), index="row")
    return [
        replace(
            operation,
            once=(*operation.once, (time, reader.symbols.time(runner.clock, "t"))),
            each=operation.each + _logging(runner, reader, runner.recorded_variables),
        )
    ]


def _event_monitor(runner: Any, reader: Reader) -> list[Operation]:
    trigger = Trigger(_events(runner.source, runner.event), "own")
    within = _range_of(runner.source, runner, reader)
    operation = _plain(runner, reader, special="event monitor", trigger=trigger, within=within)
    cell = reader.symbols.log(runner.name, "the cell", "int32"), Local("own")
    logged = (cell, *_logging(runner, reader, runner.record_variables))
    return [replace(operation, each=operation.each + logged)]


def _rate_monitor(runner: Any, reader: Reader) -> list[Operation]:
    log, name = reader.symbols.log, runner.name
    logged = (
        (log(name, "the time", float), reader.symbols.time(runner.clock, "t")),
        (log(name, "the count", "int32"), Local("count")),
    )
    fields: dict[str, Any] = {
        "special": "rate monitor",
        "period": reader.symbols.period(runner.clock),
        "trigger": Trigger(_events(runner.source), "own"),
        "within": _range_of(runner.source, runner, reader),
    }
    return [Operation(name, name, (), logged, **fields)]


_LOWERINGS: dict[str, Lowering] = {
    "stateupdate": _update,
    "summed_variable": _sum,
    "threshold": _threshold,
    "reset": _reset,
    "synapses": _pathway,
    "spikegenerator": _generator,
    "statemonitor": _state_monitor,
    "spikemonitor": _event_monitor,
    "ratemonitor": _rate_monitor,
}
