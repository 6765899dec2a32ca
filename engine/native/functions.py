"""Calls in a model's code: Brian2's own functions, tables in time, and users' C++."""

import inspect
import math
import re
import textwrap
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from brian2 import BinomialFunction, TimedArray
from brian2.core.functions import DEFAULT_FUNCTIONS
from brian2.devices.cpp_standalone.codeobject import CPPStandaloneCodeObject
from brian2.utils.stringtools import word_substitute

from triloop.core.state import Array
from triloop.engine.native.capture import Block
from triloop.engine.native.ir import USER, Call, Expression, UserFunction
from triloop.engine.native.symbols import Symbols

Arguments = tuple[Expression, ...]
_IN_OUR_RUNTIME = ("rand", "randn", "poisson", "clip", "int", "sign", "timestep", "exprel")
"""Brian2's functions of which users.h has the C++ that a user's own may call."""
_FLAGS = {
    "include_dirs": "-I{}",
    "library_dirs": "-L{}",
    "runtime_library_dirs": "-Wl,-rpath,{}",
    "sources": "{}",
}


class Caller(Protocol):
    """The reader of the code in which a call stands."""

    runner: Any
    block: Block
    symbols: Symbols

    def draw(self, function: str) -> Expression: ...


def call(reader: Caller, name: str, args: Arguments) -> Expression:
    function = reader.block.variables.get(name, DEFAULT_FUNCTIONS.get(name))
    if isinstance(function, TimedArray):
        return _timed_array(reader, function, args)
    if isinstance(function, BinomialFunction):
        return _binomial(reader, function)
    if built_in := _built_in(function):
        return reader.draw(built_in) if built_in in ("rand", "randn") else Call(built_in, args)
    if function.auto_vectorise:
        args += (0.0,)
    return Call(USER + _add_user_function(reader, name, function), args)


def _built_in(function: Any) -> str | None:
    return next((k for k, own in DEFAULT_FUNCTIONS.items() if own.pyfunc is function.pyfunc), None)


def _timed_array(reader: Caller, array: Any, args: Arguments) -> Expression:
    """As in Brian2, a time is rounded to a fraction of the step before its row is looked up."""
    symbols, key = reader.symbols, f"{array.name} of {reader.runner.name}"
    parts = max(2 ** math.ceil(math.log2(8 * array.dt / reader.runner.group.clock.dt_)), 1)
    rows, columns = len(array.values), array.values[0].size
    sizes = {"part": array.dt / parts, "parts": parts, "rows": rows, "columns": columns}
    part, count, last, width = (symbols.parameter(f"{key} {k}", v) for k, v in sizes.items())
    row = Call("row at", (args[0], part, count, last))
    table = symbols.table(f"{array.name} values", array.values)
    return Call("look up", (table, row, args[1] if args[1:] else 0.0, width))


def _binomial(reader: Caller, function: Any) -> Expression:
    """By inversion of a uniform number, unless Brian2 would take the normal approximation. It
    keeps the constants only in the function that it made for NumPy."""
    known = inspect.getclosurevars(function.implementations["numpy"].get_code(None)).nonlocals

    def parameter(name: str, value: float) -> Expression:
        return reader.symbols.parameter(f"{function.name} {name}", value)

    if "scale" in known:
        spread = Call("*", (parameter("scale", known["scale"]), reader.draw("randn")))
        return Call("+", (parameter("loc", known["loc"]), spread))
    least, cumulative = binomial_table(int(known["n"]), float(known["p"]))
    table = reader.symbols.table(f"{function.name} distribution", cumulative)
    return Call("+", (parameter("least", least), Call("rank", (table, reader.draw("rand")))))


def binomial_table(n: int, p: float) -> tuple[int, Array]:
    """The least count that ever occurs, and the cumulative chances from there on."""
    if not 0 < p < 1:
        return n * (p >= 1), np.full(8, np.inf)
    reach = 20 + 10 * math.sqrt(n * p * (1 - p))
    counts = np.arange(max(int(n * p - reach), 0), min(int(n * p + reach), n))
    ratios = np.log((n - counts) / (counts + 1) * (p / (1 - p)))
    logs = np.concatenate([[0], ratios.cumsum()])
    chances = np.exp(logs - logs.max())
    rising = (chances.cumsum() / chances.sum())[:-1]
    padded = np.pad(rising, (0, 8 - rising.size % 8), constant_values=np.inf)
    return int(counts[0]) if counts.size else 0, padded


def _add_user_function(reader: Caller, name: str, function: Any) -> str:
    """Returns its name in C++. What it depends on is added first."""
    symbols, group = reader.symbols, reader.runner.group
    try:
        implementation = function.implementations[CPPStandaloneCodeObject]
    except KeyError:
        symbols.problems.append(f"{group.name} calls {name}, which has no C++ implementation")
        return name
    if _built_in(function) in _IN_OUR_RUNTIME:
        return f"brian_{_built_in(function)}"
    code = implementation.get_code(group) or {}
    if not isinstance(code, str):
        code = "\n".join(code.get(part, "") for part in ("hashdefine_code", "support_code"))
    needed = (implementation.dependencies or {}).items()
    code = word_substitute(code, {k: _add_user_function(reader, k, it) for k, it in needed})
    tables = {
        f"_namespace{key}": symbols.table(f"{name} {key}", np.asarray(values)).array
        for key, values in (implementation.get_namespace(group) or {}).items()
    }
    options, own_name = implementation.compiler_kwds, implementation.name or name
    # An include cannot stand inside the namespace that keeps a user's names from ours.
    includes = re.findall(r"^\s*#\s*include\s*(.*)", code, re.M)
    # The compiler runs in another folder.
    flags = [
        form.format(Path(it).absolute())
        for kind, form in _FLAGS.items()
        for it in options.get(kind, ())
    ]
    flags += [f"-l{library}" for library in options.get("libraries", ())]
    flags += [f"-D{macro}={value}" for macro, value in options.get("define_macros", ())]
    added = UserFunction(
        re.sub(r"^\s*#\s*include.*", "", textwrap.dedent(code), flags=re.M),
        (*options.get("headers", ()), *includes),
        tuple(tables.items()),
        tuple(flags),
    )
    if symbols.functions.setdefault(own_name, added) != added:
        symbols.problems.append(f"two different functions are called {own_name} in C++")
    return str(own_name)
