"""The brain's learning circuits, written in Brian2 and run as generated C++."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from triloop.core.threads import import_brian2_in_any_thread

if TYPE_CHECKING:
    from triloop.catalog import get_protocol, list_protocols
    from triloop.cli.commands import main
    from triloop.core.errors import InputError, SimulationError
    from triloop.describing.description import describe
    from triloop.loading import load
    from triloop.reproducing.reproduce import reproduce
    from triloop.running.run import run
    from triloop.starting.new import new
    from triloop.sweeping.sweep import sweep

__all__ = [
    "InputError",
    "SimulationError",
    "describe",
    "get_protocol",
    "list_protocols",
    "load",
    "main",
    "new",
    "reproduce",
    "run",
    "sweep",
]

# Imported on first use, so that `triloop list` does not wait for Brian2.
_HOMES = {
    "InputError": "core.errors",
    "SimulationError": "core.errors",
    "describe": "describing.description",
    "get_protocol": "catalog",
    "list_protocols": "catalog",
    "load": "loading",
    "main": "cli",
    "new": "starting.new",
    "reproduce": "reproducing.reproduce",
    "run": "running.run",
    "sweep": "sweeping.sweep",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'triloop' has no attribute {name!r}")
    import_brian2_in_any_thread()
    return getattr(import_module(f"triloop.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
