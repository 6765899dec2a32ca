"""One layer of synapses under the delta rule, against its exact results and against Hebb's rule."""

from functools import partial

import numpy as np
import xarray as xr

from triloop.circuits import Circuit, Wire
from triloop.circuits.layered.network import anatomy
from triloop.circuits.layered.parameters import LayeredParameters
from triloop.experiment import (
    NO_LEARNING,
    NO_LEARNING_CONTROL,
    OURS,
    PERCENT,
    Auto,
    Claim,
    Cohort,
    Control,
    Final,
    InputError,
    Number,
    Protocol,
    Subject,
    Trial,
    TrialCount,
    each_its_own,
    mean_within,
    parameter,
    side_by_side,
)
from triloop.figures.networks.delta_rule import draw
from triloop.plasticity.error_correction import Descent, supervised_hebb
from triloop.protocols.networks.common import Training, advising_a_lower_rate, sampled, tested
from triloop.tasks.examples import Examples, noisy_regression, overlapping

PATHWAY = "input_output"
STEPS = [0.25, 0.5, 1.0, 1.5, 1.9, 2.1, 2.5]
"""The values of η‖x‖² that are tried, on both sides of the stability bound of 2."""
UPDATES = 20
OVERLAPS = 5


class DeltaParameters(Training, LayeredParameters):
    trials: TrialCount = parameter(2000, "number of sweeps through the examples", OURS, ge=1)
    examples: Auto[int] = parameter(
        None,
        "number of examples in the regression; auto is three times the inputs",
        OURS,
        ge=1,
        le=10**6,
    )
    patterns: Auto[int] = parameter(
        None, "number of associations to store; auto is half the inputs, up to 10", OURS, ge=1
    )
    overlap: Number = parameter(
        0.8, "largest dot product of two stored input patterns", OURS, ge=0, lt=1
    )

    def derived(self) -> dict[str, int]:
        return {"examples": 3 * self.inputs, "patterns": min(10, (self.inputs + 1) // 2)}

    def check_experiment(self) -> None:
        self.require("delta-rule", hidden=(), output_activation="linear", biases=False)
        if self.patterns > self.inputs:
            raise InputError(f"patterns={self.patterns} needs as many inputs, not {self.inputs}.")


@advising_a_lower_rate()
def experiment(naive: Cohort[DeltaParameters]) -> xr.Dataset:
    return _regression(naive).merge(_one_example(naive)).merge(_associations(naive))


def _one_example(naive: Cohort[DeltaParameters]) -> xr.Dataset:
    p = naive.parameters

    def sweeps(subject: Subject) -> Trial:
        inputs = subject.random("example", renewed="never").normal(size=(1, p.inputs))
        # The example's length sets η‖x‖², and the rate stays the user's.
        length = (subject.labels["step"] / p.learning_rate) ** 0.5
        example = Examples(inputs * length / np.linalg.norm(inputs), np.ones((1, p.outputs)))
        return example.trial() * (1 + UPDATES)

    networks = naive.variant("one example", momentum=0).split(step=STEPS)
    output = networks.run(sweeps, {"output": Final("output.activity", cells=[0])}).values("output")
    return xr.Dataset(
        {"example_error": (("subject", "step", "update"), 1 - output)},
        coords={"step": STEPS, "update": np.arange(1 + UPDATES)},
    )


def _regression(naive: Cohort[DeltaParameters]) -> xr.Dataset:
    p, kept = naive.parameters, sampled(naive.parameters.trials)
    other = "example" if p.updates == "sweep" else "sweep"
    groups = {p.updates: naive, other: naive.variant(f"updates each {other}", updates=other)}
    examples = [
        noisy_regression(it.random("regression", renewed="never"), p.examples, p.inputs, p.outputs)
        for it in naive.subjects
    ]
    sweeps = each_its_own([own.trial() * p.trials for own in examples])
    training = side_by_side(updates=groups).run(sweeps, {"w": Final(f"{PATHWAY}.w", dim="synapse")})
    training.cohort.sel(updates=p.updates).keep("the regression")
    exact = np.array([np.linalg.lstsq(e.inputs, e.targets)[0].ravel() for e in examples])
    course = training.values("w")[:, :, kept - 1]
    distance = np.linalg.norm(course - exact[:, None, None], axis=-1)
    distance /= np.linalg.norm(exact, axis=-1)[:, None, None]
    return xr.Dataset(
        {
            "least_squares": (("subject", "synapse"), exact),
            "weight": (("subject", "updates", "synapse"), course[:, :, -1]),
            "distance": (("subject", "updates", "trial"), 100 * distance, PERCENT),
        },
        coords={"updates": list(groups), "trial": kept},
    )


def with_hebbs_rule(circuit: Circuit) -> Circuit:
    target = Wire("output_error.target", "output.target")
    return circuit.with_rule(PATHWAY, supervised_hebb(Descent(1))).with_parts(target)


def _associations(naive: Cohort[DeltaParameters]) -> xr.Dataset:
    """Hebb's rule sees each pattern once, at the rate that stores orthogonal ones exactly."""
    p, blank = naive.parameters, naive.variant("associations", weight_range=0)
    learners = (blank, p.trials), (blank.adapted(with_hebbs_rule), 1)
    overlaps, errors = np.unique(np.linspace(0, p.overlap, OVERLAPS)), []
    for overlap in overlaps:
        generators = (subject.random("patterns", renewed="never") for subject in naive.subjects)
        examples = [
            overlapping(rng, p.patterns, p.inputs, p.outputs, overlap) for rng in generators
        ]
        for networks, sweeps in learners:
            trained = networks.run(each_its_own([own.trial() * sweeps for own in examples])).cohort
            miss = tested(trained, examples, "output.activity")[0] - [e.targets for e in examples]
            errors.append(np.sqrt(np.mean(miss**2, axis=(1, 2))))
    table = np.reshape(errors, (overlaps.size, 2, -1))
    return xr.Dataset(
        {"recall_error": (("overlap", "rule", "subject"), table)},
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
    presets={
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
