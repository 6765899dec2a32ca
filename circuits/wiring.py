"""Ways to draw a pathway's synapses."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from triloop.core.state import Streams, Wiring

Draw = Callable[[Streams], Wiring]


def pairs(sources: ArrayLike, targets: ArrayLike) -> Draw:
    """The same synapses in every subject."""
    wiring = np.ravel(sources), np.ravel(targets)
    return lambda streams: wiring


def one_to_one(size: int) -> Draw:
    return pairs(np.arange(size), np.arange(size))


def fixed_in_degree(name: str, sources: int, targets: int, inputs: int) -> Draw:
    """Each target gets `inputs` different sources, from the random stream called `name`."""

    def draw(streams: Streams) -> Wiring:
        rng = streams(name)
        # Floyd's sampling for all targets at once, so that memory grows with the synapses.
        chosen = np.empty((targets, inputs), np.int32)
        for k, highest in enumerate(range(sources - inputs, sources)):
            drawn = rng.integers(highest + 1, size=targets, dtype=np.int32)
            chosen[:, k] = np.where((chosen[:, :k] == drawn[:, None]).any(axis=1), highest, drawn)
        order = np.argsort(chosen, axis=None, kind="stable")
        return chosen.ravel()[order], (order // inputs).astype(np.int32)

    return draw
