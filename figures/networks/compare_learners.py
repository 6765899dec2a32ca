"""What tells four learners apart, on the data and on parity."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from triloop.figures.networks.panels import mean_and_band
from triloop.figures.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    TARGET,
    letter,
    page,
    styled,
    whole_numbers,
)

_COLOURS = GREY, GREEN, BLUE, ORANGE
_SHORT = "delta", "granule", "backprop.", "alignment"


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(4.6)
    panels = figure.subplots(2, 4, width_ratios=(3, 3, 2.4, 1.5))
    # A dollar sign in a file's name would start mathematics.
    names = str(data.attrs["data_name"])[:24].replace("$", r"\$"), "parity"
    for task, name, (course, final, change, angle) in zip(data.task, names, panels, strict=True):
        own = data.sel(task=task)
        for learner, colour in zip(data.learner.values, _COLOURS, strict=True):
            mean_and_band(course, data.trial, own.error.sel(learner=learner), colour, label=learner)
        course.axhline(float(own.chance), label="chance", **TARGET)
        course.set(title=f"Learning: {name}", xlabel="Trial", ylabel="Held-out error (%)")
        course.set_yscale("symlog", linthresh=1, linscale=0.3)
        course.set_yticks([0, 1, 3, 10, 30, 100], ["0", "1", "3", "10", "30", "100"])
        course.set_ylim(0, 100)
        whole_numbers(course.xaxis, 4)

        _bars(final, own.error.isel(trial=-1), shift=-0.2)
        _bars(final, own.lesioned_error, shift=0.2, hatch="////", fill=False)
        final.set(title="Final error", ylabel="Held-out error (%)")
        _bars(change, own.representation_change)
        change.set(title="Representation", ylabel="Change (1 − CKA)")
        _bars(angle, own.feedback_angle)
        angle.axhline(90, **TARGET)
        angle.set(title="Feedback", ylabel="Angle to forward weights (°)", xlim=(1.5, 3.5))
    lines, labels = panels[0, 0].get_legend_handles_labels()
    lesioned = panels[0, 1].containers[1][2]
    figure.legend(
        [*lines, lesioned], [*labels, "feedback lesioned"], loc="outside upper center", ncols=6
    )
    letter(*panels.flat)
    return figure


def _bars(axes: Axes, values: xr.DataArray, shift: float = 0, **options: object) -> None:
    place = np.arange(len(_SHORT))
    style: dict = {"color": _COLOURS, "edgecolor": _COLOURS, "lw": 0.6, **options}
    axes.bar(place + shift, values.mean("subject"), 0.36 if shift else 0.7, **style)
    axes.plot(place + shift, values.transpose(..., "subject"), "k.", ms=2)
    axes.set_xticks(place, _SHORT, rotation=35, ha="right", rotation_mode="anchor")
