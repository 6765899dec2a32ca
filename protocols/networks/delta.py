"""One layer of synapses under the delta rule, against its exact results and against Hebb's rule."""

from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr

from triloop.circuits import Circuit, Wire
from triloop.circuits.layered import anatomy
from triloop.circuits.layered_parameters import LayeredParameters
from triloop.core.claims import Claim, mean_within
from triloop.core.errors import InputError
from triloop.core.parameters import OURS, parameter
from triloop.core.protocol import NO_LEARNING, NO_LEARNING_CONTROL, Control, Protocol
from triloop.core.state import State
from triloop.core.units import Number
from triloop.figures.delta_rule import draw
from triloop.plasticity.error_correction import Descent, supervised_hebb
from triloop.protocols.networks.lab import (
    Group,
    Training,
    sampled,
)
from triloop.protocols.setup import PERCENT, Findings, Setup
from triloop.tasks.examples import Examples, noisy_regression, overlapping

PATHWAY = "input_output"
STEPS = [0.25, 0.5, 1.0, 1.5, 1.9, 2.1, 2.5]
"""Values of η‖x‖², on both sides of the bound of 2."""
UPDATES = 20
OVERLAPS = 5


class DeltaParameters(Training, LayeredParameters):
    trials: int = parameter(2000, "sweeps through the examples", OURS, ge=1)
    examples: int | None = parameter(
        None, "of the regression; auto is three times the inputs", OURS, ge=1, le=10**6
    )
    patterns: int | None = parameter(
        None, "associations to store; auto is half the inputs, up to 10", OURS, ge=1
    )
    overlap: Number = parameter(0.8, "the largest dot product of two of them", OURS, ge=0, lt=1)

    def derived(self) -> dict[str, int]:
        return {"examples": 3 * self.inputs, "patterns": min(10, (self.inputs + 1) // 2)}

    def check_experiment(self) -> None:
        self.require("delta-rule", hidden=(), output_activation="linear", biases=False)
        assert self.patterns is not None
        if self.patterns > self.inputs:
            raise InputError(f"patterns={self.patterns} needs as many inputs, not {self.inputs}.")


def experiment(setup: Setup) -> Findings:
    data, states = _regression(setup)
    data = data.merge(_one_example(setup)).merge(_associations(setup))
    return Findings(data, states, setup.continuation("the regression"))


def _one_example(setup: Setup) -> xr.Dataset:
    p, errors = setup.parameters, []
    naive = Group.fresh(setup, setup.circuit.as_group("one example", momentum=0))
    examples = [
        Examples(rng.normal(size=(1, p.inputs)), np.ones((1, p.outputs)))
        for rng in setup.generators("example", from_birth=True)
    ]
    for step in STEPS:
        # The example's length sets η‖x‖², and the rate stays the user's.
        length = (step / p.learning_rate) ** 0.5
        scaled = [replace(e, inputs=e.inputs * length / np.linalg.norm(e.inputs)) for e in examples]
        outcomes = replace(naive).train(scaled, 1 + UPDATES, each_trial=["output.activity"])
        errors.append(1 - outcomes.per_trial("output.activity")[..., 0])
    return xr.Dataset(
        {"example_error": (("step", "subject", "update"), errors)},
        coords={"step": STEPS, "update": np.arange(1 + UPDATES)},
    )


def _regression(setup: Setup) -> tuple[xr.Dataset, list[State]]:
    p = setup.parameters
    saved = Group.saved(setup, (p.trials + p.examples) * p.inputs * p.outputs)
    other = "example" if p.updates == "sweep" else "sweep"
    groups = {
        p.updates: saved,
        other: Group.fresh(setup, setup.circuit.as_group(f"updates each {other}", updates=other)),
    }
    examples = [
        noisy_regression(rng, p.examples, p.inputs, p.outputs)
        for rng in setup.generators("regression", from_birth=True)
    ]
    exact = np.array([np.linalg.lstsq(e.inputs, e.targets)[0].ravel() for e in examples])
    kept, key = sampled(p.trials), f"{PATHWAY}.w"
    course = np.array(
        [
            group.train(examples, p.trials, each_trial=[key]).per_trial(key)[:, kept - 1]
            for group in groups.values()
        ]
    )
    distance = np.linalg.norm(course - exact[:, None], axis=-1) / np.linalg.norm(
        exact, axis=-1, keepdims=True
    )
    data = xr.Dataset(
        {
            "least_squares": (("subject", "synapse"), exact),
            "weight": (("updates", "subject", "synapse"), course[:, :, -1]),
            "distance": (("updates", "subject", "trial"), 100 * distance, PERCENT),
        },
        coords={"updates": list(groups), "trial": kept},
    )
    return data, saved.states


def _associations(setup: Setup) -> xr.Dataset:
    """Hebb's rule sees each pattern once, at the rate that stores orthogonal ones exactly."""
    p = setup.parameters
    blank = setup.circuit.as_group("associations", weight_range=0)
    hebbian = blank.with_rule(PATHWAY, supervised_hebb(Descent(1))).with_parts(
        Wire("output_error.target", "output.target")
    )
    learners = (Group.fresh(setup, blank), p.trials), (Group.fresh(setup, hebbian), 1)
    overlaps, errors = np.unique(np.linspace(0, p.overlap, OVERLAPS)), []
    for overlap in overlaps:
        examples = [
            overlapping(rng, p.patterns, p.inputs, p.outputs, overlap)
            for rng in setup.generators("patterns", from_birth=True)
        ]
        for naive, sweeps in learners:
            group = replace(naive)
            group.train(examples, sweeps)
            miss = group.test(examples, "output.activity")[0] - [e.targets for e in examples]
            errors.append(np.sqrt(np.mean(miss**2, axis=(1, 2))))
    return xr.Dataset(
        {
            "recall_error": (
                ("overlap", "rule", "subject"),
                np.reshape(errors, (overlaps.size, 2, -1)),
            )
        },
        coords={"overlap": overlaps, "rule": ["delta", "Hebb"]},
    )


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(Claim.of, source="closed form", control=NO_LEARNING, tolerates={"dt", "from"})
    left = data.example_error / data.example_error.isel(update=0)
    exact = (1 - data.step) ** data["update"]
    final = abs(left.isel(update=-1))
    delta, hebb = (data.recall_error.sel(rule=name) for name in ("delta", "Hebb"))
    return [
        claim(
            "exact-factor",
            "each update multiplies the error by 1 − η‖x‖², to within 1e-9 of the first error",
            mean_within(abs(left - exact).max(("step", "update")), high=1e-9),
            kind="built in",
        ),
        claim(
            "stability-bound",
            f"after {UPDATES} updates, the least error above η‖x‖² = 2 is over ten times the "
            "greatest below it",
            mean_within(
                final.where(data.step > 2).min("step") / final.where(data.step < 2).max("step"),
                low=10,
            ),
            kind="built in",
        ),
        claim(
            "least-squares",
            "with one update a sweep, the weights end within 0.001% of the least-squares solution",
            mean_within(data.distance.sel(updates="sweep").isel(trial=-1), high=1e-3),
        ),
        claim(
            "delta-recalls",
            "the delta rule recalls targets of ±1 to within 1e-6 at every overlap",
            mean_within(delta.max("overlap"), high=1e-6),
        ),
        claim(
            "hebbian-interference",
            "Hebb's rule recalls orthogonal patterns to within 1e-9, and errs by 0.5 or more at "
            "the largest overlap",
            mean_within(hebb.isel(overlap=-1).where(hebb.isel(overlap=0) < 1e-9), low=0.5),
            control="orthogonal",
        ),
    ]


protocol = Protocol(
    "delta-rule",
    DeltaParameters,
    {
        "linear": {
            "inputs": 20,
            "hidden": (),
            "outputs": 1,
            "biases": False,
            "learning_rate": 0.1,
            "updates": "sweep",
        }
    },
    circuit=lambda p: Circuit(p, anatomy),
    experiment=experiment,
    claims=claims,
    figure=draw,
    controls={
        **NO_LEARNING_CONTROL,
        "orthogonal": Control("The stored patterns do not overlap.", {"overlap": 0}),
    },
    quick={"linear": {"trials": 200}},
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
