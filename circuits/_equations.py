"""Editing Brian2 equations by the name of the variable, with their text kept as written."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from brian2 import get_unit
from brian2.equations.equations import parse_string_equations
from brian2.utils.stringtools import word_substitute

from triloop.core.threads import GLOBAL_STATE

# Parsed equations are cached, as every adaptation of a circuit assembles all of it again.
_REMEMBERED = 4096


def _parsed(equations: str) -> Any:
    with GLOBAL_STATE:
        return parse_string_equations(equations)


@lru_cache(_REMEMBERED)
def lines(equations: str) -> Mapping[str, str]:
    """One line of text for each variable, without comments."""
    names = _parsed(equations)
    # An equation may span lines. It ends with the line that gives its unit.
    found = re.findall(r"[^:]+:.*", re.sub(r"#.*", "", equations))
    return {name: " ".join(line.split()) for name, line in zip(names, found, strict=True)}


@lru_cache(_REMEMBERED)
def state_units(equations: str) -> Mapping[str, str]:
    """The unit of each variable that a run changes."""
    return {
        name: unit_name(equation.dim)
        for name, equation in _parsed(equations).items()
        if equation.type != "subexpression" and not {"constant", "linked"} & set(equation.flags)
    }


def unit_name(dimensions: Any) -> str:
    return "1" if dimensions.is_dimensionless else repr(get_unit(dimensions))


@lru_cache(_REMEMBERED)
def derivative(equations: str, variable: str) -> str | None:
    equation = _parsed(equations).get(variable)
    return str(equation.expr) if equation and equation.type == "differential equation" else None


def overridden(equations: str, new: str) -> str:
    """Replace the equations of the variables that `new` defines, and add those that are new."""
    return "\n".join({**lines(equations), **lines(new)}.values())


def renamed(text: str, names: Mapping[str, str]) -> str:
    derivatives = {f"d{old}": f"d{new}" for old, new in names.items()}
    return str(word_substitute(text, {**derivatives, **names}))


@lru_cache(_REMEMBERED)
def unit_in(line: str) -> str:
    (equation,) = _parsed(line).values()
    return unit_name(equation.dim)


@lru_cache(_REMEMBERED)
def dimensions_in(line: str) -> Any:
    (equation,) = _parsed(line).values()
    return equation.dim


def names_behind(variable: str, equations: str) -> set[str]:
    """The names that a subexpression reads, directly or through others. A state reads none."""
    equation = _parsed(equations).get(variable)
    read = equation.identifiers if equation and equation.type == "subexpression" else set()
    return set(read).union(*(names_behind(name, equations) for name in read - {variable}))


@lru_cache(_REMEMBERED)
def is_stored(line: str) -> bool:
    """Whether the variable has an array of its own."""
    (equation,) = _parsed(line).values()
    return equation.type != "subexpression" and "linked" not in equation.flags
