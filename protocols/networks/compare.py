"""Four learners on the same examples: handwritten digits or a table of your own, and parity."""

from collections.abc import Sequence
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from triloop.circuits import Circuit
from triloop.circuits.layered import anatomy, forward_names
from triloop.circuits.layered_parameters import PRESETS, LayeredParameters
from triloop.core.claims import Claim, mean_within
from triloop.core.errors import InputError
from triloop.core.parameters import OURS, parameter
from triloop.core.paths import user_path
from triloop.core.protocol import NO_LEARNING, Protocol
from triloop.core.state import Array
from triloop.core.units import Number, Several
from triloop.figures.compare_learners import draw
from triloop.protocols.networks.lab import (
    CONTROLS,
    DEGREES,
    NO_FEEDBACK,
    Group,
    Training,
    resumed,
)
from triloop.protocols.setup import PERCENT, Findings, Setup
from triloop.tasks.examples import Examples
from triloop.tasks.files import FILE_SETTINGS, FileSettings, Text
from triloop.tasks.gradients import angle
from triloop.tasks.labelled import (
    DIGITS,
    DIGITS_CREDIT,
    DIGITS_SHAPE,
    Labelled,
    digits,
    noisy_parity,
)
from triloop.tasks.labelled_table import read_labelled

LEARNERS = DELTA, GRANULE, EXACT, ALIGNMENT = (
    "delta rule",
    "granule expansion",
    "backpropagation",
    "feedback alignment",
)
TASKS = DATA, PARITY = ("data", "parity")
FEWEST_EXAMPLES = 1000
"""A smaller table is swept several times in one trial."""
PROBES = 300
"""The most held-out examples on which representations are compared."""

Split = tuple[Examples, Examples]


class CompareParameters(FileSettings, Training, LayeredParameters):
    data: str = parameter(DIGITS, "digits, or the file of a table", OURS)
    label: Text | None = parameter(
        None, "name or number of its labels' column; auto is label, class or target", OURS
    )
    ignore: Several[Text] = parameter((), "columns to leave out", OURS)
    inputs: int | None = parameter(None, "follows from the data", OURS, ge=1)  # type: ignore[assignment]
    outputs: int | None = parameter(None, "follows from the data", OURS, ge=1)  # type: ignore[assignment]
    trials: int = parameter(20, "shuffled sweeps, with a test after each", OURS, ge=1, le=10**4)
    granule_cells: int = parameter(1000, "of the granule expansion", OURS, ge=1)
    granule_rate: Number = parameter(30, "its η, times granule_cells", OURS, gt=0)

    @classmethod
    def read_files(cls, values: dict[str, Any]) -> dict[str, Any]:
        """The table stays in its file, whose full path lets a run be continued from anywhere."""
        if "data" not in values:
            return values
        # A saved run's settings were for its own file. Another table may have the same columns.
        values = dict.fromkeys(FILE_SETTINGS) | values
        if str(values["data"]) == DIGITS:
            return {"label": None, "ignore": ()} | values
        return values | {"data": str(user_path(values["data"], "data").absolute())}

    def table(self) -> Labelled:
        if self.data == DIGITS:
            return digits()
        settings = FileSettings.among(dict(self))
        return read_labelled(Path(self.data), self.label, self.ignore, settings)

    def notes(self) -> list[str]:
        return [DIGITS_CREDIT if self.data == DIGITS else self.table().note, *super().notes()]

    def derived(self) -> dict[str, Any]:
        if self.data == DIGITS:
            return dict(zip(("inputs", "outputs"), DIGITS_SHAPE, strict=True))
        return _sizes(self.table())

    def unused(self, continued: bool) -> dict[str, str]:
        """The feedback-alignment learner has random feedback."""
        return {k: why for k, why in super().unused(continued).items() if k != "feedback_range"}

    def check_experiment(self) -> None:
        self.require("compare-learners", **self.derived(), feedback="mirror", fan_in=0)
        if not self.hidden:
            raise InputError(
                "compare-learners needs a hidden layer. It runs the delta rule beside it."
            )
        if self.data == DIGITS:
            reason = "without a table. Add --set data=FILE"
            self.require_unset(reason, "label", "ignore", *FILE_SETTINGS)


def _sizes(table: Labelled) -> dict[str, Any]:
    return {"inputs": table.features.shape[1], "outputs": len(table.classes)}


def _learners(circuit: Circuit, p: Any, table: Labelled) -> dict[str, Circuit]:
    sizes = _sizes(table)
    granule = PRESETS["granule"] | {
        "hidden": p.granule_cells,
        "fan_in": min(PRESETS["granule"]["fan_in"], sizes["inputs"]),
        "learning_rate": p.granule_rate / p.granule_cells,
        "weight_range": None,
        "dale": False,
    }
    changes = (PRESETS[name] for name in ("backpropagation", "feedback-alignment"))
    return {
        name: circuit.as_group(name, **sizes, **own)
        for name, own in zip(LEARNERS, (PRESETS["delta"], granule, *changes), strict=True)
    }


def experiment(setup: Setup) -> Findings:
    p, table = setup.parameters, setup.parameters.table()
    rows = max(len(table.labels), 2 * FEWEST_EXAMPLES)
    saved = Group.saved(
        setup, rows * (p.inputs + p.outputs) + PROBES * max(p.granule_cells, *p.hidden)
    )
    parities = list(map(noisy_parity, setup.generators("parity", from_birth=True)))
    results = []
    for task, tables in (DATA, [table] * setup.subjects), (PARITY, parities):
        splits = [
            own.split(rng)
            for own, rng in zip(tables, setup.generators("split", from_birth=True), strict=True)
        ]
        row = []
        for name, circuit in _learners(setup.circuit, p, tables[0]).items():
            group = saved if (task, name) == (DATA, EXACT) else Group.fresh(setup, circuit)
            row.append(_measure(group, splits))
        chance = np.mean([np.bincount(own.labels).max() / len(own.labels) for own in tables])
        results.append(xr.concat(row, "learner").assign(chance=((), 100 * (1 - chance), PERCENT)))
    data = xr.concat(results, "task").assign_coords(
        task=list(TASKS),
        learner=list(LEARNERS),
        trial=np.arange(1 + p.trials),
    )
    right = 100 - data.error.sel(task=DATA).isel(trial=-1).mean("subject")
    scores = ", ".join(f"{name} {float(right.sel(learner=name)):.1f}%" for name in LEARNERS)
    notes = [f"Held-out accuracy: {scores}."]
    notes += setup.continuation("backpropagation on the data")
    data = data.assign_attrs(data_name=Path(p.data).name)
    return Findings(data, saved.states, notes)


def _measure(group: Group, splits: Sequence[Split]) -> xr.Dataset:
    p, nothing = group.parameters, np.full(len(splits), np.nan)
    layer = "hidden.activity" if p.hidden else "input.activity"
    probes = [test[:PROBES] for _, test in splits]
    (before,) = group.test(probes, layer)
    errors = _course(group, splits)
    (after,) = group.test(probes, layer)
    lesioned, degrees = nothing, nothing
    if "feedback" in group.circuit.pathways:
        lesioned = _course(Group.fresh(group.setup, group.circuit.lesion("feedback")), splits)[
            :, -1
        ]
        pair = group.weights("feedback").mT, group.weights(forward_names(p)[1][0])
        degrees = angle(*(weights.reshape(len(splits), -1) for weights in pair))
    return xr.Dataset(
        {
            "error": (("subject", "trial"), errors, PERCENT),
            "lesioned_error": ("subject", lesioned, PERCENT),
            "representation_change": ("subject", _dissimilarity(before, after)),
            "feedback_angle": ("subject", degrees, DEGREES),
        }
    )


def _course(group: Group, splits: Sequence[Split]) -> Array:
    """The share of held-out examples whose most active output is wrong, after each trial."""
    training, tests = zip(*splits, strict=True)
    wanted = np.array([test.targets.argmax(axis=1) for test in tests])
    size = len(training[0])

    def error() -> Array:
        return 100 * np.mean(
            group.test(tests, "output.activity")[0].argmax(axis=2) != wanted, axis=1
        )

    def shuffled(rng: np.random.Generator) -> Array:
        return np.concatenate([rng.permutation(size) for _ in range(ceil(FEWEST_EXAMPLES / size))])

    errors, orders = [error()], resumed(group.setup, "order", shuffled)
    for _ in range(group.setup.parameters.trials):
        group.train([own[shuffled(rng)] for own, rng in zip(training, orders, strict=True)])
        errors.append(error())
    return np.transpose(errors)


def _dissimilarity(before: Array, after: Array) -> Array:
    """1 − linear centred kernel alignment: 0 if the examples' geometry is the same."""
    centred = (activity - activity.mean(axis=1, keepdims=True) for activity in (before, after))
    kernels = ((activity @ activity.mT).reshape(len(activity), -1) for activity in centred)
    return 1 - np.cos(np.radians(angle(*kernels)))


def claims(data: xr.Dataset) -> list[Claim]:
    about_parity = {"dt", "data", "label", "ignore", *FILE_SETTINGS}
    claim = partial(Claim.of, source=OURS, control=NO_FEEDBACK, tolerates=about_parity)
    right = 100 - data.error.isel(trial=-1)
    on_digits, on_parity = (right.sel(task=task) for task in TASKS)
    parity, deep = data.sel(task=PARITY), [EXACT, ALIGNMENT]
    change, degrees = parity.representation_change, data.feedback_angle.sel(task=DATA)
    fixed = change.sel(learner=[DELTA, GRANULE]).max("learner") < 1e-9
    cost = parity.lesioned_error - parity.error.isel(trial=-1)
    others = on_parity.drop_sel(learner=DELTA).min("learner")
    return [
        claim(
            "backpropagation-on-digits",
            "backpropagation names 97% or more of the held-out digits",
            mean_within(on_digits.sel(learner=EXACT), low=97),
            tolerates={"dt"},
        ),
        claim(
            "alignment-on-digits",
            "feedback alignment names 96% or more",
            mean_within(on_digits.sel(learner=ALIGNMENT), low=96),
            # The readout alone reaches about 96% too.
            control=NO_LEARNING,
            tolerates={"dt"},
        ),
        claim(
            "delta-at-chance",
            "on parity the delta rule gets 45 to 55% right, while the others each get over 80%",
            mean_within(on_parity.sel(learner=DELTA).where(others > 80), 45, 55),
            control=NO_LEARNING,
        ),
        claim(
            "representations-change",
            "on parity, hidden layers with feedback change by 0.1 or more, and granule cells not "
            "at all",
            mean_within(change.sel(learner=deep).min("learner").where(fixed), low=0.1),
        ),
        claim(
            "lesion-of-feedback",
            "training without the feedback pathway costs both of them 20 points or more on parity",
            mean_within(cost.sel(learner=deep).min("learner"), low=20),
        ),
        claim(
            "feedback-aligns",
            "on digits, forward weights end 10° to 70° from random feedback, and 0° from mirrored",
            mean_within(
                degrees.sel(learner=ALIGNMENT).where(degrees.sel(learner=EXACT) < 1e-6), 10, 70
            ),
            control=NO_LEARNING,
            tolerates={"dt"},
        ),
    ]


protocol = Protocol(
    "compare-learners",
    CompareParameters,
    {
        "rate": {
            "hidden": (100,),
            "activation": "relu",
            "output_activation": "logistic",
            "loss": "cross-entropy",
            "learning_rate": 0.02,
        }
    },
    circuit=lambda p: Circuit(p, anatomy),
    experiment=experiment,
    claims=claims,
    figure=draw,
    controls=CONTROLS,
    quick={"rate": {"trials": 3}},
    subjects=5,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
