"""Everything that distinguishes one simulated subject from another."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Wiring = tuple[Array, Array]
"""The source and the target of each synapse."""


def all_to_all(sources: int, targets: int) -> Wiring:
    """What a wiring of None stands for."""
    source, target = np.indices((sources, targets), np.int32)
    return source.ravel(), target.ravel()


def same_wiring(one: Wiring | None, other: Wiring | None) -> bool:
    return one is other if one is None or other is None else np.array_equal(one, other)


@dataclass(frozen=True)
class Streams:
    """Random streams keyed by seed, subject and name, so that no draw can shift another."""

    seed: int = 0
    subject: int = 0
    copy: int = 0
    """Gives a further copy of one subject noise of its own."""

    def key(self, name: str) -> int:
        name = f"{name}/{self.copy}" if self.copy else name
        digest = hashlib.sha256(f"{self.seed}/{self.subject}/{name}".encode()).digest()
        return int.from_bytes(digest[:8], "little")

    def __call__(self, name: str) -> np.random.Generator:
        return np.random.default_rng(self.key(name))


UNSEEDED = Streams()
"""A simulator replaces these very streams by ones that follow from Brian2's seed."""


@dataclass(frozen=True)
class State:
    """One subject between two trials."""

    values: Mapping[str, Any] = field(default_factory=dict)
    """Values by "group.variable", in SI units. A single number stands for every element."""
    wiring: Mapping[str, Wiring | None] = field(default_factory=dict)
    """Connectivity by the name of the synapses. None is all to all, ordered by source."""
    streams: Streams = UNSEEDED
    trials_done: int = 0
    """Also the counter of the noise streams."""
    pending: Mapping[str, Array] = field(default_factory=dict)
    """Recent spikes that delayed synapses have yet to receive."""
    recorded: Mapping[Any, Array] = field(default_factory=dict)
    """What a user had recorded on the way to this state."""
    delays: Mapping[str, Array] = field(default_factory=dict)
    """By the name of the synapses, each one's delay in seconds, if the model does not have them."""

    def with_values(self, values: Mapping[str, Any]) -> "State":
        return replace(self, values={**self.values, **values})
