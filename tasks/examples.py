"""Pairs of an input and a target, and the made-up tasks that give them."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from triloop.experiment import Array, Stream, Trial


@dataclass(frozen=True)
class Examples:
    """Pairs of an input and a target. Indexing with a slice or an array selects some of them.

    Parameters
    ----------
    inputs, targets : ndarray
        Each has a row for each example, and a column for each unit.
    """

    inputs: Array
    targets: Array

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, rows: Any) -> "Examples":
        return Examples(self.inputs[rows], self.targets[rows])

    def held(self, steps: int) -> "Examples":
        """Repeat each example, so that it is shown for several time steps.

        Parameters
        ----------
        steps : int
            How many times in a row each example comes.
        """
        return self[np.repeat(np.arange(len(self)), steps)]

    def trial(self, kind: str = "sweep", learning: bool | float = True) -> Trial:
        """Make a trial of one sweep through the examples, with one in each time step.

        Parameters
        ----------
        kind : str, default "sweep"
            The label of the trial.
        learning : bool or float, default True
            Whether weights change, or a factor on the learning rates.
        """
        return Trial(kind, *(Stream(*it) for it in self.as_drive().items()), learning=learning)

    def as_drive(self) -> dict[str, Array]:
        """Give the `drive` of a phase that shows one example in each time step."""
        return {"input.value": self.inputs, "output_error.target": self.targets}


def _patterns(bits: int) -> Array:
    return np.array(list(itertools.product((0.0, 1.0), repeat=bits)))


def truth_table(gate: np.ufunc) -> Examples:
    inputs = _patterns(2)
    return Examples(inputs, gate(inputs[:, :1], inputs[:, 1:]).astype(float))


def mirror_symmetry(bits: int) -> Examples:
    inputs = _patterns(bits)
    return Examples(inputs, (inputs == inputs[:, ::-1]).all(axis=1, keepdims=True).astype(float))


def overlapping(rng: Generator, count: int, inputs: int, outputs: int, overlap: float) -> Examples:
    """Examples with inputs of length 1, each two with the dot product `overlap`, and targets ±1."""
    axes = np.linalg.qr(rng.normal(size=(inputs, count)))[0].T
    products = overlap + (1 - overlap) * np.eye(count)
    return Examples(np.linalg.cholesky(products) @ axes, rng.choice([-1.0, 1], (count, outputs)))


def noisy_regression(rng: Generator, count: int, inputs: int, outputs: int) -> Examples:
    """Examples with correlated inputs that no weights map to the targets exactly.

    The inputs' summed outer product has no eigenvalue much above 5, whatever the sizes.
    """
    shared = rng.normal(size=(count, 1)) * (4 / inputs) ** 0.5
    scale = max(count, inputs) ** -0.5
    x = scale * (rng.normal(size=(count, inputs)) + shared)
    noise = scale * inputs**0.5 / 2 * rng.normal(size=(count, outputs))
    return Examples(x, x @ rng.normal(size=(inputs, outputs)) + noise)


@dataclass(frozen=True)
class Function:
    """A random function of Gaussian inputs: linear, or with tanh between its matrices."""

    matrices: tuple[Array, ...]

    @classmethod
    def linear(cls, rng: Generator, inputs: int, outputs: int) -> "Function":
        return cls((rng.uniform(-1, 1, (inputs, outputs)),))

    @classmethod
    def nonlinear(cls, rng: Generator, inputs: int, outputs: int) -> "Function":
        features = outputs
        first = rng.normal(0, 2 / inputs**0.5, (inputs, features))
        return cls((first, rng.normal(0, 1 / features**0.5, (features, outputs))))

    def examples(self, rng: Generator, count: int) -> Examples:
        inputs = rng.normal(size=(count, len(self.matrices[0])))
        targets = inputs @ self.matrices[0]
        for matrix in self.matrices[1:]:
            targets = np.tanh(targets) @ matrix
        return Examples(inputs, targets)
