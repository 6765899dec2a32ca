"""Spikes that are still on their way when a run ends.

During a run, a group keeps only its recent spikes, and each pathway looks back by its delays.
Between runs the delays, the synapses or the time step may change, so each spike is then listed
with its synapse and the step at which it is due.
"""

from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from triloop.core.state import Array

Stored = tuple[int, list[list[int]]]
"""A ring with the synapses that are due in each step, after the place of the next step in it."""


def _none() -> Array:
    return np.zeros((2, 0), np.int64)


@dataclass
class SpikeQueue:
    """One pathway's. Brian2 saves and restores it with the network."""

    events: Array = field(default_factory=_none)
    """The steps from now at which spikes are due, in order, and below them their synapses."""
    dt: float = 0.0

    def in_steps_of(self, dt: float) -> Array:
        due, synapses = self.events
        return np.array([np.round(due * (self.dt / dt)), synapses], np.int64)

    def get_capsule(self) -> None:
        """From version 2.10 on, Brian2 asks for this on behalf of its own generated code."""

    def _full_state(self) -> Stored:
        """As Brian2's own queue gives it, so that a stored network moves between devices."""
        due, synapses = self.events
        by_step = np.split(synapses, np.searchsorted(due, np.arange(1, 1 + due.max(initial=0))))
        return 0, [it.tolist() for it in by_step]

    def _restore_from_full_state(self, state: Stored | None) -> None:
        offset, lists = state or (0, [])
        by_step = [*lists[offset:], *lists[:offset]]
        due = np.repeat(np.arange(len(by_step)), list(map(len, by_step)))
        self.events = np.array([due, list(chain.from_iterable(by_step))], np.int64)


def still_due(backlog: Array, steps_done: int) -> Array:
    if not backlog.size:
        return backlog
    due, synapses = backlog[:, backlog[0] >= steps_done]
    return np.array([due - steps_done, synapses])


def merged(older: Array, newer: Array) -> Array:
    events = np.concatenate([older, newer], axis=1)
    return np.ascontiguousarray(events[:, np.argsort(events[0], kind="stable")])


def in_flight(ring: Array, neurons: int, senders: Array, delays: Array, lags: bool) -> Array:
    """The events that a group's ring of recent spikes still holds for one pathway.

    `senders` and `delays` are by synapse. A pathway `lags` if it comes before the threshold in a
    step, and so hears each spike a step later.
    """
    lists = ring[1:].reshape(-1, neurons + 1)
    ages = range(int(delays.max(initial=0)) - 1 + lags, lags - 1, -1)
    fired = [row[1 : 1 + row[0]] for row in (lists[(ring[0] - age) % len(lists)] for age in ages)]
    if not any(map(len, fired)):
        return _none()
    cells, age = np.concatenate(fired), np.repeat(ages, list(map(len, fired)))
    is_sorted = np.all(senders[:-1] <= senders[1:])
    order = None if is_sorted else np.argsort(senders, kind="stable")
    first, last = (np.searchsorted(senders, cells, side, order) for side in ("left", "right"))
    counts = last - first
    synapses = np.repeat(last - counts.cumsum(), counts) + np.arange(counts.sum())
    synapses = synapses if order is None else order[synapses]
    due = np.broadcast_to(delays, senders.shape)[synapses] - np.repeat(age, counts) - 1 + lags
    return np.array([due, synapses], np.int64)[:, due >= 0]
