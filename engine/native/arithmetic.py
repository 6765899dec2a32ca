"""Passes that make a loop's arithmetic cheaper. The first two change the last digit."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from triloop.engine.native.algebra import substituted
from triloop.engine.native.ir import (
    COSTLY,
    LOOP_VALUES,
    Call,
    Element,
    Expression,
    Local,
    Operation,
    Program,
    Statement,
    Symbol,
    calls,
    symbols,
)

_JUMPS = {"<", "<=", ">", ">=", "==", "!=", "int", "floor", "ceil", "%", "//", "sign", "look up"}
_IN_VECTORS = {"log", "sin", "cos", "**"}


def _rewritten(expression: Expression, rule: Callable[[Call], Expression | None]) -> Expression:
    """From the top down. Where `rule` gives None, it is tried on the arguments."""
    if not isinstance(expression, Call):
        return expression
    if (changed := rule(expression)) is not None:
        return changed
    return Call(expression.name, tuple(_rewritten(arg, rule) for arg in expression.args))


class _Steady:
    """Follows an operation's statements, and knows which values stay the same through a run."""

    def __init__(self, changing: Collection[str]) -> None:
        self._changing = changing
        self.locals: dict[Symbol, Expression] = {}

    def note(self, target: Symbol, value: Expression) -> None:
        if isinstance(target, Local) and self.holds_for(value):
            self.locals[target] = self.expanded(value)
        else:
            self.locals.pop(target, None)

    def holds_for(self, expression: Expression) -> bool:
        return not any(call.is_impure for call in calls(expression)) and all(
            symbol in self.locals
            if isinstance(symbol, Local)
            else symbol.array not in self._changing
            for symbol in symbols(expression)
        )

    def expanded(self, expression: Expression) -> Expression:
        """In terms of arrays alone."""
        return substituted(expression, self.locals)


def with_reciprocals(operation: Operation, changing: Collection[str]) -> Operation:
    """Multiply by the reciprocal of a divisor that is the same for every element, or at every
    step. Not on the way to a rounding or a comparison: 49 * (1/49) is below 1."""
    sharp: set[Symbol] = set()
    for target, value in reversed(operation.each):
        jumps = [value] if target in sharp else [it for it in calls(value) if it.name in _JUMPS]
        sharp |= {it for jump in jumps for it in symbols(jump) if isinstance(it, Local)}
    steady, outside = _Steady(changing), {*LOOP_VALUES[:2], *(t for t, _ in operation.once)}
    outside -= {target for target, _ in operation.each}

    def is_shared(divisor: Expression) -> bool:
        return not any(call.is_impure for call in calls(divisor)) and all(
            it in outside or getattr(it, "index", "") == "shared" for it in symbols(divisor)
        )

    def rule(call: Call) -> Expression | None:
        if call.name in _JUMPS:
            return call
        if call.name != "/" or steady.holds_for(call):
            return None
        dividend, divisor = call.args
        match divisor:
            case Call("exp", (exponent,)):
                return _rewritten(
                    Call("*", (dividend, Call("exp", (Call("neg", (exponent,)),)))), rule
                )
        if is_shared(divisor) or (operation.is_plain and steady.holds_for(divisor)):
            return Call("*", (_rewritten(dividend, rule), Call("/", (1.0, divisor))))
        return None

    for statement in operation.once:
        steady.note(*statement)
    each = []
    for target, value in operation.each:
        each.append((target, value if target in sharp else _rewritten(value, rule)))
        steady.note(target, value)
    return replace(operation, each=tuple(each))


def with_vector_maths(operation: Operation) -> Operation:
    """Our own logarithm, sine, cosine and power, as the C library's take one number at a time."""

    def rule(call: Call) -> Expression | None:
        if call.name in _JUMPS:
            return call
        match call:
            # SymPy writes exp(v/(18*mV)) so, when Brian2 derives an integration step.
            case Call("**", (Call("exp", (exponent,)), power)):
                return Call("exp", (_rewritten(Call("*", (exponent, power)), rule),))
        if call.name not in _IN_VECTORS or call.whole_power is not None:
            return None
        return Call(f"vector {call.name}", tuple(_rewritten(arg, rule) for arg in call.args))

    return replace(operation, each=tuple((t, _rewritten(v, rule)) for t, v in operation.each))


def without_branches(operation: Operation) -> Operation:
    """Whether a spike's target is refractory is a guess that the processor often gets wrong."""

    def rule(call: Call) -> Expression | None:
        match call:
            case Call("where", (flag, Call("+" | "-" as sign, (old, change)), same)) if old == same:
                return Call(sign, (old, Call("only if", (flag, change))))
        return None

    if operation.loop != "pathway" or operation.is_impure or operation.takes_rows_in_lanes:
        return operation
    return replace(operation, each=tuple((t, _rewritten(v, rule)) for t, v in operation.each))


def with_constants_kept(program: Program, changing: Collection[str]) -> Program:
    """Work out once in a run what is costly, differs between cells, and does not change."""
    step: list[Operation] = []
    dtypes = dict(program.dtypes)
    for operation in program.step:
        each, kept = _constants_of(operation, changing) if operation.is_plain else ((), {})
        if kept:
            dtypes |= {element.array: np.dtype(float) for element in kept.values()}
            filling = tuple((element, value) for value, element in kept.items())
            name = f"{operation.name} constants"
            step.append(Operation(name, operation.group, (), filling, keeps_constants=True))
        step.append(replace(operation, each=each) if kept else operation)
    return replace(program, step=tuple(step), dtypes=dtypes)


def _constants_of(
    operation: Operation, changing: Collection[str]
) -> tuple[tuple[Statement, ...], dict[Expression, Element]]:
    steady = _Steady(changing)
    kept: dict[Expression, Element] = {}

    def rule(call: Call) -> Expression | None:
        if not steady.holds_for(call):
            return None
        whole = steady.expanded(call)
        differs = any(getattr(it, "index", "") == "own" for it in symbols(whole))
        if not differs or not any(it.name in COSTLY and not it.whole_power for it in calls(whole)):
            return call
        return kept.setdefault(whole, Element(f"{operation.name} constant {len(kept)}", "own"))

    for statement in operation.once:
        steady.note(*statement)
    each = []
    for target, value in operation.each:
        each.append((target, _rewritten(value, rule)))
        steady.note(target, value)
    return tuple(each), kept
