"""What a perceptron cannot learn and hidden units can: XOR, and mirror symmetry."""

from functools import partial

import numpy as np
import xarray as xr

from triloop.circuits import Circuit
from triloop.circuits.layered.network import anatomy
from triloop.circuits.layered.parameters import PRESETS, LayeredParameters
from triloop.experiment import (
    NO_LEARNING,
    OURS,
    Claim,
    Cohort,
    Final,
    InputError,
    Protocol,
    TrialCount,
    mean_within,
    parameter,
    share_at_least,
    side_by_side,
)
from triloop.figures.networks.xor import draw
from triloop.protocols.networks.common import (
    CONTROLS,
    NO_FEEDBACK,
    SQUARED,
    WORST,
    Training,
    advising_a_lower_rate,
    sampled,
    tested,
)
from triloop.tasks.examples import mirror_symmetry, truth_table

RUMELHART = "Rumelhart, Hinton & Williams (1986)"
TASKS = AND, PERCEPTRON_XOR, XOR, SYMMETRY = (
    "perceptron, AND",
    "perceptron, XOR",
    "hidden units, XOR",
    "hidden units, symmetry",
)
TOLERANCE = 0.4
"""The distance from its target of 0 or 1 within which every output must be to solve a task."""


class XorParameters(Training, LayeredParameters):
    inputs: int = parameter(6, "number of input bits in the symmetry task", RUMELHART, ge=2, le=12)
    trials: TrialCount = parameter(10_000, "number of sweeps through all patterns", OURS, ge=1)

    def check_experiment(self) -> None:
        self.require("xor", outputs=1, fan_in=0)
        if not self.hidden:
            raise InputError("xor needs a hidden layer. It runs the perceptron beside it.")


@advising_a_lower_rate()
def experiment(naive: Cohort[XorParameters]) -> xr.Dataset:
    p, kept = naive.parameters, sampled(naive.parameters.trials)
    simplest = {"inputs": 2, "momentum": 0, "updates": "example", "loss": "squared"}
    perceptron = naive.variant("perceptron", **PRESETS["perceptron"], **simplest)
    xor = truth_table(np.logical_xor)
    tasks = {
        AND: (perceptron, truth_table(np.logical_and)),
        PERCEPTRON_XOR: (perceptron, xor),
        XOR: (naive.variant(XOR, inputs=2), xor),
        SYMMETRY: (naive, mirror_symmetry(p.inputs)),
    }
    training = side_by_side(task={name: networks for name, (networks, _) in tasks.items()}).run(
        {name: examples.trial() * p.trials for name, (_, examples) in tasks.items()},
        {"squared": Final(SQUARED, cells=[0]), "worst": Final(WORST, cells=[0])},
    )
    on_xor, on_symmetry = (training.cohort.sel(task=task) for task in (XOR, SYMMETRY))
    on_symmetry.keep("the symmetry task")

    patterns = np.array([[len(examples)] for _, examples in tasks.values()])
    right, by_task = training.values("worst") < TOLERANCE, ("subject", "task")
    (hidden,) = tested(on_xor, [xor] * len(right), "hidden.activity")
    data = xr.Dataset(
        {
            "error": ((*by_task, "trial"), training.values("squared")[..., kept - 1] / patterns),
            "solved": (by_task, right[..., -1].astype(int)),
            "sweeps_to_solve": (by_task, np.where(right.any(-1), 1 + right.argmax(-1), np.nan)),
            "xor_hidden": (("subject", "pattern", "unit"), hidden),
            "xor_target": ("pattern", xor.targets[:, 0]),
            "symmetry_weight": on_symmetry.weights("input_hidden").rename(
                source="bit", target="unit"
            ),
        },
        coords={
            "task": list(TASKS),
            "trial": kept,
            "pattern": ["00", "01", "10", "11"],
            "bit": 1 + np.arange(p.inputs),
        },
    )
    solved = data.solved.sum("subject").values
    naive.note(f"Of {len(right)} networks, {solved[2]} solved XOR and {solved[3]} symmetry.")
    return data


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
    presets={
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
