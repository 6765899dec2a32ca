"""Responding over the trials of each group, and in the probes."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from triloop.figures.style import TARGET, letter, page, series_colours, side_by_side, styled


@styled
def draw(data: xr.Dataset) -> Figure:
    kinds = [kind for kind in dict.fromkeys(data.kind.values.ravel()) if kind]
    colours = dict(zip(kinds, series_colours(len(kinds)), strict=True))
    has_probes = any(kind.endswith("?") for kind in kinds)
    figure = page(max(2.4, 0.4 + 0.9 * data.sizes["group"]))
    left, *right = side_by_side(figure, *((2.3, 1) if has_probes else (1,)))
    rows = left.subplots(data.sizes["group"], sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, group in zip(rows, data.group.values, strict=True):
        _course(axes, data.sel(group=group), colours)
    rows[-1].set_xlabel("Trial")
    left.supylabel("Conditioned responding", fontsize=7)
    panels = [rows[0]]
    if has_probes:
        panels.append(right[0].subplots())
        _probes(panels[-1], data, colours)
    letter(*panels)
    return figure


def _course(axes: Axes, group: xr.Dataset, colours: dict[str, str]) -> None:
    for kind, colour in colours.items():
        shown = group.kind.values == kind
        if shown.any():
            trials = np.broadcast_to(group.trial, shown.shape)[shown]
            axes.plot(
                trials, group.response.values[shown], ".", color=colour, mew=0, ms=3.5, label=kind
            )
    phases = group.phase.values[0]
    axes.vlines(np.flatnonzero(phases[1:] != phases[:-1]) + 1.5, 0, 1, **TARGET)
    axes.set(title=str(group.group.values), ylim=(-0.05, 1.05), yticks=[0, 0.5, 1])
    axes.legend(
        loc="center left", bbox_to_anchor=(1, 0.5), handletextpad=0, borderaxespad=0, markerscale=2
    )


def _probes(axes: Axes, data: xr.Dataset, colours: dict[str, str]) -> None:
    """The last phase with probes of each group."""
    labels: list[str] = []
    for name in data.group.values:
        group = data.sel(group=name)
        probed = np.char.endswith(group.kind.values.astype(str), "?")
        if not probed.any():
            continue
        last = probed & (group.phase.values == group.phase.values[probed][-1])
        for kind in sorted(set(group.kind.values[last])):
            means = group.response.where(last & (group.kind.values == kind)).mean("trial")
            axes.barh(len(labels), means.mean(), 0.6, color=colours[kind])
            axes.plot(means, [len(labels)] * means.size, "o", color="k", ms=2, mew=0)
            labels.append(f"{name}\n{kind[:-1]}")
    axes.set_yticks(range(len(labels)), labels)
    axes.set(title="Test", xlabel="Responding", xlim=(0, 1.03), ylim=(len(labels) - 0.4, -0.6))
