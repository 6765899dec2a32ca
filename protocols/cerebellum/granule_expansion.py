"""Few inputs to each of many granule cells give the richest code that the synapses can buy."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

import numpy as np
import xarray as xr
from pydantic import Field
from scipy.sparse import csr_array

from triloop.circuits import Circuit
from triloop.circuits.cerebellum.granule_layer import PAPER, LayerParameters, anatomy, cell_count
from triloop.experiment import (
    NO_LEARNING,
    NO_LEARNING_CONTROL,
    OURS,
    Array,
    Claim,
    Cohort,
    Control,
    InputError,
    Number,
    Protocol,
    Recording,
    Several,
    Stream,
    Subject,
    Trace,
    Trial,
    TrialCount,
    each_its_own,
    mean_within,
    parameter,
    require_memory,
)
from triloop.figures.cerebellum.granule_expansion import draw

FIXED_CELLS, LINEAR = "fixed-cells", "linear"
XOR_TESTS = 50
"""The number of noisy copies of each of XOR's four patterns in a test."""
MOST_RECORDED = 25_000_000
"""The most activities of granule cells that are held at once, unless one subject has more."""
_BYTES_OF_AN_ACTIVITY = 24
ANSWER = {"answer": Trace("purkinje.activity", dim="cell")}
SPARSE = 0.03
"""The share of active cells up to which a sparse product is the faster."""

Counts = Several[Annotated[int, Field(ge=1)]]


class ExpansionParameters(LayerParameters):
    inputs: Counts = parameter(
        (1, 2, 3, 4, 5, 6, 8, 12, 20, 30),
        "the values of granule_inputs to compare",
        OURS,
        min_length=1,
    )
    patterns: int = parameter(
        600,
        "number of random patterns, on which dimension and classification are measured",
        OURS,
        ge=4,
        le=10**4,
    )
    noise: Number = parameter(
        0.25, "share of a test pattern's variance that is noise", OURS, ge=0, le=1
    )
    trials: TrialCount = parameter(
        20, "number of passes through the four patterns of XOR", OURS, ge=1, le=10**5
    )
    learning: bool = parameter(True, "whether weights change", OURS)

    def check(self) -> None:
        if list(self.inputs) != sorted(set(self.inputs)):
            raise InputError("inputs must be in increasing order.")
        for count in (self.granule_inputs, *self.inputs):
            LayerParameters.check(self.replace(granule_inputs=count))
        cells = cell_count(self.replace(granule_inputs=self.inputs[0]))
        values = self.patterns * (cells + self.patterns)
        require_memory(_BYTES_OF_AN_ACTIVITY * values, f"recording {cells:,} granule cells")


def _showing(patterns: Array, wanted: Array | None = None, feedback: float = 0.0) -> Trial:
    """One pattern a step. Without the answers that are wanted, it is a test."""
    return Trial(
        "test" if wanted is None else "lesson",
        Stream("mossy.pattern", patterns),
        Stream("olive.wanted", np.zeros(len(patterns)) if wanted is None else wanted),
        learning=wanted is not None,
        set={"olive.feedback": feedback},
    )


def _noisy(rng: np.random.Generator, patterns: Array, noise: float) -> Array:
    return np.asarray(
        np.sqrt(1 - noise) * patterns + np.sqrt(noise) * rng.normal(size=patterns.shape)
    )


def _errors(test: Recording, wanted: Any) -> list[float]:
    """Each subject's share of wrong answers. No answer at all is a guess."""
    wrong = 1 - np.sign(test.values("answer")[:, 0]) * wanted
    return [float(np.mean(own) / 2) for own in wrong]


def dimension(activity: Array) -> float:
    """(Σλ)²/Σλ² of the covariance of the cells, from their activity in independent patterns.

    Σλ² is the mean squared overlap of two different patterns. The sample's own eigenvalues would
    never give more than the number of patterns.
    """
    n = len(activity)
    overlaps = _overlaps(activity)
    lengths = overlaps.trace()
    np.fill_diagonal(overlaps, 0)
    total = lengths / n - overlaps.sum() / (n * (n - 1))
    # Székely & Rizzo's centring, which takes out the mean pattern without bias.
    rows = overlaps.sum(1) / (n - 2)
    overlaps += rows.sum() / (n - 1) - rows - rows[:, None]
    np.fill_diagonal(overlaps, 0)
    squares = (overlaps**2).sum() / (n * (n - 3))
    return float(total**2 / squares) if squares > 0 else 0.0


def _overlaps(activity: Array) -> Array:
    """The dot product of every pair of patterns."""
    active = np.flatnonzero(activity != 0)
    if active.size > SPARSE * activity.size:
        single = activity.astype(np.float32)
        return np.asarray(single @ single.T, float)
    sparse = csr_array((activity.flat[active], divmod(active, activity.shape[1])), activity.shape)
    return np.asarray((sparse @ sparse.T).toarray())


def _classify(layers: Cohort[ExpansionParameters]) -> Array:
    """By subject: the code's dimension, the error on noisy patterns, and the coding level."""
    p, subjects = layers.parameters, layers.subjects
    halves = np.tile(np.resize([-1.0, 1.0], p.patterns)[:, None], p.purkinje_cells)
    label = f"{p.granule_inputs} inputs"

    def classified(some: Sequence[Subject]) -> list[tuple[float, float, float]]:
        lessons, tests, answers = {}, {}, []
        for subject in some:
            rng = subject.random("patterns")
            patterns = rng.normal(size=(p.patterns, p.mossy_fibres))
            answers.append(rng.permuted(halves, axis=0))
            lessons[subject.number] = _showing(patterns, answers[-1])
            tests[subject.number] = _showing(_noisy(rng, patterns, p.noise))
        record = {"code": Trace("granule.activity", dim="cell")}
        taught = layers.sel(list(lessons)).run(each_its_own(lessons), record, label=label)
        errors = _errors(taught.cohort.run(each_its_own(tests), ANSWER, label=label), answers)
        pairs = zip(taught.values("code")[:, 0], errors, strict=True)
        return [(dimension(code), error, float((code > 0).mean())) for code, error in pairs]

    # A few subjects at a time, as the recording of all granule cells is large.
    few = max(1, MOST_RECORDED // (p.patterns * cell_count(p)))
    batches = (subjects[first : first + few] for first in range(0, len(subjects), few))
    return np.array([scores for batch in batches for scores in classified(batch)])


def _xor(naive: Cohort[ExpansionParameters]) -> tuple[Array, Cohort[ExpansionParameters]]:
    """Each half of the mossy fibres shows one of two patterns. The answer is whether they match.

    Returns the error before and after training, by subject, and the trained networks.
    """
    p = naive.parameters
    choices = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    wanted = np.where(choices[:, :1] == choices[:, 1:], 1.0, -1.0)
    fibres = np.arange(p.mossy_fibres)
    lessons, tests = [], []
    for subject in naive.subjects:
        rng = subject.random("xor", renewed="never")
        patterns = rng.normal(size=(2, fibres.size))[choices[:, fibres % 2], fibres]
        lessons.append(_showing(patterns, wanted, feedback=1.0) * p.trials)
        tests.append(_showing(_noisy(rng, np.tile(patterns, (XOR_TESTS, 1)), p.noise)))
    trained = naive.run(each_its_own(lessons), label="XOR").cohort
    answers = np.tile(wanted, (XOR_TESTS, 1))
    tested = (it.run(each_its_own(tests), ANSWER, label="XOR") for it in (naive, trained))
    return np.transpose([_errors(test, answers) for test in tested]), trained


def experiment(naive: Cohort[ExpansionParameters]) -> xr.Dataset:
    p = naive.parameters
    expanded, trained = _xor(naive)
    trained.keep("XOR in the expanded layer")
    unexpanded, _ = _xor(naive.variant("linear", linear=True))
    scores = [_classify(naive.variant(f"{k} inputs", granule_inputs=k)) for k in p.inputs]
    dimensions, errors, coding = np.transpose(scores)
    by_inputs = ("subject", "inputs")
    return xr.Dataset(
        {
            "dimension": (by_inputs, dimensions),
            "error": (by_inputs, errors),
            "coding_level": (by_inputs, coding),
            "granule_cells": (
                "inputs",
                [cell_count(p.replace(granule_inputs=k)) for k in p.inputs],
            ),
            "xor_error": (("subject", "layer", "stage"), np.stack([expanded, unexpanded], 1)),
        },
        coords={
            "inputs": list(p.inputs),
            "layer": ["expanded", "linear"],
            "stage": ["before", "after"],
        },
        attrs={"mossy_fibres": p.mossy_fibres},
    )


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(Claim.of, source=PAPER, tolerates={"dt", "mossy_fibres"})
    xor = data.xor_error.sel(stage="after")
    return [
        claim(
            "expansion",
            "the granule cells' greatest dimension is over 5 times the number of mossy fibres",
            mean_within(data.dimension.max("inputs") / data.mossy_fibres, low=5),
            control=LINEAR,
        ),
        claim(
            "dimension-optimum",
            "for a fixed total of synapses, the dimension is greatest at 3 to 5 inputs a cell",
            mean_within(data.dimension.idxmax("inputs"), 3, 5),
            control=FIXED_CELLS,
        ),
        claim(
            "error-optimum",
            "and the error in classifying noisy patterns is least at 3 to 5",
            mean_within(data.error.idxmin("inputs"), 3, 5),
            control=NO_LEARNING,
        ),
        claim(
            "xor",
            "XOR is learned to under 10% of errors, where linear granule cells leave 25% or more",
            mean_within(
                xor.sel(layer="expanded").where(xor.sel(layer="linear").mean() >= 0.25), high=0.1
            ),
            control=NO_LEARNING,
        ),
    ]


protocol = Protocol(
    "granule-expansion",
    ExpansionParameters,
    presets={"rate": {}},
    circuit=lambda p: Circuit(p, anatomy),
    experiment=experiment,
    claims=claims,
    figure=draw,
    controls={
        FIXED_CELLS: Control("More inputs cost no cells.", {"granule_cells": 1500}),
        LINEAR: Control("Granule cells have no threshold.", {"linear": True}),
        **NO_LEARNING_CONTROL,
    },
    quick={"rate": {"patterns": 100, "inputs": (2, 4, 12)}},
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
