"""Keeping a plasticity rule's traces once for each neuron, and not for each of its synapses.

An event-driven trace that only one side's spikes move is the same in all synapses of a neuron, if
they share a delay and start alike. A spike then touches only each synapse's weight.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from triloop.engine.native.algebra import Algebra, is_evaluable, substituted
from triloop.engine.native.ir import (
    Element,
    Expression,
    Index,
    Local,
    Operation,
    Program,
    Statement,
    Symbol,
    symbols,
)

NOW = Local("t")


@dataclass(frozen=True)
class Trace:
    synaptic: Element
    decay: Expression
    """Its value at time t, from its value at `lastupdate`."""
    mover: Operation
    """The one pathway that changes it."""
    moved: Expression
    """Its value after a spike of that pathway."""

    @property
    def side(self) -> Index:
        assert self.mover.trigger
        return self.mover.trigger.side

    @property
    def by_neuron(self) -> str:
        return f"{self.synaptic.array} by neuron"

    @property
    def times(self) -> str:
        """The array of each neuron's last update."""
        return f"{self.mover.name} lastupdate"


def traces_of(program: Program, group: str, event_driven: Collection[str]) -> list[Trace]:
    """All of the group's event-driven variables, or none if one can differ between synapses."""
    traces = [Element(it, "own") for it in sorted(event_driven) if it.startswith(f"{group}.")]
    clock = lastupdate_of(group)
    arrays = {it.array for it in (*traces, clock)}
    users = [op for op in program.step if any(it.array in arrays for it in op.elements)]
    if not users or arrays & program.driven or not all(_is_usual(op, traces) for op in users):
        return []
    algebra = Algebra(program.driven.union(*(op.written_arrays for op in program.step)))
    decayed = [algebra.results(replace(op, each=op.each[: _decays(op, traces)])) for op in users]
    finals = [algebra.results(op) for op in users]

    def reads_only(value: Expression, allowed: Collection[Symbol]) -> bool:
        known = dict.fromkeys((*allowed, clock, NOW), 0.0)
        return algebra.invariant(substituted(value, known))

    found = []
    for trace in traces:
        movers = [k for k, it in enumerate(finals) if it[trace] != decayed[k][trace]] or [0]
        decay = decayed[movers[0]][trace]
        if movers[1:] or not (reads_only(decay, [trace]) and is_evaluable(decay)):
            return []
        found.append(Trace(trace, decay, users[movers[0]], finals[movers[0]][trace]))
    fellows = ([it.synaptic for it in found if it.mover == trace.mover] for trace in found)
    return found if all(map(reads_only, (it.moved for it in found), fellows)) else []


def lastupdate_of(group: str) -> Element:
    return Element(f"{group}.lastupdate", "own")


def _decays(operation: Operation, traces: Collection[Element]) -> int:
    """How many statements Brian2 has put before the user's, to bring the traces up to date."""
    targets = [target for target, _ in operation.each]
    return 1 + max(map(targets.index, traces))


def _is_usual(operation: Operation, traces: Collection[Element]) -> bool:
    """Whether it is a pathway on the fastest clock, whose own code leaves `lastupdate` alone."""
    clock = lastupdate_of(operation.group)
    if operation.loop != "pathway" or operation.period or operation.each[-1:] != ((clock, NOW),):
        return False
    arrays = {it.array for it in traces}
    if {it for it in operation.elements if it.array in arrays} != set(traces):
        return False
    own_code = operation.each[_decays(operation, traces) : -1]
    return all(clock != target and clock not in symbols(value) for target, value in own_code)


def rewritten(operation: Operation, traces: list[Trace]) -> Iterator[Operation]:
    """The pathway reads its neurons' traces. Then a second one, with a synapse for each neuron,
    moves those that it would have moved."""
    clock, synaptic = lastupdate_of(operation.group), [it.synaptic for it in traces]

    def of_neuron(trace: Trace, index: Index) -> dict[Symbol, Expression]:
        return {trace.synaptic: Element(trace.by_neuron, index), clock: Element(trace.times, index)}

    names: dict[Symbol, Symbol] = {it: Local(f"{operation.name} {it.array}") for it in synaptic}
    count = _decays(operation, synaptic)
    each: list[Statement] = [
        *((t, v) for t, v in operation.each[:count] if t not in names and clock not in symbols(v)),
        *((names[it.synaptic], substituted(it.decay, of_neuron(it, it.side))) for it in traces),
        *((names.get(t, t), substituted(v, names)) for t, v in operation.each[count:-1]),
    ]
    yield replace(operation, each=tuple(each))
    if moved := [it for it in traces if it.mover == operation]:
        own = {k: v for it in moved for k, v in of_neuron(it, "own").items()}
        each = [(names[it.synaptic], substituted(it.moved, own)) for it in moved]
        each += [(Element(it.by_neuron, "own"), names[it.synaptic]) for it in moved]
        each.append((Element(moved[0].times, "own"), NOW))
        assert operation.sides
        name, sides = second_of(operation), (operation.sides[moved[0].side == "post"],) * 2
        yield Operation(name, name, (), tuple(each), sides, trigger=operation.trigger)


def second_of(pathway: Operation) -> str:
    return f"{pathway.name} traces"
