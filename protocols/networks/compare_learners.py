"""Four learners on the same examples: handwritten digits or a table of your own, and parity."""

from collections.abc import Sequence
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from triloop.circuits import Circuit
from triloop.circuits.layered.network import anatomy, forward_names
from triloop.circuits.layered.parameters import PRESETS, LayeredParameters
from triloop.experiment import (
    DEGREES,
    NO_LEARNING,
    OURS,
    PERCENT,
    Array,
    Auto,
    Claim,
    Cohort,
    InputError,
    Number,
    Protocol,
    Several,
    Subject,
    Trial,
    TrialCount,
    lesion,
    mean_within,
    parameter,
)
from triloop.figures.networks.compare_learners import draw
from triloop.protocols.networks.common import (
    CONTROLS,
    NO_FEEDBACK,
    Training,
    advising_a_lower_rate,
    resumed,
    tested,
)
from triloop.tasks.examples import Examples
from triloop.tasks.files import FILE_SETTINGS, FileSettings, Text, user_path
from triloop.tasks.networks.gradients import angle
from triloop.tasks.networks.labelled import (
    DIGITS,
    DIGITS_CREDIT,
    DIGITS_SHAPE,
    Labelled,
    digits,
    noisy_parity,
)
from triloop.tasks.networks.labelled_table import read_labelled

LEARNERS = DELTA, GRANULE, EXACT, ALIGNMENT = (
    "delta rule",
    "granule expansion",
    "backpropagation",
    "feedback alignment",
)
TASKS = DATA, PARITY = ("data", "parity")
FEWEST_EXAMPLES = 1000
"""The fewest examples in a trial. A smaller table is swept several times in each."""
PROBES = 300
"""The most held-out examples on which representations are compared."""

Split = tuple[Examples, Examples]


class CompareParameters(FileSettings, Training, LayeredParameters):
    data: str = parameter(DIGITS, "the examples to classify: digits, or the file of a table", OURS)
    label: Text | None = parameter(
        None, "name or number of the table's column of labels; auto is label, class or target", OURS
    )
    ignore: Several[Text] = parameter((), "columns of the table to leave out", OURS)
    inputs: Auto[int] = parameter(
        None, "number of input units; auto is the data's number of features", OURS, ge=1
    )
    outputs: Auto[int] = parameter(
        None, "number of output units; auto is the data's number of classes", OURS, ge=1
    )
    trials: TrialCount = parameter(
        20,
        "number of shuffled sweeps through the examples, with a test after each",
        OURS,
        ge=1,
        le=10**4,
    )
    granule_cells: int = parameter(
        1000, "number of granule cells in the granule expansion", OURS, ge=1
    )
    granule_rate: Number = parameter(
        30, "learning rate η of the granule expansion, times granule_cells", OURS, gt=0
    )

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


Networks = Cohort[CompareParameters]


def _learners(naive: Networks, table: Labelled) -> dict[str, Networks]:
    p, sizes = naive.parameters, _sizes(table)
    granule = PRESETS["granule"] | {
        "hidden": p.granule_cells,
        "fan_in": min(PRESETS["granule"]["fan_in"], sizes["inputs"]),
        "learning_rate": p.granule_rate / p.granule_cells,
        "weight_range": None,
        "dale": False,
    }
    changes = (PRESETS[name] for name in ("backpropagation", "feedback-alignment"))
    return {
        name: naive.variant(name, **sizes, **own)
        for name, own in zip(LEARNERS, (PRESETS["delta"], granule, *changes), strict=True)
    }


@advising_a_lower_rate()
def experiment(naive: Networks) -> xr.Dataset:
    p, subjects = naive.parameters, naive.subjects
    parities = [noisy_parity(subject.random("parity", renewed="never")) for subject in subjects]
    results = []
    for task, tables in (DATA, [p.table()] * len(subjects)), (PARITY, parities):
        splits = [tables[it.number].split(it.random("split", renewed="never")) for it in subjects]
        learners = _learners(naive, tables[0]) | ({EXACT: naive} if task == DATA else {})
        found, trained = zip(*(_measure(it, splits) for it in learners.values()), strict=True)
        if task == DATA:
            trained[LEARNERS.index(EXACT)].keep("backpropagation on the data")
        chance = np.mean([np.bincount(own.labels).max() / len(own.labels) for own in tables])
        results.append(xr.concat(found, "learner").assign(chance=((), 100 * (1 - chance), PERCENT)))
    data = xr.concat(results, "task").assign_coords(
        task=list(TASKS),
        learner=list(LEARNERS),
        trial=np.arange(1 + p.trials),
    )
    right = 100 - data.error.sel(task=DATA).isel(trial=-1).mean("subject")
    scores = ", ".join(f"{name} {float(right.sel(learner=name)):.1f}%" for name in LEARNERS)
    naive.note(f"Held-out accuracy: {scores}.")
    return data.assign_attrs(data_name=Path(p.data).name)


def _measure(networks: Networks, splits: Sequence[Split]) -> tuple[xr.Dataset, Networks]:
    p, nothing = networks.circuit.resolved, np.full(len(splits), np.nan)
    layer = "hidden.activity" if p.hidden else "input.activity"
    probes = [test[:PROBES] for _, test in splits]
    errors, trained = _course(networks, splits)
    (before,), (after,) = (tested(it, probes, layer) for it in (networks, trained))
    lesioned, degrees = nothing, nothing
    if "feedback" in networks.circuit.pathways:
        without = networks.variant("without feedback").adapted(lesion("feedback"))
        lesioned = _course(without, splits)[0][:, -1]
        back, forth = (trained.weights(it).values for it in ("feedback", forward_names(p)[1][0]))
        degrees = angle(*(weights.reshape(len(splits), -1) for weights in (back.mT, forth)))
    data = xr.Dataset(
        {
            "error": (("subject", "trial"), errors, PERCENT),
            "lesioned_error": ("subject", lesioned, PERCENT),
            "representation_change": ("subject", _dissimilarity(before, after)),
            "feedback_angle": ("subject", degrees, DEGREES),
        }
    )
    return data, trained


def _course(networks: Networks, splits: Sequence[Split]) -> tuple[Array, Networks]:
    """The share of held-out examples whose most active output is wrong, after each trial."""
    training, tests = zip(*splits, strict=True)
    wanted = np.array([test.targets.argmax(axis=1) for test in tests])
    size = len(training[0])

    def error(networks: Networks) -> Array:
        (output,) = tested(networks, tests, "output.activity")
        return np.asarray(100 * np.mean(output.argmax(axis=2) != wanted, axis=1))

    def shuffled(rng: np.random.Generator) -> Array:
        return np.concatenate([rng.permutation(size) for _ in range(ceil(FEWEST_EXAMPLES / size))])

    def sweep(subject: Subject) -> Trial:
        examples: Examples = training[subject.number][shuffled(orders[subject.number])]
        return examples.trial("learning")

    errors, orders = [error(networks)], resumed(networks, "order", shuffled)
    for _ in range(networks.parameters.trials):
        networks = networks.run(sweep).cohort
        errors.append(error(networks))
    return np.transpose(errors), networks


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
    presets={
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
