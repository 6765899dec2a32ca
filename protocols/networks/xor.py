"""What a perceptron cannot learn and hidden units can: XOR, and mirror symmetry."""

from functools import partial

import numpy as np
import xarray as xr

from triloop.circuits import Circuit
from triloop.circuits.layered import anatomy
from triloop.circuits.layered_parameters import PRESETS, LayeredParameters
from triloop.core.claims import Claim, mean_within, share_at_least
from triloop.core.errors import InputError
from triloop.core.parameters import OURS, parameter
from triloop.core.protocol import NO_LEARNING, Protocol
from triloop.figures.xor import draw
from triloop.protocols.networks.lab import (
    CONTROLS,
    NO_FEEDBACK,
    SQUARED,
    WORST,
    Group,
    Training,
    sampled,
)
from triloop.protocols.setup import Findings, Setup
from triloop.tasks.examples import mirror_symmetry, truth_table

RUMELHART = "Rumelhart, Hinton & Williams (1986)"
TASKS = AND, PERCEPTRON_XOR, XOR, SYMMETRY = (
    "perceptron, AND",
    "perceptron, XOR",
    "hidden units, XOR",
    "hidden units, symmetry",
)
TOLERANCE = 0.4
"""A task is solved while every output is this near to its target of 0 or 1."""


class XorParameters(Training, LayeredParameters):
    inputs: int = parameter(6, "bits of the symmetry task", RUMELHART, ge=2, le=12)
    trials: int = parameter(10_000, "sweeps through all patterns", OURS, ge=1)

    def check_experiment(self) -> None:
        self.require("xor", outputs=1, fan_in=0)
        if not self.hidden:
            raise InputError("xor needs a hidden layer. It runs the perceptron beside it.")


def experiment(setup: Setup) -> Findings:
    p = setup.parameters
    saved = Group.saved(setup, 2 * len(TASKS) * p.trials)
    perceptron = setup.circuit.as_group(
        "perceptron",
        **PRESETS["perceptron"],
        inputs=2,
        momentum=0,
        updates="example",
        loss="squared",
    )
    xor, symmetry = truth_table(np.logical_xor), mirror_symmetry(p.inputs)
    network = Group.fresh(setup, setup.circuit.as_group(XOR, inputs=2))
    runs = (
        (Group.fresh(setup, perceptron), truth_table(np.logical_and)),
        (Group.fresh(setup, perceptron), xor),
        (network, xor),
        (saved, symmetry),
    )
    kept, errors, right = sampled(p.trials), [], []
    for group, examples in runs:
        outcomes = group.train([examples] * setup.subjects, p.trials, each_trial=[SQUARED, WORST])
        errors.append(outcomes.per_trial(SQUARED)[:, kept - 1, 0] / len(examples))
        right.append(outcomes.per_trial(WORST)[..., 0] < TOLERANCE)
    first = np.where(np.any(right, axis=-1), 1 + np.argmax(right, axis=-1), np.nan)
    data = xr.Dataset(
        {
            "error": (("task", "subject", "trial"), errors),
            "solved": (("task", "subject"), np.array(right)[..., -1].astype(int)),
            "sweeps_to_solve": (("task", "subject"), first),
            "xor_hidden": (
                ("subject", "pattern", "unit"),
                network.test([xor] * setup.subjects, "hidden.activity")[0],
            ),
            "xor_target": ("pattern", xor.targets[:, 0]),
            "symmetry_weight": (("subject", "bit", "unit"), saved.weights("input_hidden")),
        },
        coords={
            "task": list(TASKS),
            "trial": kept,
            "pattern": ["00", "01", "10", "11"],
            "bit": 1 + np.arange(p.inputs),
        },
    )
    solved = data.solved.sum("subject").values
    note = f"Of {setup.subjects} networks, {solved[2]} solved XOR and {solved[3]} symmetry."
    notes = [note, *setup.continuation("the symmetry task")]
    return Findings(data, saved.states, notes)


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(Claim.of, source=RUMELHART, control=NO_FEEDBACK, tolerates={"dt"})
    solved = {task: data.solved.sel(task=task).values > 0 for task in TASKS}
    weights = data.symmetry_weight.values[solved[SYMMETRY]]
    unmirrored = abs(weights + weights[:, ::-1]).sum(axis=(1, 2)) / abs(weights).sum(axis=(1, 2))
    sizes = np.sort(abs(weights[:, : (data.sizes["bit"] + 1) // 2]).mean(axis=2), axis=1)
    doubling = (abs(sizes[:, 1:] - 2 * sizes[:, :-1]) < 0.2 * sizes[:, :-1]).all(axis=1)
    never = data.sweeps_to_solve.sel(task=PERCEPTRON_XOR).isnull().values
    return [
        claim(
            "perceptron",
            "every perceptron learns AND, and none gets through one sweep of XOR without a mistake",
            share_at_least(solved[AND] & never, 1),
            source="Minsky & Papert (1969)",
            control=NO_LEARNING,
        ),
        claim(
            "hidden-units-learn-xor",
            "at least half of the networks solve XOR",
            share_at_least(solved[XOR], 0.5),
        ),
        claim(
            "hidden-units-learn-symmetry",
            "at least half of the networks solve mirror symmetry",
            share_at_least(solved[SYMMETRY], 0.5),
        ),
        claim(
            "mirrored-weights",
            "in those, weights from mirrored bits cancel to within 5% of their size",
            mean_within(50 * unmirrored, high=5),
        ),
        claim(
            "weights-double",
            "in at least half of those, their sizes are 1:2:4, each step to within 10%",
            share_at_least(doubling, 0.5),
        ),
    ]


protocol = Protocol(
    "xor",
    XorParameters,
    {
        "paper": {
            "hidden": (2,),
            "outputs": 1,
            "activation": "logistic",
            "output_activation": "logistic",
            "weight_range": 0.3,
            "learning_rate": 0.1,
            "momentum": 0.9,
            "updates": "sweep",
        }
    },
    circuit=lambda p: Circuit(p, anatomy),
    experiment=experiment,
    claims=claims,
    figure=draw,
    controls=CONTROLS,
    quick={"paper": {"trials": 3000}},
    subjects=40,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
