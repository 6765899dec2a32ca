"""A turn of the target, what one complex spike does to the next trial, and repeated turns."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from triloop.figures.style import (
    BLUE,
    GREY,
    ORANGE,
    PUBLISHED,
    RED,
    SKY,
    TARGET,
    letter,
    mean_and_subjects,
    page,
    styled,
)

PUBLISHED_CHANGE_HZ = -5
"""After a complex spike of any duration, roughly: Yang & Lisberger (2013)."""
TIME = "Time from the turn (ms)"


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(5.6)
    (eye, spikes), (course, repeated), (rate, turn) = figure.subplots(3, 2)
    mean = data.mean("subject")
    eye.plot(data.time, data.turn_velocity * (data.time > 0), label="target", **TARGET)
    eye.plot(data.time, mean.eye_course, color=BLUE, label="eye")
    eye.set(title="Along the axis of the turn", xlabel=TIME, ylabel="Velocity (deg/s)")
    spikes.fill_between(data.time, mean.complex_rate, step="mid", color="0.25", lw=0)
    spikes.axvspan(75, 175, color=RED, alpha=0.1, lw=0, label="counted")
    spikes.set(title="Complex spikes, off direction", xlabel=TIME, ylabel="Rate (Hz)")
    for kind, colour in zip(data.kind.values, (GREY, SKY, BLUE, "k"), strict=True):
        change = mean.rate_change_course.sel(kind=kind).rolling(time=9, center=True).mean()
        # Later, the pause after the first trial's complex spike would look like a rise.
        course.plot(data.time, change.where(data.time <= 50), color=colour, label=kind)
    course.set(title="Next trial, by complex spike", xlabel=TIME, ylabel="Change of rate (Hz)")
    for axes in (eye, course):
        axes.axvspan(-50, 50, color=BLUE, alpha=0.08, lw=0)

    _by_kind(rate, data, "rate_change")
    rate.plot([2], [PUBLISHED_CHANGE_HZ], label="monkeys, any duration", **PUBLISHED)
    rate.set(title="Simple spikes in the next trial", ylabel="Change (Hz)")
    _by_kind(turn, data, "eye_change")
    turn.set(title="Eye velocity in the next trial", ylabel="Change (deg/s)")

    repeated.plot(
        data.trial, data.eye_velocity.T, ".", color=BLUE, alpha=0.2, mew=0, rasterized=True
    )
    repeated.plot(data.trial, mean.eye_velocity, color=BLUE, lw=0.7)
    if data.repeated.any():
        start = float(data.trial[data.repeated][0]) - 0.5
        repeated.axvspan(
            start, float(data.trial[-1]), color=ORANGE, alpha=0.15, lw=0, label="one way"
        )
        repeated.legend(loc="upper left")
    repeated.set(
        title="Random, then repeated turns", xlabel="Trial", ylabel="Eye at the turn (deg/s)"
    )
    for axes in (eye, spikes, course, rate, turn):
        axes.legend(labelspacing=0.2)
    letter(eye, spikes, course, repeated, rate, turn)
    return figure


def _by_kind(axes: Axes, data: xr.Dataset, name: str) -> None:
    places = np.arange(data.sizes["kind"])
    axes.axhline(0, **TARGET)
    mean_and_subjects(axes, places - 0.04, data[name], BLUE, label="all trials")
    mean_and_subjects(
        axes, places + 0.04, data[f"matched_{name}"], ORANGE, label="matched for earlier rate"
    )
    durations = data.kind_duration.mean("subject").values
    labels = [
        f"{kind}, {duration:.1f} ms" if duration > 0 else kind
        for kind, duration in zip(data.kind.values, durations, strict=True)
    ]
    axes.set_xticks(places, labels)
    axes.set_xlabel("Complex spike")
