"""What running a model needs to know of it, as plain values that hold no Brian2 object."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from triloop.core.state import Array, Wiring
from triloop.engine.model import Model


@dataclass(frozen=True)
class Variable:
    constant: bool
    scalar: bool
    value: Array
    """The model's own, as one element if all are alike. Empty in unconnected synapses."""


@dataclass(frozen=True)
class Connections:
    sources: int
    targets: int
    wiring: Wiring | None
    """What `connect` made, if it was called."""


@dataclass(frozen=True)
class Outline:
    neurons: Mapping[str, int]
    synapses: Mapping[str, Connections]
    variables: Mapping[str, Variable]
    delays: Mapping[str, Array]
    """In steps of its own clock, for each pathway of spikes: one for all its synapses, or each."""
    dt: float
    """The shortest time step, in seconds."""
    periods: tuple[int, ...]
    """Each clock's time step as a multiple of that, the longest last."""
    driven: Mapping[str, str]
    """Each name by which a phase may drive a variable, with that variable."""
    event_driven: frozenset[str]

    @classmethod
    def of(cls, model: Model) -> "Outline":
        pathways = [pathway for group in model.synapses.values() for pathway in group._pathways]
        return cls(
            {
                name: len(group)
                for name, group in model.groups.items()
                if name not in model.synapses
            },
            {name: _connections(group) for name, group in model.synapses.items()},
            {key: _variable(variable) for key, variable in model.variables.items()},
            {pathway.name: _delay_steps(pathway) for pathway in pathways},
            float(model.clock.dt_),
            tuple(map(model.period, model.clocks)),
            {**{key: key for key in model.driven}, **model.driven_as},
            frozenset(model.event_driven),
        )

    @cached_property
    def changing(self) -> tuple[str, ...]:
        """The variables that a run changes, as opposed to its settings."""
        return tuple(key for key, variable in self.variables.items() if not variable.constant)


def _connections(synapses: Any) -> Connections:
    wiring = (synapses.i[:], synapses.j[:]) if synapses._connect_called else None
    return Connections(len(synapses.source), len(synapses.target), wiring)


def _variable(variable: Any) -> Variable:
    value = np.ravel(variable.get_value())
    kept = value if np.any(value != value[:1]) else value[:1].copy()
    return Variable(bool(variable.constant), bool(variable.scalar), kept)


def _delay_steps(pathway: Any) -> Array:
    seconds = pathway.variables["delay"].get_value()
    return np.asarray(np.floor(seconds / pathway.clock.dt_ + 0.5), np.int64)
