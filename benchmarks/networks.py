"""The claims of the error-correction protocols, on seeds that were not used in tuning.

python benchmarks/networks.py [SEEDS [PROTOCOL...]]

Prints the figures of the first seed, and on how many seeds each claim holds.
"""

import sys
from collections import Counter

import xarray as xr

import triloop

SEED = 3000
FIGURES = {
    "delta-rule": lambda data: [data.distance.isel(trial=-1), data.recall_error],
    "xor": lambda data: [data.solved, data.sweeps_to_solve.median("subject")],
    "feedback-alignment": lambda data: [
        data.error.isel(trial=-1),
        data.angle.sel(learner="feedback alignment").isel(trial=[0, -1]),
        data.delayed_error,
    ],
    "temporal-credit": lambda data: [
        data.periodic_error.isel(trial=-1),
        data.delay_error,
        data.angle,
    ],
    "compare-learners": lambda data: [
        100 - data.error.isel(trial=-1),
        100 - data.lesioned_error,
        data.representation_change,
        data.feedback_angle,
    ],
}


def show(values: xr.DataArray) -> None:
    mean = values.mean("subject") if "subject" in values.dims else values
    print(values.name, mean.to_pandas().to_string(float_format="{:.3g}".format), sep="\n")


seeds = int(sys.argv[1]) if sys.argv[1:] else 1
for name in sys.argv[2:] or FIGURES:
    held: Counter[str] = Counter()
    for seed in range(SEED, SEED + seeds):
        result = triloop.run(name, seed=seed)
        held.update({claim.name: int(bool(claim.holds)) for claim in result.claims})
        if seed == SEED:
            print(f"\n{name}", *(f"{c.name} {c.measured:.3g}" for c in result.claims), sep="; ")
            for values in FIGURES[name](result.data):
                show(values)
    print(f"Held, of {seeds} seeds:", dict(held), flush=True)
