"""Fixed random feedback teaches hidden units, beside backpropagation and shallow learning."""

from functools import partial

import numpy as np
import xarray as xr

from triloop.circuits import Circuit
from triloop.circuits.layered.network import anatomy, forward_names, hidden_names
from triloop.circuits.layered.parameters import LayeredParameters
from triloop.experiment import (
    DEGREES,
    MS,
    NO_LEARNING,
    OURS,
    PERCENT,
    Array,
    Claim,
    Cohort,
    InputError,
    Number,
    Protocol,
    Subject,
    Trial,
    TrialCount,
    mean_within,
    parameter,
)
from triloop.figures.networks.feedback_alignment import draw
from triloop.protocols.networks.common import (
    CONTROLS,
    NO_FEEDBACK,
    Training,
    advising_a_lower_rate,
    frozen,
    resumed,
    tested,
)
from triloop.tasks.examples import Examples, Function
from triloop.tasks.networks.gradients import angle, hidden_descent

LILLICRAP = "Lillicrap et al. (2016)"
TASKS = LINEAR, NONLINEAR, SIGNED, FROZEN = ("linear", "nonlinear", "Dale's law", "fixed readout")
ALIGNMENT = "feedback alignment"
LEARNERS = ("backpropagation", ALIGNMENT, "shallow")
PROBES = 100
"""The number of held-out examples on which error and angle are measured."""
HOLD = 4
"""The number of time steps for which an example stays, where feedback is delayed."""


class AlignmentParameters(Training, LayeredParameters):
    trials: TrialCount = parameter(
        20, "number of blocks of examples, with a test after each", OURS, ge=1, le=10**4
    )
    block: TrialCount = parameter(
        100, "number of new examples in each block of the linear task", OURS, ge=1
    )
    nonlinear_block: TrialCount = parameter(
        500, "number of new examples in each block of the nonlinear tasks", OURS, ge=1
    )
    nonlinear_rate: Number = parameter(
        0.005, "η, the learning rate in the nonlinear tasks", OURS, gt=0
    )

    def check_experiment(self) -> None:
        self.require("feedback-alignment", output_activation="linear", fan_in=0)
        if not self.hidden or self.feedback == "none":
            raise InputError("feedback-alignment needs a hidden layer, and feedback to it.")


Networks = Cohort[AlignmentParameters]


@advising_a_lower_rate()
def experiment(naive: Networks) -> xr.Dataset:
    p = naive.parameters
    nonlinear = naive.variant(
        NONLINEAR, activation="tanh", biases=True, weight_range=None, learning_rate=p.nonlinear_rate
    )
    by_task = {
        LINEAR: naive,
        NONLINEAR: nonlinear,
        SIGNED: nonlinear.variant(SIGNED, dale=True),
        FROZEN: nonlinear,
    }
    courses = []
    for task, aligning in by_task.items():
        exact = aligning.variant("backpropagation", feedback="mirror")
        shallow = aligning.variant("shallow", feedback="none")
        if task == FROZEN:
            readout = forward_names(p)[-1]
            exact = frozen(exact, *readout, hidden_names(p)[-1].replace("hidden", "feedback"))
            aligning, shallow = frozen(aligning, *readout), frozen(shallow, *readout)
        found, trained = zip(
            *(_course(p, it, task) for it in (exact, aligning, shallow)), strict=True
        )
        courses.append(found)
        if task == LINEAR:
            trained[1].keep("feedback alignment on the linear task")
    delayed = [
        _course(p, nonlinear.variant("delayed", feedback_delay=steps), NONLINEAR, HOLD)[0]
        for steps in range(HOLD + 1)
    ]
    error, degrees = np.moveaxis(np.array(courses), 2, 0)
    late_error, late_degrees = np.moveaxis(np.array(delayed), 1, 0)[..., -1]
    dims, blocks = ("task", "learner", "subject", "trial"), np.arange(1 + p.trials)
    sizes = [p.block if task == LINEAR else p.nonlinear_block for task in TASKS]
    return xr.Dataset(
        {
            "error": (dims, error, PERCENT),
            "angle": (dims, degrees, DEGREES),
            "examples": (("task", "trial"), np.outer(sizes, blocks)),
            "delayed_error": (("delay", "subject"), late_error, PERCENT),
            "delayed_angle": (("delay", "subject"), late_degrees, DEGREES),
        },
        coords={
            "task": list(TASKS),
            "learner": list(LEARNERS),
            "trial": blocks,
            "delay": ("delay", np.arange(HOLD + 1) * 1000 * float(p.dt), MS),
        },
    )


def _course(
    p: AlignmentParameters, networks: Networks, task: str, hold: int = 1
) -> tuple[Array, Networks]:
    """The error and the angle, by subject, before training and after each block."""
    make, block = (
        (Function.linear, p.block) if task == LINEAR else (Function.nonlinear, p.nonlinear_block)
    )
    sources = [subject.random("function", renewed="never") for subject in networks.subjects]
    functions = [make(rng, p.inputs, p.outputs) for rng in sources]
    probes = [f.examples(rng, PROBES) for f, rng in zip(functions, sources, strict=True)]
    generators = resumed(networks, "examples", lambda rng: functions[0].examples(rng, block))

    def new_examples(subject: Subject) -> Trial:
        examples = functions[subject.number].examples(generators[subject.number], block)
        return examples.held(hold).trial("learning", learning=1 / hold)

    course = [_probe(networks, probes, hold)]
    for _ in range(p.trials):
        networks = networks.run(new_examples).cohort
        course.append(_probe(networks, probes, hold))
    return np.moveaxis(np.array(course), 0, -1), networks


def _probe(networks: Networks, probes: list[Examples], hold: int) -> tuple[Array, Array]:
    """The held-out error, and the mean angle between what the first hidden layer's error units
    signal during an example and the true gradient for it."""
    p, is_taught = networks.circuit.resolved, "hidden_error" in networks.circuit.populations
    names = ["output.activity", *(f"{name}.slope" for name in hidden_names(p))]
    names += ["hidden_error.activity"] if is_taught else []
    recorded = tested(networks, [e.held(hold) for e in probes], *names)
    output, *slopes = (v.reshape(len(v), PROBES, hold, -1).mean(axis=2) for v in recorded)
    targets = np.array([e.targets for e in probes])
    error = 100 * ((targets - output) ** 2).sum(axis=(1, 2)) / (targets**2).sum(axis=(1, 2))
    if not is_taught:
        return error, np.full(error.shape, np.nan)
    signalled = slopes.pop()
    leaving = [networks.weights(name).values for name, _ in forward_names(p)[1:]]
    return error, angle(signalled, hidden_descent(targets - output, leaving, slopes)).mean(axis=1)


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(Claim.of, source=LILLICRAP, control=NO_FEEDBACK, tolerates={"dt"})
    final = data.error.isel(trial=-1)
    exact, aligning, shallow = (final.sel(learner=name) for name in LEARNERS)
    share = aligning / shallow
    degrees = data.angle.sel(learner=ALIGNMENT, task=[LINEAR, NONLINEAR])
    late = data.delayed_error / shallow.sel(task=NONLINEAR)
    return [
        claim(
            "linear",
            "on the linear task, random feedback leaves under 1% of shallow learning's error",
            mean_within(share.sel(task=LINEAR), high=0.01),
        ),
        claim(
            "nonlinear",
            "on the nonlinear task, it leaves under 20% of it",
            mean_within(share.sel(task=NONLINEAR), high=0.2),
        ),
        claim(
            "alignment",
            "on both, the angle to the true gradient ends below 60°",
            mean_within(degrees.isel(trial=-1).max("task", skipna=False), high=60),
            control=NO_LEARNING,
        ),
        claim(
            "dales-law",
            "with forward weights that keep their sign, it leaves under half of shallow "
            "learning's error",
            mean_within(share.sel(task=SIGNED), high=0.5),
            source=OURS,
        ),
        claim(
            "delay",
            "feedback that is late by half an example leaves under a third of the error that "
            "feedback late by a whole one does",
            mean_within(late.isel(delay=HOLD // 2) / late.isel(delay=-1), high=1 / 3),
            source=OURS,
        ),
        claim(
            "fails-with-fixed-readout",
            "if the output's weights cannot align, random feedback leaves at least twice the "
            "error of backpropagation",
            mean_within((aligning / exact).sel(task=FROZEN), low=2),
            source=OURS,
        ),
    ]


protocol = Protocol(
    "feedback-alignment",
    AlignmentParameters,
    presets={
        "paper": {
            "activation": "linear",
            "biases": False,
            "weight_range": 0.01,
            "feedback": "random",
            "learning_rate": 0.002,
        }
    },
    circuit=lambda p: Circuit(p, anatomy),
    experiment=experiment,
    claims=claims,
    figure=draw,
    controls=CONTROLS,
    quick={"paper": {"trials": 4}},
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
