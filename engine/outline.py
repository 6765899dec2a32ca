"""What running a model needs to know of it, as plain values that hold no Brian2 object."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from brian2 import EventMonitor, Group, PopulationRateMonitor, StateMonitor

from triloop.core.errors import InputError
from triloop.core.state import Array, Wiring
from triloop.engine.model import Model, whole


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
    has_settings: bool
    pathway_steps: Mapping[str, float]
    """The time step of each pathway of spikes."""
    spiking: Mapping[str, int]
    """The groups that spike, each with its time step as a multiple of the shortest."""

    @classmethod
    def of(cls, model: Model) -> "Outline":
        pathways = [pathway for group in model.synapses.values() for pathway in group._pathways]
        groups = [getattr(obj, "group", obj) for obj in model.network.sorted_objects]
        groups += [whole(side) for it in model.synapses.values() for side in (it.source, it.target)]
        return cls(
            {
                it.name: _size(it)
                for it in groups
                if isinstance(it, Group) and it.name not in model.synapses
            },
            {name: _connections(group) for name, group in model.synapses.items()},
            {key: _variable(variable) for key, variable in model.variables.items()},
            {pathway.name: _delay_steps(pathway) for pathway in pathways},
            model.dt,
            tuple(map(model.period, model.clocks)),
            {**{key: key for key in model.driven}, **model.driven_as},
            frozenset(model.event_driven),
            model.has_settings,
            {pathway.name: float(pathway.clock.dt_) for pathway in pathways},
            {
                name: model.period(group.clock)
                for name, group in model.groups.items()
                if "_spikespace" in group.variables and name not in model.synapses
            },
        )

    def with_delays(self, by_synapses: Mapping[str, Array]) -> "Outline":
        given = {f"{name}_pre": seconds for name, seconds in by_synapses.items()}
        steps = {name: _in_steps(name, it, self.pathway_steps[name]) for name, it in given.items()}
        return replace(self, delays={**self.delays, **steps}) if given else self

    @cached_property
    def changing(self) -> tuple[str, ...]:
        """The variables that a run changes, as opposed to its settings."""
        return tuple(key for key, variable in self.variables.items() if not variable.constant)


def _size(group: Any) -> int:
    """The number of elements that its code visits."""
    if isinstance(group, StateMonitor):
        return len(group.record)
    return 1 if isinstance(group, EventMonitor | PopulationRateMonitor) else len(group)


def _connections(synapses: Any) -> Connections:
    sides = synapses.source, synapses.target
    if not synapses._connect_called and any(whole(side) is not side for side in sides):
        raise InputError(f"{synapses.name} joins subgroups, so wire it with connect().")
    pre, post = (synapses.variables[f"_synaptic_{it}"].get_value() for it in ("pre", "post"))
    sources, targets = (len(whole(side)) for side in sides)
    return Connections(sources, targets, (pre, post) if synapses._connect_called else None)


def _variable(variable: Any) -> Variable:
    value = np.ravel(variable.get_value())
    kept = value if np.any(value != value[:1]) else value[:1].copy()
    return Variable(bool(variable.constant), bool(variable.scalar), kept)


def _delay_steps(pathway: Any) -> Array:
    return _in_steps(pathway.name, pathway.variables["delay"].get_value(), pathway.clock.dt_)


def _in_steps(pathway: str, seconds: Array, dt: float) -> Array:
    if seconds.size and not 0 <= seconds.min() <= seconds.max() < np.inf:
        raise InputError(f"The delays of {pathway} must be finite, and none negative.")
    seconds = seconds[:1] if np.all(seconds == seconds[:1]) else seconds
    return np.asarray(np.floor(seconds / dt + 0.5), np.int64)
