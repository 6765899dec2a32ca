"""Cortex and Go in time, cortex in its principal components, and the effect of lesions."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from triloop.figures.acdc import panels
from triloop.figures.style import GREY, letter, page, side_by_side, styled

_OBLIQUE_VIEW = np.array([[1, 0], [0, 1], [0.5, 0.35]])


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(4.0)
    left, right = side_by_side(figure, 1.15, 1)
    cortex, go = left.subplots(2, sharex=True, height_ratios=(1.7, 1))
    space, rows = right.subplots(2, height_ratios=(1.7, 1))
    one = panels.example(data)
    panels.raster(cortex, one)
    cortex.set_title("Persistent clusters")
    panels.traces(go, one.go, "Go")
    go.set(title="Ramps", xlabel="Time (ms)")
    _trajectory(space, one)
    panels.onset_rows(rows, one.onset, list(data.lesion.values))
    rows.set(title="Onsets after removing weights", xlim=(0, float(data.trial_ms)))
    for row in np.flatnonzero(one.onset.isnull().all("action")):
        rows.text(
            0.03, row, "no action", color=GREY, va="center", transform=rows.get_yaxis_transform()
        )
    letter(cortex, go, space, rows)
    return figure


def _trajectory(axes: Axes, one: xr.Dataset) -> None:
    """Each attractor is drawn with an area in proportion to the time spent in it."""
    # Two components alone would put the briefest attractors on top of each other.
    path = one.trajectory.values @ _OBLIQUE_VIEW
    axes.plot(*path.T, ".-", color=GREY, lw=0.6, ms=2)
    due = np.searchsorted(np.nan_to_num(one.playback.values, nan=np.inf), one.time.values)
    labels: dict[tuple[float, ...], list[str]] = {}
    for k, colour in enumerate(panels.colours(one)):
        if (due == k).any():
            centre = np.median(path[due == k], axis=0)
            axes.scatter(
                centre[0], centre[1], 20 + 500 * np.mean(due == k), color=colour, zorder=3, lw=0
            )
            # Clusters that are on for equally short times share a place.
            near = [place for place in labels if np.hypot(*(centre - place)) < 0.05 * np.ptp(path)]
            labels.setdefault(near[0] if near else tuple(centre), []).append(str(k + 1))
    for (x, y), names in labels.items() if one.sizes["action"] <= 12 else ():
        axes.annotate(", ".join(names), (x, y), (6, 5), textcoords="offset points", zorder=4)
    axes.margins(0.12)
    axes.set(title="Attractor before each action", xlabel="PC 1 + 0.5 PC 3")
    axes.set_ylabel("PC 2 + 0.35 PC 3")
