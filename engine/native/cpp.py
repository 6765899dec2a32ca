"""From operations to one C++ source file, in which every number is a run-time input."""

import math
from dataclasses import dataclass, field

import numpy as np

from triloop.engine.native.ir import (
    FIRES,
    TERM,
    Call,
    Element,
    Expression,
    Local,
    Operation,
    Program,
)
from triloop.engine.templating import TEMPLATES

_FROM_LIBM = ("sin", "cos", "tan", "sinh", "cosh", "sqrt", "log", "log10", "log1p", "floor", "ceil")

CPP_CALLS = {
    **{sign: f"({{}} {sign} {{}})" for sign in "+-*/"},
    **{sign: f"truth({{}} {sign} {{}})" for sign in ("<", "<=", ">", ">=", "==", "!=")},
    **{name: f"__builtin_{name}({{}})" for name in _FROM_LIBM},
    **{f"arc{name}": f"__builtin_a{name}({{}})" for name in ("sin", "cos", "tan")},
    **{name: f"maths::{name}({{}})" for name in ("exp", "expm1", "exprel", "tanh", "sign")},
    "rand": "random.next()",
    "randn": "random.next_normal()",
    "where": "({} != 0 ? {} : {})",
    "neg": "(-{})",
    "not": "truth({} == 0)",
    "and": "truth(({} != 0) & ({} != 0))",
    "or": "truth(({} != 0) | ({} != 0))",
    "//": "__builtin_floor({} / {})",
    "%": "maths::modulo({}, {})",
    "**": "__builtin_pow({}, {})",
    "abs": "__builtin_fabs({})",
    "int": "__builtin_trunc({})",
    "clip": "maths::clip({}, {}, {})",
    "timestep": "maths::timestep({}, {})",
}
_CPP_TYPES = {"f8": "double", "f4": "float", "b1": "bool"}
_LOOP_VALUES = {
    "t": "now.t",
    "timestep": "double(now.step)",
    "pre": "double(pre)",
    "post": "double(post)",
}


@dataclass(frozen=True)
class Source:
    text: str
    slots: tuple[str, ...]
    """The arrays whose addresses the program takes, in order."""


def generate(program: Program) -> Source:
    writer = _Writer(program)
    text = TEMPLATES.get_template("model.cpp.j2").render(program=program, cpp=writer)
    return Source(text, tuple(writer.slots))


@dataclass
class _Writer:
    """What the template calls. Symbols are numbered, so no name of the user's becomes code."""

    program: Program
    slots: dict[str, int] = field(default_factory=dict)
    _numbers: dict[Element | Local, int] = field(default_factory=dict)

    @property
    def term(self) -> str:
        return self.value(TERM)

    @property
    def fires(self) -> str:
        return self.value(FIRES)

    def slot(self, array: str) -> int:
        return self.slots.setdefault(array, len(self.slots))

    def type(self, array: str) -> str:
        dtype: np.dtype = self.program.dtypes[array]
        return _CPP_TYPES.get(dtype.str[1:], f"{dtype.name}_t")

    def arrays(self, operation: Operation) -> list[str]:
        used = [element.array for element in operation.elements]
        return list(dict.fromkeys([*used, *([operation.total] if operation.total else [])]))

    def watched(self) -> dict[str, str]:
        """The arrays whose nonzero elements are tracked, each with its group."""
        return {
            op.silent_when.array: op.sides[0]
            for op in self.program.step
            if op.silent_when and op.sides
        }

    def place(self, element: Element) -> str:
        index = element.index
        array = self.slot(element.array)
        if not isinstance(index, Element):
            return f"a{array}[{'0' if index == 'shared' else index}]"
        if index.array not in self.program.computed_indices:
            return f"a{array}[Int({self.value(index)})]"
        return f"a{array}[within({self.value(index)}, n{array}, strayed{self.slot(index.array)})]"

    def bounded(self, operation: Operation) -> list[str]:
        """The arrays that it reaches through a computed index."""
        computed = self.computed(operation)
        reached = (e for e in operation.elements if getattr(e.index, "array", None) in computed)
        return list(dict.fromkeys(element.array for element in reached))

    def computed(self, operation: Operation) -> list[str]:
        return [name for name in self.program.computed_indices if name in operation.indices]

    def value(self, expression: Expression) -> str:
        match expression:
            case float() if math.isfinite(expression):
                return f"({expression!r})"
            case float():
                return "__builtin_inf()" if expression > 0 else "(-__builtin_inf())"
            case Local(name) if name in _LOOP_VALUES:
                return _LOOP_VALUES[name]
            case Call("**", (base, float(power))) if power in (2, 3, 4):
                return f"maths::power<{int(power)}>({self.value(base)})"
            case Call("clip", (value, low, math.inf)):
                return f"maths::at_least({self.value(value)}, {self.value(low)})"
            case Call("int", (Call("<" | "<=" | ">" | ">=" | "==" | "!=" | "and" | "or") as test,)):
                return self.value(test)
            case Call(name, args):
                return CPP_CALLS[name].format(*map(self.value, args))
        return f"v{self._numbers.setdefault(expression, len(self._numbers))}"

    def loads(self, operation: Operation, *indices: str) -> str:
        """Read the elements with these kinds of index; "other" is an index array. With
        "strided", a synaptic value that is the same everywhere is read in one place."""
        strided = self.program.maybe_uniform(operation) if "strided" in indices else ()

        def place(element: Element) -> str:
            if element.array in strided:
                return f"a{self.slot(element.array)}[own * stride{self.slot(element.array)}]"
            return self.place(element)

        return " ".join(
            f"double {self.value(element)} = {place(element)};"
            for element in operation.elements
            if (element.index if isinstance(element.index, str) else "other") in indices
        )

    def statements(self, operation: Operation, part: str) -> str:
        """The `once` or `each` part, with its results stored."""
        statements = getattr(operation, part)
        targets = dict.fromkeys(target for target, _ in statements)
        lines = [f"double {self.value(t)};" for t in targets if isinstance(t, Local)]
        lines += [f"{self.value(target)} = {self.value(value)};" for target, value in statements]
        lines += [f"{self.place(t)} = {self.value(t)};" for t in targets if isinstance(t, Element)]
        return "\n".join(lines)
