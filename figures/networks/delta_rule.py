"""The delta rule beside its exact results, and beside Hebb's rule."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from triloop.figures.style import (
    BLUE,
    GREEN,
    ORANGE,
    RED,
    TARGET,
    letter,
    mean_and_subjects,
    page,
    styled,
    whole_numbers,
)


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(4.2)
    axes = figure.subplot_mosaic("aaabbb;ccddee")
    course, factor, distance, weights, recall = (axes[key] for key in "abcde")

    left = data.example_error / data.example_error.isel(update=0)
    for step, colour in (0.25, BLUE), (1.0, GREEN), (1.9, ORANGE), (2.1, RED):
        course.plot(data["update"], left.sel(step=step)[0], ".-", color=colour, lw=0.6, label=step)
    course.set(title="One example", xlabel="Update", ylabel="Error / first error")
    course.legend(title="η‖x‖²", ncols=4, loc="upper left", columnspacing=1)
    whole_numbers(course.xaxis, 5)

    factor.axhspan(-1, 1, color="0.94", zorder=0, label="the error shrinks")
    factor.plot([0, 2.6], [1, -1.6], label="1 − η‖x‖²", **TARGET)
    factor.plot(data.step, left.isel(update=1).T, "o", color=BLUE)
    factor.set(title="Factor of one update", xlabel="η‖x‖²", ylabel="Error after / before")

    exact = data.least_squares.values.ravel()
    weights.plot(*[[exact.min(), exact.max()]] * 2, label="equal", **TARGET)
    for updates, colour, size in ("example", ORANGE, 4), ("sweep", BLUE, 2):
        mean = data.distance.sel(updates=updates).mean("subject")
        distance.plot(data.trial, mean.clip(1e-14, 1e9), color=colour, label=f"each {updates}")
        learned = np.ravel(data.weight.sel(updates=updates))
        weights.plot(exact, learned, "o", color=colour, mew=0, ms=size, label=f"each {updates}")
    distance.set(
        title="Many examples", xlabel="Sweep", ylabel="Distance to least squares (%)", yscale="log"
    )
    weights.set(title="Final weights", xlabel="Least-squares solution", ylabel="Learned weight")

    for rule, colour in ("Hebb", RED), ("delta", BLUE):
        mean_and_subjects(
            recall, data.overlap, data.recall_error.sel(rule=rule), colour, label=rule
        )
    recall.set(title="Interference", xlabel="Overlap of the patterns", ylabel="RMS error of recall")

    for panel in (factor, distance, weights, recall):
        panel.legend()
    letter(course, factor, distance, weights, recall)
    return figure
