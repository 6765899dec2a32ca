"""The figures of docs/networks.md, on a seed that was not used in tuning."""

import xarray as xr
from measuring import claims_of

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


for name, figures in FIGURES.items():
    for values in figures(claims_of(name, seed=SEED)):
        show(values)
