"""Timing learned from reward, beside the delta rule."""

import xarray as xr
from matplotlib.figure import Figure

from triloop.figures.style import (
    BLUE,
    GREY,
    ORANGE,
    TARGET,
    bars,
    letter,
    page,
    series_colours,
    styled,
)

_COLOURS = BLUE, ORANGE, GREY


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(2.5)
    onsets, errors, final = figure.subplots(1, 3, width_ratios=(4, 4, 3))
    first = data.onset.sel(teacher="dopamine").isel(subject=0)
    for action, colour in zip(data.action, series_colours(data.sizes["action"]), strict=True):
        onsets.plot(data.trial, first.sel(action=action), color=colour, lw=0.4)
        onsets.axhline(float(data.target.sel(action=action)), **TARGET)
    onsets.set(
        title="From dopamine, subject 0", xlabel="Trial", ylabel="Onset (ms)", ylim=(0, None)
    )
    for teacher, colour in zip(data.teacher.values, _COLOURS, strict=True):
        error = data.error.sel(teacher=teacher).mean("subject")
        errors.plot(data.trial, error, color=colour, lw=0.7, label=teacher)
    errors.set(title="Training", xlabel="Trial", ylabel="Error of the intervals (%)")
    errors.set(xscale="log", xlim=(1, max(data.sizes["trial"], 10)), ylim=(0, None))
    errors.legend()
    bars(final, data.playback_error, "teacher", colours=_COLOURS)
    final.set_xticks(range(3), [name.replace(" ", "\n") for name in data.teacher.values])
    final.set(title="Playback", ylabel="Error of the intervals (%)")
    letter(onsets, errors, final)
    return figure
