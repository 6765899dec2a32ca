"""A saved result in, a Matplotlib figure out.

Each protocol has a module with a `draw`, under the name that it has in `triloop.protocols`.
"""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

OVERVIEW = "overview"
"""The figure of a protocol that has none of its own."""


def name_of(draw: Callable[..., Any] | None) -> str:
    """How a result names its figure, or "" if a user's own function draws it."""
    if draw is None:
        return OVERVIEW
    module = getattr(draw, "__module__", "")
    is_ours = module.startswith(f"{__name__}.") and getattr(draw, "__name__", "") == "draw"
    return _name(module.split(".")[2:]) if is_ours else ""


def by_name(name: str) -> Callable[..., Any] | None:
    folder = Path(__file__).parent
    for file in folder.rglob("[!_]*.py"):
        if _name(parts := list(file.relative_to(folder).with_suffix("").parts)) == name:
            return getattr(import_module(".".join([__name__, *parts])), "draw", None)
    return None


def _name(parts: list[str]) -> str:
    """The names of the ACDC protocols begin with their family's."""
    return "_".join(parts) if parts[0] == "acdc" else parts[-1]
