"""From Brian2 objects to operations.

Brian2 still resolves the names, checks the units and writes the integration step. We take
over where it would generate code.
"""

import ast
import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from brian2 import CodeRunner, NeuronGroup, Synapses
from brian2.core.functions import DEFAULT_CONSTANTS, DEFAULT_FUNCTIONS
from brian2.core.namespace import DEFAULT_UNITS
from brian2.core.variables import ArrayVariable, Constant

from triloop.core.errors import InputError
from triloop.engine.devices import NumpyDevice, preferring, using
from triloop.engine.model import Model, explaining_mistakes
from triloop.engine.native.cpp import CPP_CALLS
from triloop.engine.native.ir import (
    FIRES,
    TERM,
    Call,
    Draw,
    Element,
    Expression,
    Index,
    Local,
    Operation,
    Program,
    Statement,
    Trigger,
)
from triloop.engine.native.statements import statements_of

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
_INDICES: dict[str, Index] = {
    "0": "shared",
    "_idx": "own",
    "_presynaptic_idx": "pre",
    "_postsynaptic_idx": "post",
}
_LOOP_VALUES = {"_synaptic_pre": "pre", "_synaptic_post": "post"}


@dataclass(eq=False)
class _Block:
    """What Brian2 hands to a code generator."""

    code: str
    variables: dict[str, Any]
    indices: dict[str, str]
    unconditional: Collection[str]
    """Conditions, such as not_refractory, that this code's assignments ignore."""


class _CapturingDevice(NumpyDevice):
    def code_object(
        self,
        owner: Any,
        name: str,
        abstract_code: dict[None, str],
        variables: dict[str, Any],
        template_name: str,
        variable_indices: dict[str, str],
        override_conditional_write: Collection[str] = (),
        **ignored: Any,
    ) -> _Block:
        return _Block(abstract_code[None], variables, variable_indices, override_conditional_write)


def lower(model: Model) -> Program:
    fixed: dict[str, Any] = {}
    dtypes = {key: np.dtype(variable.dtype) for key, variable in model.variables.items()}

    def operations(objects: list[Any]) -> tuple[Operation, ...]:
        found: list[Operation] = []
        for obj in objects:
            if not obj.active:
                continue
            if not isinstance(obj, CodeRunner):
                with explaining_mistakes(obj.name):
                    obj.equations.check_units(obj, run_namespace=model.namespace)
                continue
            _require_supported(obj)
            with explaining_mistakes(obj.group.name):
                if block := obj.create_default_code_object(model.namespace):
                    found += _Lowering(obj, block, model, fixed, dtypes).operations()
        return tuple(found)

    with using(_CapturingDevice()), preferring(model.preferences):
        before, after = model.trial_runners()
        step = operations(model.network.sorted_objects)
        return Program(
            operations(before), step, operations(after), fixed, dtypes, frozenset(model.driven)
        )


def parameter_key(group: str, name: str) -> str:
    return f"{group}.{name} (parameter)"


def parameter_array(key: str, value: Any) -> Any:
    if math.isnan(number := float(value)):
        raise InputError(f"{key} is NaN.")
    return np.array([number])


def _unsupported(where: str, what: str) -> InputError:
    return InputError(
        f"{where} uses {what}, which the native engine does not run. Use the standalone engine."
    )


def _require_supported(runner: CodeRunner) -> None:
    group = runner.group
    if runner.template not in ("stateupdate", "summed_variable", "threshold", "reset", "synapses"):
        raise _unsupported(runner.name, f"Brian2's {runner.template} template")
    members = [group.source, group.target] if isinstance(group, Synapses) else [group]
    if not all(isinstance(member, NeuronGroup) for member in members):
        raise _unsupported(group.name, "a subgroup")


@dataclass
class _Lowering:
    runner: CodeRunner
    block: _Block
    model: Model
    fixed: dict[str, Any]
    dtypes: dict[str, np.dtype]
    draws: list[Draw] = field(default_factory=list)
    draw_index: Index = "shared"

    def operations(self) -> list[Operation]:
        operation = self.operation()
        group = self.runner.group
        if not operation.emits or self.runner.event != "spike" or group._refractory is False:
            return [operation]
        # Brian2 does this in its threshold template, outside the abstract code.
        enter_refractoriness = (
            (Element(f"{group.name}.not_refractory", "own"), 0.0),
            (Element(f"{group.name}.lastspike", "own"), self.time(group.clock, "t")),
        )
        name, trigger = f"{operation.name} refractoriness", Trigger(operation.emits, "own")
        period = operation.period
        return [
            operation,
            Operation(name, group.name, (), enter_refractoriness, period=period, trigger=trigger),
        ]

    @property
    def spikes(self) -> str:
        source = self.runner.source if self.runner.template == "synapses" else self.runner.group
        return f"{source.name}.{self.runner.event} events"

    @property
    def trigger(self) -> Trigger | None:
        if self.runner.template == "reset":
            return Trigger(self.spikes, "own")
        if self.runner.template == "synapses":
            return Trigger(self.spikes, self.runner.prepost)
        return None

    def period(self, clock: Any) -> str | None:
        if self.model.period(clock) == 1:
            return None
        return self.parameter(f"{clock.name} period", self.model.period(clock)).array

    def time(self, clock: Any, name: str) -> Expression:
        """Between its ticks, a slower clock shows the next one, as in Brian2."""
        if not (period := self.period(clock)):
            return self.parameter("dt", self.model.clock.dt_) if name == "dt" else Local(name)
        dt = self.parameter(f"{clock.name} dt", clock.dt_)
        tick = Call("ceil", (Call("/", (Local("timestep"), Element(period, "shared"))),))
        values: dict[str, Expression] = {"dt": dt, "timestep": tick, "t": Call("*", (tick, dt))}
        return values[name]

    def operation(self) -> Operation:
        group = self.runner.group
        scalar, vector = statements_of(self.block.code, self.block.variables)
        once = tuple(map(self.statement, scalar))
        self.draw_index = "own"
        each = tuple(map(self.statement, vector))
        summed = getattr(self.runner, "target_var", None)
        onto_source = summed is not None and self.runner.target_varname.endswith("_pre")
        return Operation(
            name=self.runner.name,
            group=group.name,
            once=once,
            each=each,
            sides=(group.source.name, group.target.name) if isinstance(group, Synapses) else None,
            total=None if summed is None else f"{summed.owner.name}.{summed.name}",
            total_side="pre" if onto_source else "post",
            draws=tuple(self.draws),
            period=self.period(self.runner.clock),
            trigger=self.trigger,
            emits=self.spikes if self.runner.template == "threshold" else None,
        )

    def statement(self, statement: Any) -> Statement:
        target = self.name(statement.var)
        assert isinstance(target, Element | Local)
        value = self.expression(ast.parse(str(statement.expr).strip(), mode="eval").body)
        if statement.op not in ("=", ":="):
            value = Call(statement.op.removesuffix("="), (target, value))
        # All arithmetic is in doubles, so an assignment has to round as its type would.
        if np.dtype(statement.dtype).kind in "iu":
            value = Call("int", (value,))
        condition = getattr(self.block.variables.get(statement.var), "conditional_write", None)
        if condition is not None and condition.name not in self.block.unconditional:
            assert isinstance(target, Element)
            allowed = Element(f"{condition.owner.name}.{condition.name}", target.index)
            value = Call("where", (allowed, value, target))
        return target, value

    def expression(self, node: ast.expr) -> Expression:
        match node:
            case ast.Constant(value=int() | float() as value):
                return float(value)
            case ast.Name(id=name):
                return self.name(name)
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self.expression(operand)
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
                return Call(_OPERATORS[type(op)], (self.expression(operand),))
            case (
                ast.BinOp(left=left, op=op, right=right)
                | ast.Compare(left=left, ops=[op], comparators=[right])
            ) if type(op) in _OPERATORS:
                return Call(_OPERATORS[type(op)], (self.expression(left), self.expression(right)))
            case ast.BoolOp(op=op, values=[first, *others]):
                result = self.expression(first)
                for other in others:
                    result = Call(_OPERATORS[type(op)], (result, self.expression(other)))
                return result
            case ast.Call(func=ast.Name(id=name), args=args):
                return self.call(name, args)
        raise _unsupported(self.runner.group.name, repr(ast.unparse(node)))

    def call(self, name: str, args: list[ast.expr]) -> Expression:
        function = self.block.variables.get(name, DEFAULT_FUNCTIONS.get(name))
        built_in = name in DEFAULT_FUNCTIONS and function.pyfunc is DEFAULT_FUNCTIONS[name].pyfunc
        # Code that runs on spikes visits few elements, so it draws as it goes.
        if built_in and name in ("rand", "randn") and not self.trigger:
            element = Element(f"{self.runner.name}.draw {len(self.draws)}", self.draw_index)
            self.dtypes[element.array] = np.dtype(float)
            self.draws.append(Draw(element, "uniform" if name == "rand" else "normal"))
            return element
        if not built_in or name not in CPP_CALLS:
            raise _unsupported(self.runner.group.name, f"the function {name}")
        return Call(name, tuple(map(self.expression, args)))

    def name(self, name: str) -> Expression:
        variable = self.block.variables.get(name)
        if name == "_synaptic_var":
            return TERM
        if name == "_cond":
            return FIRES
        if isinstance(variable, ArrayVariable):
            return self.array(name, variable)
        own = name in self.runner.group.variables
        if not own and name in DEFAULT_CONSTANTS:
            return float(DEFAULT_CONSTANTS[name].value)
        if not own and name in DEFAULT_UNITS and isinstance(variable, Constant):
            return float(variable.value)
        if isinstance(variable, Constant):
            # Brian2's own, such as N, hide a parameter of the same name.
            key = parameter_key(self.runner.group.name, f"own {name}" if own else name)
            return self.parameter(key, variable.value)
        return Local(f"{self.runner.name}.{name}")

    def parameter(self, key: str, value: Any) -> Element:
        self.fixed[key] = parameter_array(key, value)
        self.dtypes[key] = np.dtype(float)
        return Element(key, "shared")

    def array(self, name: str, variable: ArrayVariable) -> Expression:
        key = f"{variable.owner.name}.{variable.name}"
        if variable.owner.name not in self.model.groups:
            if variable.name not in ("t", "dt", "timestep"):
                raise InputError(f"{self.runner.group.name} reads {key}, outside the model.")
            return self.time(variable.owner, variable.name)
        if variable.name in _LOOP_VALUES:
            return Local(_LOOP_VALUES[variable.name])
        if key not in self.model.variables:
            if variable.owner.name in self.model.synapses:
                raise _unsupported(self.runner.group.name, name)
            self.fixed[key] = np.array(variable.get_value())
            self.dtypes[key] = self.fixed[key].dtype
        return Element(key, self.index(name))

    def index(self, name: str) -> Index:
        index = self.block.indices[name]
        if index in _INDICES:
            return _INDICES[index]
        through = self.name(index)
        if not isinstance(through, Element):
            raise _unsupported(self.runner.group.name, f"the computed index {index}")
        return through
