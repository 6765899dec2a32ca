"""Fixed random feedback teaches hidden units, beside backpropagation and shallow learning."""

from functools import partial

import numpy as np
import xarray as xr

from triloop.circuits import Circuit
from triloop.circuits.layered import anatomy, forward_names, hidden_names
from triloop.circuits.layered_parameters import LayeredParameters
from triloop.core.claims import Claim, mean_within
from triloop.core.errors import InputError
from triloop.core.parameters import OURS, parameter
from triloop.core.protocol import NO_LEARNING, Protocol
from triloop.core.state import Array
from triloop.core.units import Number
from triloop.figures.feedback_alignment import draw
from triloop.protocols.networks.lab import (
    CONTROLS,
    DEGREES,
    NO_FEEDBACK,
    Group,
    Training,
    resumed,
)
from triloop.protocols.setup import MS, PERCENT, Findings, Setup
from triloop.tasks.examples import Examples, Function
from triloop.tasks.gradients import angle, hidden_descent

LILLICRAP = "Lillicrap et al. (2016)"
TASKS = LINEAR, NONLINEAR, SIGNED, FROZEN = ("linear", "nonlinear", "Dale's law", "fixed readout")
ALIGNMENT = "feedback alignment"
LEARNERS = ("backpropagation", ALIGNMENT, "shallow")
PROBES = 100
"""Held-out examples, on which error and angle are measured."""
HOLD = 4
"""Time steps for which an example stays, where feedback is delayed."""


class AlignmentParameters(Training, LayeredParameters):
    trials: int = parameter(20, "blocks of examples, with a test after each", OURS, ge=1, le=10**4)
    block: int = parameter(100, "new examples in each block of the linear task", OURS, ge=1)
    nonlinear_block: int = parameter(500, "and in each block of the other tasks", OURS, ge=1)
    nonlinear_rate: Number = parameter(0.005, "η in those tasks", OURS, gt=0)

    def check_experiment(self) -> None:
        self.require("feedback-alignment", output_activation="linear", fan_in=0)
        if not self.hidden or self.feedback == "none":
            raise InputError("feedback-alignment needs a hidden layer, and feedback to it.")


def experiment(setup: Setup) -> Findings:
    p = setup.parameters
    rows = HOLD * max(p.block, p.nonlinear_block)
    saved = Group.saved(setup, rows * (p.inputs + p.outputs))
    nonlinear = setup.circuit.as_group(
        NONLINEAR,
        activation="tanh",
        biases=True,
        weight_range=None,
        learning_rate=p.nonlinear_rate,
    )
    circuits = {
        LINEAR: setup.circuit,
        NONLINEAR: nonlinear,
        SIGNED: nonlinear.as_group(SIGNED, dale=True),
        FROZEN: nonlinear,
    }
    courses = []
    for task, circuit in circuits.items():
        aligning = saved if task == LINEAR else Group.fresh(setup, circuit)
        exact, shallow = (
            Group.fresh(setup, circuit.as_group(name, feedback=kind))
            for name, kind in (("backpropagation", "mirror"), ("shallow", "none"))
        )
        frozen = forward_names(p)[-1] if task == FROZEN else ()
        exact.frozen = (*frozen, _last_feedback(circuit)) if frozen else ()
        aligning.frozen = shallow.frozen = frozen
        courses.append([_course(group, task) for group in (exact, aligning, shallow)])
    delayed = [
        _course(
            Group.fresh(setup, nonlinear.as_group("delayed", feedback_delay=steps)), NONLINEAR, HOLD
        )
        for steps in range(HOLD + 1)
    ]
    error, degrees = np.moveaxis(np.array(courses), 2, 0)
    late_error, late_degrees = np.moveaxis(np.array(delayed), 1, 0)[..., -1]
    dims, blocks = ("task", "learner", "subject", "trial"), np.arange(1 + p.trials)
    sizes = [p.block if task == LINEAR else p.nonlinear_block for task in TASKS]
    data = xr.Dataset(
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
    notes = setup.continuation("feedback alignment on the linear task")
    return Findings(data, saved.states, notes)


def _last_feedback(circuit: Circuit) -> str:
    return hidden_names(circuit.resolved)[-1].replace("hidden", "feedback")


def _course(group: Group, task: str, hold: int = 1) -> Array:
    """The error and the angle, by subject, before training and after each block."""
    setup, p = group.setup, group.setup.parameters
    make, block = (
        (Function.linear, p.block) if task == LINEAR else (Function.nonlinear, p.nonlinear_block)
    )
    sources = setup.generators("function", from_birth=True)
    functions = [make(rng, p.inputs, p.outputs) for rng in sources]
    probes = [f.examples(rng, PROBES) for f, rng in zip(functions, sources, strict=True)]

    def skip_block(rng: np.random.Generator) -> None:
        functions[0].examples(rng, block)

    streams = list(zip(functions, resumed(setup, "examples", skip_block), strict=True))
    group.step_size = 1 / hold
    course = [_probe(group, probes, hold)]
    for _ in range(p.trials):
        group.train([f.examples(rng, block).held(hold) for f, rng in streams])
        course.append(_probe(group, probes, hold))
    return np.moveaxis(np.array(course), 0, -1)


def _probe(group: Group, probes: list[Examples], hold: int) -> tuple[Array, Array]:
    """The held-out error, and the mean angle between what the first hidden layer's error units
    signal during an example and the true gradient for it."""
    p = group.parameters
    taught = "hidden_error" in group.circuit.populations
    names = ["output.activity", *(f"{name}.slope" for name in hidden_names(p))]
    recorded = group.test(
        [e.held(hold) for e in probes], *names, *["hidden_error.activity"] * taught
    )
    output, *slopes = (v.reshape(len(v), PROBES, hold, -1).mean(axis=2) for v in recorded)
    targets = np.array([e.targets for e in probes])
    error = 100 * ((targets - output) ** 2).sum(axis=(1, 2)) / (targets**2).sum(axis=(1, 2))
    if not taught:
        return error, np.full(error.shape, np.nan)
    signalled = slopes.pop()
    leaving = [group.weights(name) for name, _ in forward_names(p)[1:]]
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
    {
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
