"""Training, the test in extinction, and consumption."""

import xarray as xr
from matplotlib.figure import Figure

from triloop.figures.style import (
    BLUE,
    GREEN,
    ORANGE,
    PURPLE,
    bars,
    letter,
    page,
    styled,
    whole_numbers,
)


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(4.2)
    panels = figure.subplot_mosaic("AAABBB;CCDDEE")
    pressing, share, brief, extended, eaten = panels.values()
    top = 1.25 * max(float(data.test_presses.max()), float(data.presses.max()), 1)
    for lesion, colour in zip(data.lesion.values, (GREEN, PURPLE), strict=True):
        group = data[["presses", "planner_share"]].sel(lesion=lesion).mean("subject")
        pressing.plot(data.trial, group.presses, ".-", color=colour, label=lesion)
        share.plot(data.trial, group.planner_share, ".-", color=colour)
    pressing.set(title="Training", xlabel="Session", ylabel="Presses a minute", ylim=(0, top))
    share.set(title="Arbiter", xlabel="Session", ylabel="The planner's share", ylim=(0, 1.05))
    pressing.legend(title="Lesion")
    whole_numbers(pressing.xaxis)
    whole_numbers(share.xaxis)

    for axes, training in (brief, "brief"), (extended, "extended"):
        bars(axes, data.test_presses.sel(training=training), "lesion", "outcome", (BLUE, ORANGE))
        axes.set(title=f"Test after {training} training", ylabel="Presses a minute", ylim=(0, top))
    brief.legend(ncols=2, loc="upper center")
    bars(eaten, data.eaten.sel(training="extended"), "lesion", "outcome", (BLUE, ORANGE))
    eaten.set(title="Consumption", ylabel="Share of portions eaten", ylim=(0, 1.05))
    letter(*panels.values())
    return figure
