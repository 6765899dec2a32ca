"""Passes that make a loop's arithmetic cheaper. The first two change the last digit."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace

from triloop.engine.native.algebra import substituted
from triloop.engine.native.ir import (
    COSTLY,
    LOOP_VALUES,
    Call,
    Element,
    Expression,
    Index,
    Local,
    Operation,
    Statement,
    Symbol,
    calls,
    symbols,
)

_JUMPS = {"<", "<=", ">", ">=", "==", "!=", "int", "floor", "ceil", "%", "//", "sign", "look up"}
_SIDES: tuple[Index, Index] = "pre", "post"
_IN_VECTORS = {"log", "sin", "cos", "**"}


def _rewritten(expression: Expression, rule: Callable[[Call], Expression | None]) -> Expression:
    """From the top down. Where `rule` gives None, it is tried on the arguments."""
    if not isinstance(expression, Call):
        return expression
    if (changed := rule(expression)) is not None:
        return changed
    return Call(expression.name, tuple(_rewritten(arg, rule) for arg in expression.args))


class _Fixed:
    """Follows an operation's statements, and knows which values read only `is_fixed` symbols."""

    def __init__(self, is_fixed: Callable[[Symbol], bool], once: Iterable[Statement]) -> None:
        self._is_fixed = is_fixed
        self._locals: dict[Symbol, Expression] = {}
        for statement in once:
            self.note(*statement)

    @classmethod
    def through_a_run(cls, operation: Operation, changing: Collection[str]) -> "_Fixed":
        return cls(lambda it: isinstance(it, Element) and it.array not in changing, operation.once)

    def note(self, target: Symbol, value: Expression) -> None:
        if isinstance(target, Local) and self.holds_for(value):
            self._locals[target] = substituted(value, self._locals)
        else:
            self._locals.pop(target, None)

    def holds_for(self, expression: Expression) -> bool:
        return not any(call.is_impure for call in calls(expression)) and all(
            symbol in self._locals or self._is_fixed(symbol) for symbol in symbols(expression)
        )

    def costly_parts(
        self, each: Iterable[Statement], index: Index, name: str
    ) -> tuple[tuple[Statement, ...], dict[Expression, Element]]:
        """The statements with an array in the place of each costly value that is fixed but for
        `index`, and those values in terms of arrays alone."""
        parts: dict[Expression, Element] = {}

        def rule(call: Call) -> Expression | None:
            if not self.holds_for(call):
                return None
            whole = substituted(call, self._locals)
            differs = any(getattr(it, "index", "") == index for it in symbols(whole))
            is_costly = any(it.name in COSTLY and not it.whole_power for it in calls(whole))
            if not (differs and is_costly):
                return call
            return parts.setdefault(whole, Element(f"{name} {len(parts)}", index))

        rewritten = []
        for target, value in each:
            rewritten.append((target, _rewritten(value, rule)))
            self.note(target, value)
        return tuple(rewritten), parts


def with_reciprocals(operation: Operation, changing: Collection[str]) -> Operation:
    """Multiply by the reciprocal of a divisor that is the same for every element, or at every
    step. Not on the way to a rounding or a comparison: 49 * (1/49) is below 1."""
    sharp: set[Symbol] = set()
    for target, value in reversed(operation.each):
        jumps = [value] if target in sharp else [it for it in calls(value) if it.name in _JUMPS]
        sharp |= {it for jump in jumps for it in symbols(jump) if isinstance(it, Local)}
    steady = _Fixed.through_a_run(operation, changing)
    outside = {*LOOP_VALUES[:2], *(target for target, _ in operation.once)}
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


def with_constants_kept(operation: Operation, changing: Collection[str]) -> Iterator[Operation]:
    """Work out once in a run what is costly, differs between cells, and does not change."""
    if operation.is_plain:
        name, steady = f"{operation.name} constants", _Fixed.through_a_run(operation, changing)
        each, parts = steady.costly_parts(operation.each, "own", name)
        if filling := tuple((element, value) for value, element in parts.items()):
            yield Operation(name, operation.group, (), filling, prepares="run")
            operation = replace(operation, each=each)
    yield operation


def with_sides_apart(operation: Operation) -> Iterator[Operation]:
    """Work out once for each neuron what is costly and the same in all its synapses, such as the
    rate that they read."""
    writes_shared = any(isinstance(target, Element) for target, _ in operation.once)
    if operation.loop == "synapses" and operation.independent and not writes_shared:
        assert operation.sides
        for side, group in zip(_SIDES, operation.sides, strict=True):
            name, of_side = f"{operation.name} by {side}", _Fixed(_on(side), operation.once)
            each, parts = of_side.costly_parts(operation.each, side, name)
            own = {
                it: replace(it, index="own")
                for it in (*operation.elements, *parts.values())
                if it.index == side
            }
            if filling := tuple((own[it], substituted(value, own)) for value, it in parts.items()):
                yield Operation(name, group, (), filling, period=operation.period, prepares="step")
                operation = replace(operation, each=each)
    yield operation


def _on(side: Index) -> Callable[[Symbol], bool]:
    return lambda it: it in LOOP_VALUES[:2] or getattr(it, "index", "") in (side, "shared", "whole")
