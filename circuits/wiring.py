"""Ways to draw a pathway's synapses."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from triloop.core.errors import InputError
from triloop.core.state import Streams, Wiring

Draw = Callable[[Streams], Wiring]


def pairs(sources: ArrayLike, targets: ArrayLike) -> Draw:
    """Wire the listed pairs of units, with the same synapses in every subject.

    Parameters
    ----------
    sources, targets : array_like of int
        The presynaptic and the postsynaptic unit of each synapse, counted from 0.

    Returns
    -------
    callable
        The `wiring` of a `Pathway`.
    """
    wiring = np.ravel(sources), np.ravel(targets)
    return lambda streams: wiring


def one_to_one(size: int) -> Draw:
    """Wire each unit of the source to the target's unit of the same number.

    Parameters
    ----------
    size : int
        The number of units on each side.

    Returns
    -------
    callable
        The `wiring` of a `Pathway`.
    """
    return pairs(np.arange(size), np.arange(size))


def fixed_in_degree(name: str, sources: int, targets: int, inputs: int) -> Draw:
    """Wire each target to a fixed number of different sources, drawn anew for each subject.

    Parameters
    ----------
    name : str
        The name of the random stream from which the sources are drawn.
    sources, targets : int
        The sizes of the presynaptic and the postsynaptic population.
    inputs : int
        The number of sources of each target. It must not exceed `sources`.

    Returns
    -------
    callable
        The `wiring` of a `Pathway`. Its synapses are ordered by source.
    """
    if inputs > sources:
        raise InputError(f"{name}: a target cannot have {inputs} inputs from {sources} sources.")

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
