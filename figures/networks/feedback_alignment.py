"""Error and angle to the true gradient, for each task and for delayed feedback."""

import xarray as xr
from matplotlib.figure import Figure

from triloop.figures.networks.panels import mean_and_band
from triloop.figures.style import (
    BLUE,
    GREY,
    ORANGE,
    TARGET,
    letter,
    mean_and_subjects,
    page,
    styled,
)


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(4)
    errors, angles = figure.subplots(2, 1 + data.sizes["task"], sharex="col")
    for task, error, angle in zip(data.task.values, errors, angles, strict=False):
        own = data.sel(task=task)
        for learner, colour in zip(data.learner.values, (BLUE, ORANGE, GREY), strict=True):
            course = own.sel(learner=learner)
            mean_and_band(error, own.examples / 1000, course.error, colour, label=learner)
            mean_and_band(angle, own.examples / 1000, course.angle, colour)
        error.set(title=task[0].upper() + task[1:])
        angle.set(xlabel="Examples (1,000s)")

    mean_and_subjects(errors[-1], data.delay, data.delayed_error, ORANGE)
    mean_and_subjects(angles[-1], data.delay, data.delayed_angle, ORANGE)
    shallow = data.error.sel(task="nonlinear", learner="shallow").isel(trial=-1).mean()
    errors[-1].axhline(float(shallow), color=GREY)
    errors[-1].set(title="Late feedback")
    angles[-1].set(xlabel=f"Delay (ms), with\n{float(data.delay[-1]):g} ms an example")

    for error, angle in zip(errors, angles, strict=True):
        error.set(yscale="log")
        angle.axhline(90, **TARGET)
        angle.set(ylim=(-4, 110), yticks=[0, 45, 90])
    for error in errors[2:]:
        error.sharey(errors[1])
    errors[1].autoscale()
    errors[0].set(ylabel="Held-out error (%)")
    angles[0].set(ylabel="Angle to true gradient (°)")
    figure.legend(*errors[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    letter(*errors)
    return figure
