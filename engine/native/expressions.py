"""From the statements of one block of Brian2's code to ours."""

import ast
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from brian2 import Clock, Synapses
from brian2.core.functions import DEFAULT_CONSTANTS
from brian2.core.namespace import DEFAULT_UNITS
from brian2.core.variables import ArrayVariable, Constant

from triloop.core.errors import InputError
from triloop.engine.model import Unsupported
from triloop.engine.native import functions
from triloop.engine.native.capture import Block
from triloop.engine.native.ir import (
    COSTLY,
    FIRES,
    TERM,
    Call,
    Draw,
    Element,
    Expression,
    Index,
    Local,
    Statement,
    calls,
    symbols,
)
from triloop.engine.native.statements import statements_of
from triloop.engine.native.symbols import LARGEST_EXACT, Symbols, parameter_key

_OPERATORS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.And: "and",
    ast.Or: "or",
    ast.Not: "not",
    ast.USub: "neg",
}
_TRUTHS = {"<", "<=", ">", ">=", "==", "!=", "and", "or", "not"}


@dataclass
class Reader:
    runner: Any
    block: Block
    symbols: Symbols
    own: Index = "own"
    """What Brian2's `_idx` stands for."""
    draws: list[Draw] = field(default_factory=list)
    _draw_index: Index | None = None

    def statements(
        self, draws_as_it_goes: bool
    ) -> tuple[tuple[Statement, ...], tuple[Statement, ...]]:
        """Those that run once, and those for each element. Code that runs on spikes visits few
        elements, so it draws random numbers as it goes."""
        scalar, vector = statements_of(self.block.code, self.block.variables)
        self._draw_index = None if draws_as_it_goes else "shared"
        once = tuple(map(self._statement, scalar))
        self._draw_index = None if draws_as_it_goes else "own"
        return once, tuple(map(self._statement, vector))

    def draw(self, function: str) -> Expression:
        """A value of rand or randn."""
        if not self._draw_index:
            return Call(function, ())
        element = Element(f"{self.runner.name}.draw {len(self.draws)}", self._draw_index)
        self.symbols.dtypes[element.array] = np.dtype(float)
        self.draws.append(Draw(element, "uniform" if function == "rand" else "normal"))
        return element

    def element(self, name: str) -> Element:
        found = self.name(name)
        assert isinstance(found, Element)
        return found

    def name(self, name: str) -> Expression:
        variable, group = self.block.variables.get(name), self.runner.group
        if name in ("_synaptic_var", "_cond"):
            return TERM if name == "_synaptic_var" else FIRES
        if isinstance(variable, ArrayVariable):
            return self._array(name, variable)
        own = name in group.variables
        if not own and name in DEFAULT_CONSTANTS:
            return float(DEFAULT_CONSTANTS[name].value)
        if isinstance(variable, Constant):
            if not own and name in DEFAULT_UNITS and variable.value == float(DEFAULT_UNITS[name]):
                return float(variable.value)
            # Brian2's own, such as N, hide a parameter of the same name.
            key = parameter_key(group.name, f"own {name}" if own else name)
            return self.symbols.parameter(key, variable.value)
        return Local(f"{self.runner.name}.{name}")

    def _statement(self, statement: Any) -> Statement:
        target = self.name(statement.var)
        assert isinstance(target, Element | Local)
        if isinstance(target, Element) and target.array in self.symbols.fixed:
            raise InputError(f"{self.runner.group.name} writes {target.array}, outside the model.")
        value = self._value_of(statement)
        if statement.op not in ("=", ":="):
            value = Call(statement.op.removesuffix("="), (target, value))
        # All arithmetic is in floating point, so an assignment has to round as its type would.
        kind = np.dtype(statement.dtype).kind
        if kind in "iu":
            value = Call("int", (value,))
        elif kind == "b" and target != FIRES and getattr(value, "name", "") not in _TRUTHS:
            value = Call("!=", (value, 0.0))
        condition = getattr(self.block.variables.get(statement.var), "conditional_write", None)
        if condition is not None and condition.name not in self.block.unconditional:
            assert isinstance(target, Element)
            allowed = Element(self.symbols.key(condition), target.index)
            value = Call("where", (allowed, value, target))
        return target, value

    def _value_of(self, statement: Any) -> Expression:
        """Exact integration puts `int(not_refractory)` inside each exponential. For each value
        of such a boolean, Brian2 also offers a form in which those are constants of the loop."""
        drawn = len(self.draws)
        value = self._parsed(statement.expr)
        cases = dict(getattr(statement, "boolean_simplified_expressions", None) or {})
        if not cases or len(self.draws) > drawn:
            return value
        flags = statement.used_boolean_variables
        booleans = set(map(self.name, flags))
        costly = (call for call in calls(value) if call.name in COSTLY)
        if not any(booleans.intersection(symbols(call)) for call in costly):
            return value

        def chosen(known: tuple[tuple[str, bool], ...]) -> Expression:
            if len(known) == len(flags):
                return self._parsed(cases[known])
            flag = flags[len(known)]
            either = (chosen((*known, (flag, truth))) for truth in (True, False))
            return Call("where", (self.name(flag), *either))

        return chosen(())

    def _parsed(self, text: Any) -> Expression:
        return self._expression(ast.parse(str(text).strip(), mode="eval").body)

    def _expression(self, node: ast.expr) -> Expression:
        match node:
            case ast.Constant(value=int() as value) if value > LARGEST_EXACT:
                return self.symbols.parameter(f"the number {value}", value)
            case ast.Constant(value=int() | float() as value):
                return float(value)
            case ast.Name(id=name):
                return self.name(name)
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self._expression(operand)
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
                return Call(_OPERATORS[type(op)], (self._expression(operand),))
            case (
                ast.BinOp(left=left, op=op, right=right)
                | ast.Compare(left=left, ops=[op], comparators=[right])
            ) if type(op) in _OPERATORS:
                return Call(_OPERATORS[type(op)], (self._expression(left), self._expression(right)))
            case ast.BoolOp(op=op, values=[first, *others]):
                result = self._expression(first)
                for other in others:
                    result = Call(_OPERATORS[type(op)], (result, self._expression(other)))
                return result
            case ast.Call(func=ast.Name(id=name), args=args):
                return functions.call(self, name, tuple(map(self._expression, args)))
        raise Unsupported(f"{self.runner.group.name} has the expression {ast.unparse(node)}")

    def _array(self, name: str, variable: ArrayVariable) -> Expression:
        if isinstance(variable.owner, Clock):
            return self.symbols.time(variable.owner, variable.name)
        group, index = self.runner.group, self._index(name)
        if isinstance(group, Synapses) and index == "own":
            for side in ("pre", "post"):
                if variable is group.variables[f"_synaptic_{side}"]:
                    return Local(side)
        return Element(self.symbols.key(variable), index)

    def _index(self, name: str) -> Index:
        index = self.block.indices[name]
        if index == "0" or self.block.variables[name].scalar:
            return "shared"
        if index == "_idx":
            return self.own
        if index not in self.block.variables:
            self.block.variables[index] = self.runner.group.variables[index]
        match self.name(index):
            case Local("pre"):
                return "pre"
            case Local("post"):
                return "post"
            case Element() as through:
                return through
        raise Unsupported(f"{self.runner.group.name} has the computed index {index}")
