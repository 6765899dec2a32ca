"""Action units with NoGo intact and weakened, and how long the actions last."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from triloop.figures.acdc import panels, published
from triloop.figures.style import GREY, PUBLISHED, letter, page, side_by_side, styled

_TITLES = {
    "intact": "Intact",
    "transient": "Input to NoGo cut during action {}",
    "weak": "Weak weight onto NoGo for action {}",
}


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(3.2)
    left, right = side_by_side(figure, 2.8, 1)
    traces, bars = left.subplots(3, sharex=True), right.subplots()
    one, colours = panels.example(data), panels.colours(data)
    for axes, (condition, title) in zip(traces, _TITLES.items(), strict=True):
        panels.traces(axes, one.held_activity.sel(condition=condition), "Action", "held_time")
        axes.set_title(title.format(int(data.held_action.sel(condition=condition))))
    traces[-1].set_xlabel("Time (ms)")

    durations = panels.typical(panels.group(data).action_duration)
    for place, condition in enumerate(published.SUSTAINED):
        action = int(data.held_action.sel(condition=condition))
        pair = durations.sel(action=action, condition=["intact", condition])
        labels = ["" if place else "intact", ""]
        bars.bar(
            place + np.array([-0.2, 0.2]),
            pair,
            0.38,
            color=[GREY, colours[action - 1]],
            label=labels,
        )
    if panels.is_published_case(data):
        bars.plot([0.2, 1.2], list(published.SUSTAINED.values()), label="published", **PUBLISHED)
    bars.legend(loc="upper left")
    bars.margins(y=0.15)
    bars.set(title="Median duration", ylabel="Time above 0.5 (ms)")
    bars.set_xticks([0, 1], ["cut input", "weak weight"])
    letter(*traces, bars)
    return figure
