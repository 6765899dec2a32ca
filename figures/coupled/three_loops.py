"""Three skills as they are learned, and what each lesion leaves of them."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from triloop.figures.style import BLUE, GREEN, GREY, ORANGE, bars, letter, page, styled

_COLOURS = GREY, GREEN, ORANGE, BLUE
_MEASURES = {
    "order": ("Order", "Share of whole sequences"),
    "choice": ("What", "Share of right directions"),
    "timing_error": ("When", "Error of the intervals (%)"),
    "course_error": ("Course", "Offset (% of uncorrected)"),
}


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(4.4)
    (hand, *courses), tests = figure.subplots(2, 4)
    for lesion, colour in zip(data.lesion.values, _COLOURS, strict=True):
        if lesion == "cortex":
            continue
        group = data.sel(lesion=lesion)
        hand.plot(data.time, group.offset.isel(subject=0), color=colour, lw=0.7)
        for axes, name in zip(courses, list(_MEASURES)[1:], strict=True):
            window = max(1, data.sizes["trial"] // 30)
            mean = group[name].mean("subject").to_series().rolling(window, min_periods=1).mean()
            axes.plot(
                data.trial, mean, color=colour, label=lesion, lw=2.2 if lesion == "none" else 0.8
            )
            axes.set(title=_MEASURES[name][0], xlabel="Trial", ylabel=_MEASURES[name][1])
    hand.set(title="Hand, subject 0", xlabel="Time (ms)", ylabel="Offset (share of the load)")
    courses[0].set_ylim(0, 1.03)
    courses[0].legend(title="Lesion", loc="lower right", labelspacing=0.1, borderpad=0)
    for axes, (name, (title, label)) in zip(tests, _MEASURES.items(), strict=True):
        bars(axes, data[f"test_{name}"], "lesion", colours=_COLOURS)
        axes.set(title=f"{title}, at test", xlabel="Lesion", ylabel=label, xlim=(-0.6, 3.6))
        for name_of_bar in axes.get_xticklabels():
            name_of_bar.set(rotation=35, ha="right", rotation_mode="anchor")
        for place in np.flatnonzero(data[f"test_{name}"].isnull().all("subject")):
            axes.text(place, 0, " no movement", rotation=90, ha="center", va="bottom", size=6)
    letter(hand, *courses, *tests)
    return figure
