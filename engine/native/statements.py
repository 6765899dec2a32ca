"""Brian2's statements for a block of code, in an order that is the same in every process.

Brian2 takes some of them from sets. Left so, one model would give several C++ sources, each of
which is compiled, and which may draw and round differently.
"""

import re
from itertools import groupby
from typing import Any

import numpy as np
from brian2.codegen.optimisation import optimise_statements
from brian2.codegen.translation import get_identifiers_recursively, make_statements
from brian2.core.variables import AuxiliaryVariable


def statements_of(code: str, variables: dict[str, Any]) -> tuple[list[Any], list[Any]]:
    """Those that run once, and those that run for each element."""
    scalar, vector = make_statements(_noises_sorted(code), variables, np.float64, optimise=False)
    temporaries = {
        s.var: AuxiliaryVariable(s.var, dtype=s.dtype, scalar=s.scalar) for s in (*scalar, *vector)
    }
    ordered = (_subexpressions_sorted(part, variables) for part in (scalar, vector))
    once, each = optimise_statements(*ordered, temporaries | variables)
    return once, each


def _noises_sorted(code: str) -> str:
    draw = re.compile(r"^[ \t]*xi(?:_\w+)? = .*randn\(\)$", re.M)
    in_order = iter(sorted(draw.findall(code)))
    return draw.sub(lambda _: next(in_order), code)


def _subexpressions_sorted(statements: list[Any], variables: dict[str, Any]) -> list[Any]:
    def rank(statement: Any) -> tuple[int, str]:
        """One that reads another depends on more names than the other does."""
        return len(get_identifiers_recursively([statement.var], variables)), statement.var

    runs = groupby(statements, lambda statement: statement.subexpression)
    return [it for are_free, run in runs for it in (sorted(run, key=rank) if are_free else run)]
