"""Few inputs to each of many granule cells give the richest code that the synapses can buy."""

from functools import partial
from typing import Annotated, Any

import numpy as np
import xarray as xr
from pydantic import Field
from scipy.sparse import csr_array

from triloop.circuits import Circuit
from triloop.circuits.cerebellar_layer import PAPER, LayerParameters, anatomy, cell_count
from triloop.core.claims import Claim, mean_within
from triloop.core.errors import InputError
from triloop.core.limits import COPIES_OF_AN_OUTCOME, require_memory
from triloop.core.parameters import OURS, parameter
from triloop.core.protocol import NO_LEARNING, NO_LEARNING_CONTROL, Control, Protocol
from triloop.core.state import Array, State
from triloop.core.units import Number, Several
from triloop.engine import Outcome, Phase
from triloop.figures.granule_expansion import draw
from triloop.protocols.runner import Runner
from triloop.protocols.setup import Findings, Setup

FIXED_CELLS, LINEAR = "fixed-cells", "linear"
XOR_TESTS = 50
"""Noisy copies of each of its four patterns."""
MOST_RECORDED = 25_000_000
"""Activities of granule cells that are held at once, unless one subject has more."""
Scores = tuple[float, float, float]
"""A subject's dimension, error on noisy patterns, and coding level."""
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
    patterns: int = parameter(600, "random ones, to measure and to classify", OURS, ge=4, le=10**4)
    noise: Number = parameter(
        0.25, "share of a test pattern's variance that is new", OURS, ge=0, le=1
    )
    trials: int = parameter(20, "passes through the four patterns of XOR", OURS, ge=1, le=10**5)
    learning: bool = parameter(True, "whether weights change", OURS)

    def check(self) -> None:
        if list(self.inputs) != sorted(set(self.inputs)):
            raise InputError("inputs must be in increasing order.")
        for count in (self.granule_inputs, *self.inputs):
            LayerParameters.check(self.replace(granule_inputs=count))
        cells = cell_count(self.replace(granule_inputs=self.inputs[0]))
        values = self.patterns * (cells + self.patterns)
        require_memory(8 * COPIES_OF_AN_OUTCOME * values, f"recording {cells:,} granule cells")


def _showing(
    circuit: Circuit, patterns: Array, wanted: Array | None = None, **options: Any
) -> Phase:
    """One pattern a step. Without the answers that are wanted, nothing is learned."""
    p: Any = circuit.resolved
    settings = {"olive.feedback": options.pop("feedback", 0.0)}
    settings |= {} if wanted is not None else circuit.learning_off()
    drive = {
        "mossy.pattern": patterns,
        "olive.wanted": np.zeros(len(patterns)) if wanted is None else wanted,
    }
    return Phase(options.pop("trials", 1), len(patterns) * p.dt, settings, drive=drive, **options)


def _noisy(rng: np.random.Generator, patterns: Array, noise: float) -> Array:
    return np.asarray(
        np.sqrt(1 - noise) * patterns + np.sqrt(noise) * rng.normal(size=patterns.shape)
    )


def _errors(outcome: Outcome, wanted: Array) -> float:
    """The share of wrong answers. No answer at all is a guess."""
    return float(np.mean(1 - np.sign(outcome.each_step["purkinje.activity"][0]) * wanted) / 2)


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


def _classify(setup: Setup, inputs: int) -> list[Scores]:
    circuit = setup.circuit.as_group(f"{inputs} inputs", granule_inputs=inputs)
    p: Any = circuit.resolved
    simulator, states = setup.simulator(circuit), setup.newborn(circuit)
    halves = np.tile(np.resize([-1.0, 1.0], p.patterns)[:, None], p.purkinje_cells)
    showing = partial(_showing, circuit, label=f"{inputs} inputs")

    def classified(states: list[State], generators: list[np.random.Generator]) -> list[Scores]:
        lessons, tests, answers = [], [], []
        for rng in generators:
            patterns = rng.normal(size=(p.patterns, p.mossy_fibres))
            answers.append(rng.permuted(halves, axis=0))
            lessons.append(showing(patterns, answers[-1], each_step=["granule.activity"]))
            tests.append(showing(_noisy(rng, patterns, p.noise), each_step=["purkinje.activity"]))
        taught = simulator.run(states, lessons)
        errors = map(_errors, simulator.run(taught.states, tests), answers)
        codes = (outcome.each_step["granule.activity"][0] for outcome in taught)
        pairs = zip(codes, errors, strict=True)
        return [(dimension(code), error, float((code > 0).mean())) for code, error in pairs]

    # A few subjects at a time, as the recording of all granule cells is large.
    few = max(1, MOST_RECORDED // (p.patterns * cell_count(p)))
    generators = setup.generators("patterns")
    batches = (slice(first, first + few) for first in range(0, setup.subjects, few))
    return [scores for batch in batches for scores in classified(states[batch], generators[batch])]


def _xor(
    setup: Setup, circuit: Circuit, simulator: Runner, states: list[State]
) -> tuple[Array, list[State]]:
    """Each half of the mossy fibres shows one of two patterns. The answer is whether they match.

    Returns the error before and after training, by subject.
    """
    p: Any = circuit.resolved
    choices = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    wanted = np.where(choices[:, :1] == choices[:, 1:], 1.0, -1.0)
    fibres = np.arange(p.mossy_fibres)
    lessons, tests = [], []
    for rng in setup.generators("xor", from_birth=True):
        patterns = rng.normal(size=(2, fibres.size))[choices[:, fibres % 2], fibres]
        lessons.append(
            _showing(circuit, patterns, wanted, feedback=1.0, trials=p.trials, label="XOR")
        )
        copies = _noisy(rng, np.tile(patterns, (XOR_TESTS, 1)), p.noise)
        tests.append(_showing(circuit, copies, each_step=["purkinje.activity"], label="XOR"))
    trained = simulator.run(states, lessons).states
    answers = np.tile(wanted, (XOR_TESTS, 1))
    errors = [[_errors(o, answers) for o in simulator.run(it, tests)] for it in (states, trained)]
    return np.transpose(errors), trained


def experiment(setup: Setup) -> Findings:
    p: Any = setup.parameters
    expanded, states = _xor(setup, setup.circuit, *setup.start(setup.circuit))
    linear = setup.circuit.as_group("linear", linear=True)
    unexpanded, _ = _xor(setup, linear, setup.simulator(linear), setup.newborn(linear))
    dimensions, errors, coding = np.transpose([_classify(setup, inputs) for inputs in p.inputs])
    by_inputs = ("subject", "inputs")
    data = xr.Dataset(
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
    return Findings(data, states, setup.continuation("XOR in the expanded layer"))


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
    {"rate": {}},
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
