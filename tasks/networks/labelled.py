"""Rows of numbers that each belong to a class, and their split into training and test."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from triloop.core.state import Array
from triloop.tasks.examples import Examples

DIGITS = "digits"
DIGITS_SHAPE = 64, 10
DIGITS_CREDIT = (
    "Handwritten digits: E. Alpaydin and C. Kaynak (1998), UCI Machine Learning Repository, "
    "as shipped with scikit-learn."
)
HELD_OUT = 0.25
FEWEST_ROWS = 4
"""Of a class, so that one can be held out."""
FURTHEST = 3
"""Standard deviations. A pixel that is almost never inked would otherwise swamp the rest."""


@dataclass(frozen=True)
class Labelled:
    features: Array
    labels: Array
    """Each row's place in `classes`."""
    classes: tuple[str, ...]
    note: str = ""

    def split(self, rng: Generator) -> tuple[Examples, Examples]:
        """Shuffled and stratified. The training rows alone set each feature's mean and scale."""
        from sklearn.model_selection import train_test_split

        train, test = train_test_split(
            np.arange(len(self.labels)),
            test_size=HELD_OUT,
            stratify=self.labels,
            random_state=int(rng.integers(2**32)),
        )
        known = self.features[train]
        scale = np.where(np.ptp(known, axis=0) > 0, known.std(axis=0), np.inf)
        inputs = np.clip((self.features - known.mean(axis=0)) / scale, -FURTHEST, FURTHEST)
        examples = Examples(inputs, np.eye(len(self.classes))[self.labels])
        return examples[train], examples[test]


def digits() -> Labelled:
    from sklearn.datasets import load_digits

    features, labels = load_digits(return_X_y=True)
    return Labelled(features, labels, tuple("0123456789"), DIGITS_CREDIT)


def noisy_parity(rng: Generator, bits: int = 3, distractors: int = 5, rows: int = 2000) -> Labelled:
    """Is an odd number of the first `bits` inputs on? No input alone says anything about that."""
    on = rng.integers(2, size=(rows, bits + distractors))
    features = 2.0 * on - 1 + rng.normal(0, 0.3, on.shape)
    return Labelled(features, on[:, :bits].sum(axis=1) % 2, ("even", "odd"))
