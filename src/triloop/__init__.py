"""The brain's learning circuits, written in Brian2 and run as generated C++."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from triloop.core.threads import import_brian2_in_any_thread

if TYPE_CHECKING:
    from triloop.api import load, run
    from triloop.catalog import get_protocol, list_protocols
    from triloop.cli import main
    from triloop.core.errors import InputError, SimulationError
    from triloop.description import describe
    from triloop.reproduction import reproduce
    from triloop.starter import new
    from triloop.sweeps.sweep import sweep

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
    "describe": "description",
    "get_protocol": "catalog",
    "list_protocols": "catalog",
    "load": "api",
    "main": "cli",
    "new": "starter",
    "reproduce": "reproduction",
    "run": "api",
    "sweep": "sweeps.sweep",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'triloop' has no attribute {name!r}")
    import_brian2_in_any_thread()
    return getattr(import_module(f"triloop.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
