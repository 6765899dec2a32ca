"""The sequence moved in time, and the shift against the input's duration."""

import xarray as xr
from matplotlib.figure import Figure

from triloop.figures.acdc import panels, published
from triloop.figures.style import BLUE, PUBLISHED, RED, TARGET, letter, page, styled


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(2.4)
    rows, curve = figure.subplots(1, 2, width_ratios=(1.7, 1))
    group = panels.group(data)
    shown = group.onset.sel(input_duration=100, method="nearest")
    onsets = [shown.sel(sign=1), group.playback, shown.sel(sign=-1)]
    panels.onset_rows(rows, [panels.typical(row) for row in onsets], ["+", "none", "−"])
    rows.set(title=f"Input to the first Go unit for {shown.input_duration:g} ms", ylabel="Input")
    rows.set_xlabel("Median onset (ms)")
    if panels.is_published_case(data):
        for row, sign, label in (0, 1, "published"), (2, -1, None):
            rows.plot(published.SHIFTED[sign], [row] * 6, label=label, **PUBLISHED)
        rows.legend(loc="upper right")

    durations = data.input_duration
    shift = (group.onset - group.playback).isel(action=-1)
    for sign, colour, label in (-1, RED, "negative input"), (1, BLUE, "positive input"):
        curve.plot(durations, -sign * durations, label="± duration" if sign > 0 else "", **TARGET)
        curve.plot(durations, shift.sel(sign=sign).T, "o", color=colour, alpha=0.4)
        curve.plot(durations, panels.typical(shift.sel(sign=sign)), color=colour, label=label)
    curve.set(title="Shift of the last action", xlabel="Input duration (ms)", ylabel="Shift (ms)")
    curve.legend(loc="upper left")
    letter(rows, curve)
    return figure
