"""From operations to one C++ source file, in which every number is a run-time input."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from triloop.engine.native.ir import (
    FIRES,
    TERM,
    USER,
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
    **{f"vector {name}": f"maths::{name}({{}})" for name in ("log", "sin", "cos")},
    "vector **": "maths::pow({}, {})",
    "row at": "maths::row_at({}, {}, {}, {})",
    "look up": "maths::look_up({}, {}, {}, {})",
    "rank": "maths::rank({}, {})",
    "poisson": "random.next_poisson({})",
    "rand": "random.next()",
    "randn": "random.next_normal()",
    "where": "({} != 0 ? {} : {})",
    "only if": "maths::only_if({} != 0, {})",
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
_EXACT_CALLS = {
    **{name: f"__builtin_{name}l({{}})" for name in ("floor", "ceil")},
    "//": "exact::quotient({}, {})",
    "%": "exact::modulo({}, {})",
    "**": "__builtin_powl({}, {})",
    "abs": "__builtin_fabsl({})",
    "int": "__builtin_truncl({})",
    "clip": "__builtin_fminl(__builtin_fmaxl({}, {}), {})",
}
"""For code with 64-bit integers, which a double cannot hold but a long double can."""
_TAKE_LANES = {
    *("+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!=", "neg", "not", "and", "or", "clip"),
    *("exp", "expm1", "exprel", "tanh", "sign", "timestep", "rank"),
    *(name for name in CPP_CALLS if name.startswith("vector")),
}
"""Other functions are called for each lane in turn."""
_WITHIN_COMPILERS_REACH = 2
_CPP_TYPES = {"f8": "double", "f4": "float", "b1": "bool"}
_LOOP_VALUES = {
    "t": "now.t",
    "timestep": "double(now.step)",
    "pre": "double(pre)",
    "post": "double(post)",
    "own": "double(own)",
    "count": "double(count)",
}


@dataclass(frozen=True)
class Source:
    text: str
    slots: tuple[str, ...]
    """The arrays whose addresses the program takes, in order."""
    flags: tuple[str, ...] = ()
    """What users' functions need of the compiler."""


def generate(program: Program) -> Source:
    writer = _Writer(program)
    text = TEMPLATES.get_template("model.cpp.j2").render(program=program, cpp=writer)
    # Brian2 numbers unnamed objects by how many are alive, which must not cause a new build.
    text = re.sub(r"// .*", lambda comment: re.sub(r"_\d+", "", comment[0]), text)
    flags = tuple(flag for function in program.functions for flag in function.flags)
    return Source(text, tuple(writer.slots), flags)


@dataclass
class _Writer:
    """What the template calls. Symbols are numbered, so no name of the user's becomes code."""

    program: Program
    slots: dict[str, int] = field(default_factory=dict)
    _numbers: dict[Element | Local, int] = field(default_factory=dict)
    real: str = "double"
    """Or "long double", or "Lanes" for several elements at once."""

    def begin(self, operation: Operation) -> str:
        """Chooses the type in which the operation calculates."""
        values = {element.array for element in operation.elements} - operation.indices
        dtypes = (self.program.dtypes[array] for array in values)
        is_wide = any(dtype.kind in "iu" and dtype.itemsize == 8 for dtype in dtypes)
        self.real = "long double" if is_wide else "double"
        return ""

    def fills_lanes(self, operation: Operation) -> bool:
        """Circuits have many groups too small for a whole vector. The compiler takes those in
        shorter ones, so their loops are left to it unless it would give up."""
        if self.program.rounds_as_written and operation.costly_calls <= _WITHIN_COMPILERS_REACH:
            return False
        return (operation.independent or operation.takes_rows_in_lanes) and self.real == "double"

    def in_lanes(self, operation: Operation) -> str:
        """The loop's body for the elements from `own` on."""
        lines = []
        for element in operation.elements:
            if isinstance(index := element.index, Element):
                place = (
                    f"[&](double {self.value(index)}) {{ return double({self.place(element)}); }}"
                )
                found = f"spread<Lanes>(lanewise({place}, {self.value(index)}))"
                lines.append(f"Lanes {self.value(element)} = {found};")
            elif index == "own":
                lines.append(f"Lanes {self.value(element)} = load(&{self.place(element)}, lanes);")
        stored = (
            f"store(&{self.place(it)}, {self.value(it)}, lanes);"
            for it in operation.written
            if it.index == "own"
        )
        return "\n".join([*lines, self.lane_statements(operation), *stored])

    def lane_statements(self, operation: Operation) -> str:
        lanes, targets = replace(self, real="Lanes"), dict.fromkeys(t for t, _ in operation.each)
        lines = [f"Lanes {self.value(it)};" for it in targets if isinstance(it, Local)]
        lines += [f"{self.value(t)} = spread<Lanes>({lanes.value(v)});" for t, v in operation.each]
        return "\n".join(lines)

    def _lanewise(self, call: Call) -> str:
        numbers = [k for k, arg in enumerate(call.args) if getattr(arg, "index", "") != "whole"]
        args = self.values(call.args)
        named = (f"x{k}" if k in numbers else arg for k, arg in enumerate(args))
        body = CPP_CALLS[call.name].format(*named)
        function = f"[&]({', '.join(f'double x{k}' for k in numbers)}) {{ return {body}; }}"
        return f"lanewise({function}, {', '.join(args[k] for k in numbers)})"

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
            at = "0" if index == "shared" else str(index)
        elif index.array in self.program.computed_indices:
            at = f"within({self.value(index)}, n{array}, strayed{self.slot(index.array)})"
        else:
            at = f"Int({self.value(index)})"
        widths = (f" * {len(it)}" for it in self.program.records if element.array in it)
        return f"a{array}[{at}{''.join(widths)}]"

    def scattered(self, operation: Operation) -> list[Element]:
        """The synaptic values to fetch ahead: one of each record, and those that change."""
        others = {name for record in self.program.records for name in record[1:]}
        return [it for it in operation.written if it.index == "own" and it.array not in others]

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
            case Element(array, "whole"):
                return f"a{self.slot(array)}"
            case Call(name, args) if name in _EXACT_CALLS and self.real == "long double":
                return _EXACT_CALLS[name].format(*map(self.value, args))
            case Call(name, args) if name.startswith(USER):
                return f"double({name}({', '.join(map(self.value, args))}))"
            case Call("**", (base, _)) if expression.whole_power:
                return f"maths::power<{expression.whole_power}>({self.value(base)})"
            case Call("clip", (value, low, math.inf)):
                return f"maths::at_least({self.value(value)}, {self.value(low)})"
            case Call("int", (Call("<" | "<=" | ">" | ">=" | "==" | "!=" | "and" | "or") as test,)):
                return self.value(test)
            case Call("where", args) if self.real == "Lanes":
                return f"where({', '.join(self.values(args))})"
            case Call(name) if self.real == "Lanes" and name not in _TAKE_LANES:
                return self._lanewise(expression)
            case Call(name, args):
                return CPP_CALLS[name].format(*map(self.value, args))
        return f"v{self._numbers.setdefault(expression, len(self._numbers))}"

    def values(self, expressions: Iterable[Expression]) -> list[str]:
        return list(map(self.value, expressions))

    def loads(self, operation: Operation, *indices: str) -> str:
        """Read the elements with these kinds of index; "other" is an index array. With
        "strided", a synaptic value that is the same everywhere is read in one place."""
        strided = self.program.maybe_uniform(operation) if "strided" in indices else ()

        def place(element: Element) -> str:
            if element.array in strided:
                return f"a{self.slot(element.array)}[own * stride{self.slot(element.array)}]"
            return self.place(element)

        return " ".join(
            f"{self.real} {self.value(element)} = {place(element)};"
            for element in operation.elements
            if (element.index if isinstance(element.index, str) else "other") in indices
        )

    def statements(self, operation: Operation, part: str) -> str:
        """The `once` or `each` part, with its results stored."""
        statements = getattr(operation, part)
        targets = dict.fromkeys(target for target, _ in statements)
        unread = (t for t in targets if isinstance(t, Local) or t in operation.logs)
        lines = [f"{self.real} {self.value(target)};" for target in unread]
        lines += [f"{self.value(target)} = {self.value(value)};" for target, value in statements]
        lines += [f"{self.place(t)} = {self.value(t)};" for t in targets if isinstance(t, Element)]
        return "\n".join(lines)
