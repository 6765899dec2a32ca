"""Optimisations. Each reads only the equations, and those in this file change no result."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from triloop.engine.native.algebra import Algebra
from triloop.engine.native.arithmetic import (
    with_constants_kept,
    with_reciprocals,
    with_sides_apart,
    with_vector_maths,
    without_branches,
)
from triloop.engine.native.ir import (
    FIRES,
    TERM,
    Ahead,
    Call,
    Draw,
    Element,
    Expression,
    Local,
    Operation,
    Program,
    Symbol,
    calls,
    symbols,
)


def optimise(program: Program) -> Program:
    step = list(program.step) if program.is_profiled else _fused(_thresholds_early(program.step))
    changing = program.driven.union(*(operation.written_arrays for operation in step))
    changing |= {draw.element.array for operation in step for draw in operation.draws}
    algebra = Algebra(changing)
    if not any(operation.loop == "python" for operation in step):
        step = [_with_skips(operation, step, algebra, program.driven) for operation in step]
    step = [_with_confirmation(operation, algebra) for operation in step]
    if not program.rounds_as_written:
        step = [without_branches(with_reciprocals(with_vector_maths(op), changing)) for op in step]
    program = _with_sums_ahead(replace(program, step=tuple(step)))
    step = [it for op in program.step for it in with_constants_kept(op, changing)]
    if not program.rounds_as_written:
        step = [it for op in step for it in with_sides_apart(op)]
    prepared = (name for op in step if op.prepares for name in sorted(op.written_arrays))
    dtypes = {**program.dtypes, **dict.fromkeys(prepared, np.dtype(float))}
    return replace(program, step=tuple(step), dtypes=dtypes)


def _thresholds_early(operations: Sequence[Operation]) -> list[Operation]:
    """Test a threshold straight after its group's update, if nothing in between could matter."""
    ordered: list[Operation] = []
    for operation in operations:
        place = len(ordered)
        while operation.emits and place and _swappable(ordered[place - 1], operation):
            place -= 1
        reached = place and ordered[place - 1].group == operation.group
        ordered.insert(place if reached else len(ordered), operation)
    return ordered


def _swappable(other: Operation, threshold: Operation) -> bool:
    def used(operation: Operation) -> set[str]:
        return {element.array for element in operation.elements} | operation.written_arrays

    waits = other.trigger and other.trigger.spikes == threshold.emits
    return not (
        other.group == threshold.group
        or waits
        or other.loop == "python"
        or other.written_arrays & used(threshold)
        or threshold.written_arrays & used(other)
    )


def _with_confirmation(operation: Operation, algebra: Algebra) -> Operation:
    """Fixed properties of a neuron, such as being intact, are read only if it would fire."""
    if not operation.emits or not operation.each or operation.each[-1][0] != FIRES:
        return operation

    def conjuncts(test: Expression) -> list[Expression]:
        if isinstance(test, Call) and test.name == "and":
            return [conjunct for arg in test.args for conjunct in conjuncts(arg)]
        return [test]

    def fixed(test: Expression) -> bool:
        return not any(call.is_impure for call in calls(test)) and all(
            isinstance(s, Element) and s.array not in algebra.changing for s in symbols(test)
        )

    tests = conjuncts(operation.each[-1][1])
    first: Expression = 1.0
    for test in itertools.filterfalse(fixed, tests):
        first = test if first == 1.0 else Call("and", (first, test))
    each = (*operation.each[:-1], (FIRES, first))
    return replace(operation, each=each, confirms=tuple(filter(fixed, tests)))


def _with_sums_ahead(program: Program) -> Program:
    """With no source silent, the time goes on moving weights through the cache. One pass can
    then update them and take the next step's sum, if nothing that it reads changes in between."""
    step, dtypes = list(program.step), dict(program.dtypes)
    for total in program.step:
        own = [op for op in step if op.group == total.group and not op.total and not op.trigger]
        if not (total.total and total.independent and own) or total.period or total.draws:
            continue
        if total.within or total.total in program.driven:
            continue
        update = own[-1]
        first, last = step.index(total), step.index(update)
        if first > last or not update.independent or update.period or update.draws or update.ahead:
            continue
        between = (*step[last + 1 :], *step[:first])
        changed = program.driven.union(*(op.written_arrays for op in between))
        read = {symbol for _, value in (*total.once, *total.each) for symbol in symbols(value)}
        reads_time = read & {Local("t"), Local("timestep")}
        reindexed = update.written_arrays & total.indices
        if reads_time or reindexed or any(element.array in changed for element in total.elements):
            continue
        array = f"{total.total} ahead"
        dtypes[array] = dtypes[total.total]
        both = Operation(
            f"{update.name} with {total.name}",
            total.group,
            update.once + total.once,
            update.each + total.each,
            total.sides,
            total=array,
            ahead=Ahead(array, "both", update.silent_when),
        )
        step[first] = replace(total, ahead=Ahead(array, "sum"))
        step[last : last + 1] = both, replace(update, ahead=Ahead(array, "update"))
    return replace(program, step=tuple(step), dtypes=dtypes)


def _fused(operations: Iterable[Operation]) -> list[Operation]:
    """Merge consecutive loops over one group, such as an update and its bounds."""
    fused: list[Operation] = []
    for operation in operations:
        last = fused[-1] if fused else None
        if last and _same_loop(last, operation):
            both = replace(
                last,
                once=last.once + operation.once,
                each=last.each + operation.each,
                draws=last.draws + operation.draws,
                emits=operation.emits,
            )
            if both.independent:
                fused[-1] = both
                continue
        fused.append(operation)
    return fused


def _same_loop(first: Operation, second: Operation) -> bool:
    return (first.group, first.period) == (second.group, second.period) and not (
        first.total
        or second.special
        or second.total
        or first.emits
        or second.trigger
        or first.written_arrays & (first.indices | second.indices)
        or second.written_arrays & first.indices
    )


def _with_skips(
    operation: Operation, step: Sequence[Operation], algebra: Algebra, driven: frozenset[str]
) -> Operation:
    if not operation.independent:
        return operation
    written_elsewhere = driven.union(*(op.written_arrays for op in step if op is not operation))
    parameters = [element for element in operation.elements if algebra.invariant(element)]
    presynaptic = [element for element in operation.elements if element.index == "pre"]
    # Activity is zero more often than a fixed property of the source is.
    presynaptic.sort(key=lambda element: element.array not in algebra.changing)
    outputs: list[Symbol] = [TERM] if operation.total else [*operation.written]
    outputs += [FIRES] if operation.emits else []
    usual = algebra.results(operation)

    def has_no_effect(zero: Element) -> bool:
        results = algebra.results(operation, zero)
        if operation.total:
            return results[TERM] == 0.0
        return all(
            results[element] == element or only_clips(element, results[element])
            for element in operation.written
        )

    def only_clips(element: Element, result: object) -> bool:
        # The first step of a trial skips nothing and so brings every element into range.
        # It stays there if this clip has the last word on it.
        match result, usual[element]:
            case Call("clip", (value, *_)), Call("clip", (_, *bounds)):
                return (
                    value == element
                    and all(map(algebra.invariant, bounds))
                    and element.array not in written_elsewhere
                )
        return False

    def guarded(draw: Draw) -> Draw:
        for parameter in parameters:
            results = algebra.results(operation, parameter)
            if not any(draw.element in symbols(results[output]) for output in outputs):
                return replace(draw, unless_zero=parameter)
        return draw

    skips_all = not operation.total and operation.sides
    # A switch that phases can set is a better guess than a parameter such as dt.
    switches = [element for element in parameters if element.array.startswith(operation.group)]
    return replace(
        operation,
        draws=tuple(map(guarded, operation.draws)),
        silent_when=next(filter(has_no_effect, presynaptic), None),
        idle_when=next(filter(has_no_effect, switches), None) if skips_all else None,
    )
