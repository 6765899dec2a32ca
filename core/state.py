"""Everything that distinguishes one simulated subject from another."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""A NumPy array of any type."""
Wiring = tuple[Array, Array]
"""The source and the target of each synapse."""


def all_to_all(sources: int, targets: int) -> Wiring:
    """The synapses from every source to every target, which a wiring of None stands for."""
    source, target = np.indices((sources, targets), np.int32)
    return source.ravel(), target.ravel()


def same_wiring(one: Wiring | None, other: Wiring | None) -> bool:
    return one is other if one is None or other is None else np.array_equal(one, other)


@dataclass(frozen=True)
class Streams:
    """Random streams keyed by seed, subject and name, so that no draw can shift another.

    Calling it with a name returns a new NumPy generator at the start of that stream, as in
    `streams("weights").normal(size=10)`.

    Parameters
    ----------
    seed : int, default 0
        The seed of the run.
    subject : int, default 0
        The subject's number.
    copy : int, default 0
        A number other than 0 gives a further copy of the subject streams of its own.
    """

    seed: int = 0
    subject: int = 0
    copy: int = 0

    def key(self, name: str) -> int:
        """Return the 64-bit seed of one stream.

        Parameters
        ----------
        name : str
            The stream's name.
        """
        name = f"{name}/{self.copy}" if self.copy else name
        digest = hashlib.sha256(f"{self.seed}/{self.subject}/{name}".encode()).digest()
        return int.from_bytes(digest[:8], "little")

    def __call__(self, name: str) -> np.random.Generator:
        return np.random.default_rng(self.key(name))


UNSEEDED = Streams()
"""The default streams, which a simulator replaces by ones that follow from Brian2's seed."""


@dataclass(frozen=True)
class State:
    """One subject between two trials.

    Parameters
    ----------
    values : mapping, optional
        Values by "group.variable", in SI units. A single number stands for every element. A
        variable that is left out has the model's own value.
    wiring : mapping, optional
        The sources and targets of synapses that the model leaves unconnected, by their name. None
        is all to all, ordered by source.
    streams : Streams, optional
        The subject's random streams. By default, they follow from Brian2's seed.
    trials_done : int, default 0
        The number of trials so far, which is also the counter of the noise streams.
    pending : mapping, optional
        Recent spikes that delayed synapses have yet to receive.
    recorded : mapping, optional
        What a user had recorded on the way to this state.
    delays : mapping, optional
        Each synapse's delay in seconds, by the name of the synapses, if the model lacks the delays.
    """

    values: Mapping[str, Any] = field(default_factory=dict)
    wiring: Mapping[str, Wiring | None] = field(default_factory=dict)
    streams: Streams = UNSEEDED
    trials_done: int = 0
    pending: Mapping[str, Array] = field(default_factory=dict)
    recorded: Mapping[Any, Array] = field(default_factory=dict)
    delays: Mapping[str, Array] = field(default_factory=dict)

    def with_values(self, values: Mapping[str, Any]) -> "State":
        """Return the state with some variables changed.

        Parameters
        ----------
        values : mapping
            The new values by "group.variable", in SI units.
        """
        return replace(self, values={**self.values, **values})
