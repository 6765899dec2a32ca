"""What an operation computes when one of its inputs is zero.

Unlike a computer algebra system, this never turns 0/x or 0*log(x) into 0: in floating point
they can be NaN, and skipping them would hide a divergence that Brian2 shows.
"""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from triloop.core.state import Array
from triloop.engine.native.ir import Call, Element, Expression, Operation, Symbol, calls

_FOLDS: dict[str, Callable[..., float]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "neg": np.negative,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "int": np.trunc,
    **{
        name: getattr(np, name)
        for name in ("abs", "clip", "cos", "exp", "expm1", "log1p", "sign", "sin", "sqrt", "tanh")
    },
}
_KEEPS_FINITE = {
    *("+", "-", "*", "neg", "<", "<=", ">", ">=", "==", "!=", "and", "or", "not"),
    *("abs", "arctan", "ceil", "cos", "floor", "int", "sign", "sin", "tanh"),
}


def substituted(expression: Expression, known: Mapping[Any, Expression]) -> Expression:
    if isinstance(expression, Call):
        return Call(expression.name, tuple(substituted(arg, known) for arg in expression.args))
    return known.get(expression, expression)


def is_evaluable(expression: Expression) -> bool:
    return all(call.name in _FOLDS for call in calls(expression))


def evaluated(expression: Expression, known: Mapping[Symbol, Array]) -> Array:
    """In NumPy, given all its symbols."""
    if isinstance(expression, Call):
        args = (evaluated(arg, known) for arg in expression.args)
        return np.asarray(_FOLDS[expression.name](*args))
    return np.array(expression) if isinstance(expression, float) else known[expression]


@dataclass(frozen=True)
class Algebra:
    """Simplifies expressions, given which arrays change from step to step."""

    changing: Collection[str]

    def results(self, operation: Operation, zero: Symbol | None = None) -> dict[Symbol, Expression]:
        """The final value of every symbol that the operation assigns."""
        known: dict[Symbol, Expression] = {zero: 0.0} if zero else {}
        for target, value in (*operation.once, *operation.each):
            known[target] = self._evaluate(value, known)
        return known

    def invariant(self, expression: Expression) -> bool:
        """Whether the value is the same for all elements, all through a trial."""
        if isinstance(expression, Call):
            return not expression.is_impure and all(map(self.invariant, expression.args))
        if isinstance(expression, Element):
            return expression.index == "shared" and expression.array not in self.changing
        return isinstance(expression, float)

    def _evaluate(self, expression: Expression, known: dict[Symbol, Expression]) -> Expression:
        if isinstance(expression, float):
            return expression
        if not isinstance(expression, Call):
            return known.get(expression, expression)
        name, args = expression.name, tuple(self._evaluate(arg, known) for arg in expression.args)
        if name in _FOLDS and all(isinstance(arg, float) for arg in args):
            with np.errstate(all="ignore"):
                return float(_FOLDS[name](*args))
        form: tuple[Any, ...] = (name, *args)
        match form:
            case ("+", 0.0, x) | ("+" | "-", x, 0.0) | ("*", 1.0, x) | ("*" | "/", x, 1.0):
                return x
            case ("*", 0.0, x) | ("*", x, 0.0) if self._is_finite(x):
                return 0.0
            case ("/", 0.0, x) if self.invariant(x):
                return 0.0
        return Call(name, args)

    def _is_finite(self, expression: Expression) -> bool:
        """Whether finite variables make the value finite.

        Invariant values count as finite: the first step of a trial skips nothing, so one that
        is not makes the run diverge there.
        """
        if isinstance(expression, float):
            return math.isfinite(expression)
        if not isinstance(expression, Call) or self.invariant(expression):
            return True
        form: tuple[Any, ...] = (expression.name, *expression.args)
        match form:
            case ("/", x, divisor):
                return self._is_finite(x) and self.invariant(divisor)
            case ("**", x, float(power)):
                return self._is_finite(x) and power >= 0 and power.is_integer()
            case ("clip", x, low, high):
                return self._is_finite(x) and self.invariant(low) and self.invariant(high)
        return expression.name in _KEEPS_FINITE and all(map(self._is_finite, expression.args))
