"""Potentiation against the delay of dopamine, and its growth over pairings."""

import xarray as xr
from matplotlib.figure import Figure

from triloop.figures.style import BLUE, letter, mean_and_subjects, page, styled, whole_numbers

PUBLISHED_WINDOW_S = (0.3, 2.0)


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(2.4)
    window, course = figure.subplots(1, 2, width_ratios=(1.4, 1))
    window.axvspan(*PUBLISHED_WINDOW_S, color="0.92", lw=0, label="published window")
    mean_and_subjects(window, data.delay / 1000, data.potentiation, BLUE)
    window.set(title="Window", xlabel="From pairing to dopamine (s)", ylabel="Potentiation (%)")
    window.legend()
    best = data.potentiation.mean("subject").idxmax("delay")
    for delay in dict.fromkeys(float(d) for d in (data.delay[0], best, data.delay[-1])):
        weights = data.weight.sel(delay=delay).mean("subject")
        colour = BLUE if delay == best else "0.6" if delay < best else "0.2"
        course.plot(data.trial, weights, ".-", color=colour, label=f"delay {delay / 1000:g} s")
    course.set(title="Course", xlabel="Pairing", ylabel="Weight")
    course.legend()
    whole_numbers(course.xaxis)
    letter(window, course)
    return figure
