"""Exact yardsticks for networks that learn from errors. No circuit learns from these.

Matrices are indexed by source and then by target. A descent is minus the loss's gradient.
"""

from collections.abc import Sequence

import numpy as np

from triloop.core.state import Array
from triloop.tasks.examples import Examples


def angle(one: Array, other: Array) -> Array:
    """In degrees, along the last axis. NaN where either has no length."""
    with np.errstate(invalid="ignore", divide="ignore"):
        # Scaled first, because the square of a vanishing gradient underflows.
        a, b = (v / np.abs(v).max(axis=-1, keepdims=True) for v in (one, other))
        a, b = (v / np.linalg.norm(v, axis=-1, keepdims=True) for v in (a, b))
    # Unlike the arc cosine, this is accurate near 0.
    halves = np.linalg.norm(a - b, axis=-1), np.linalg.norm(a + b, axis=-1)
    return np.asarray(np.degrees(2 * np.arctan2(*halves)))


def hidden_descent(errors: Array, weights: Sequence[Array], slopes: Sequence[Array]) -> Array:
    """For the summed input of a hidden layer, by the chain rule from that of the output.

    `weights` and `slopes` are those of that layer and of each hidden layer above it, the weights
    being the ones that leave the layer. Errors and slopes have a row for each example.
    """
    for leaving, slope in zip(reversed(weights), reversed(slopes), strict=True):
        errors = (errors @ leaving.mT) * slope
    return errors


def through_time(weights: Sequence[Array], episode: Examples, leak: float) -> tuple[Array, ...]:
    """Backpropagation through time, for h ← h + leak (tanh(x W_in + h W) − h) and y = h W_out.

    The episode has a row for each time step, and the matrices
    have a first axis of networks. Returns each network's summed squared
    error, and then the descent of half of that for each matrix.
    """
    entering, within, leaving = weights
    steps = len(episode.inputs)
    response = np.moveaxis(episode.inputs @ entering, 1, 0)[:, :, None].copy()
    activity = np.zeros((steps + 1, *response.shape[1:]))
    for step in range(steps):
        now = np.tanh(response[step] + activity[step] @ within, out=response[step])
        activity[step + 1] = activity[step] + leak * (now - activity[step])
    history = np.moveaxis(activity[:, :, 0], 0, 1)
    errors = episode.targets - history[:, 1:] @ leaving

    direct = np.moveaxis(errors @ leaving.mT, 1, 0)[:, :, None]
    local = leak * (1 - response**2)
    backwards, later = within.mT.copy(), np.zeros_like(activity[0])
    for step in reversed(range(steps)):
        later += direct[step]
        local[step] *= later
        later = (1 - leak) * later + local[step] @ backwards
    at_input = np.moveaxis(local[:, :, 0], 0, 1)
    return (
        (errors**2).sum(axis=(1, 2)),
        episode.inputs.T @ at_input,
        history[:, :-1].mT @ at_input,
        history[:, 1:].mT @ errors,
    )


def descend_through_time(
    weights: Sequence[Array],
    episode: Examples,
    leak: float,
    trials: int,
    rate: float,
    momentum: float,
) -> Array:
    """One step of descent after each trial. Returns the squared error by network and trial."""
    weights = [matrix.copy() for matrix in weights]
    changes = [np.zeros_like(matrix) for matrix in weights]
    squared = np.zeros((len(weights[0]), trials))
    with np.errstate(over="ignore", invalid="ignore"):
        for k in range(trials):
            squared[:, k], *descents = through_time(weights, episode, leak)
            for matrix, change, descent in zip(weights, changes, descents, strict=True):
                change *= momentum
                change += rate * descent
                matrix += change
    return squared


def resting_gradient(within: Array, leaving: Array, leak: float, steps: int) -> Array:
    """The length of the gradient of a network's outputs by its state, 1 to `steps` steps earlier,
    while it is at rest: the readout times a power of the Jacobian."""
    jacobian, lengths = (1 - leak) * np.eye(len(within)) + leak * within, []
    for _ in range(steps):
        leaving = jacobian @ leaving
        lengths.append(np.linalg.norm(leaving))
    return np.array(lengths)
