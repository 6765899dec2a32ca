"""The panels that ACDC figures share. Each takes an axis."""

import json
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from triloop.figures.style import TARGET, series_colours, whole_numbers

MOST_GUIDES = 30


def example(data: xr.Dataset) -> xr.Dataset:
    """The first subject that plays its sequence, or else the first."""
    return data.isel(subject=int(data.whole.values.argmax()))


def group(data: xr.Dataset) -> xr.Dataset:
    """The subjects that play their sequence, or else all."""
    return data.isel(subject=data.whole.values) if data.whole.any() else data


def is_published_case(data: xr.Dataset) -> bool:
    """Whether published numbers belong in the figure."""
    return data.preset == "paper" and set(json.loads(data.changed)) <= {"from", "sound"}


def colours(data: xr.Dataset) -> list[Any]:
    return series_colours(data.sizes["action"])


def on_playback_axis(data: xr.Dataset, onsets: xr.DataArray) -> xr.DataArray:
    """The recorded playback shows the cues' trials one after the other."""
    return onsets + (data.cue - 1) * float(data.trial_ms)


def guides(axes: Axes, times: Any) -> None:
    if len(times) <= MOST_GUIDES:
        axes.vlines(times, 0, 1, transform=axes.get_xaxis_transform(), **TARGET)


def traces(axes: Axes, values: xr.DataArray, label: str, time: str = "time") -> None:
    axes.set_prop_cycle(color=series_colours(values.sizes["action"]))
    axes.plot(values[time], values.transpose(time, "action"), rasterized=values.size > 10**5)
    axes.set(ylabel=label, xlim=(0, float(values[time][-1])))


def by_cluster(one: xr.Dataset) -> Any:
    """The order of the units: each cue's cluster, then those of its actions, then the rest."""
    cues = int(one.cue.max())
    place = np.concatenate([np.arange(cues), one.cue.values - 1, [cues]])
    cluster = one.cluster.values
    return np.lexsort((cluster, place[cluster]))


def raster(axes: Axes, one: xr.Dataset) -> None:
    activity = one.cortex.values[:, by_cluster(one)].T
    extent = (0, float(one.time[-1]), len(activity), 0)
    options: dict[str, Any] = {"aspect": "auto", "interpolation": "nearest", "extent": extent}
    axes.imshow(activity, cmap="Greys", vmin=0, vmax=1, **options)
    axes.set(ylabel="Cortical unit, by cluster")
    whole_numbers(axes.yaxis, 5)


def onset_rows(axes: Axes, onsets: Any, labels: list[str]) -> None:
    """One row of marks for each condition, coloured by action."""
    onsets = np.asarray(onsets)
    rows = np.arange(len(onsets))
    for times, colour in zip(onsets.T, series_colours(onsets.shape[1]), strict=True):
        axes.vlines(times, rows - 0.28, rows + 0.28, color=colour, lw=1.5)
    axes.set(yticks=rows, yticklabels=labels, ylim=(len(rows) - 0.4, -0.6), xlabel="Time (ms)")
    axes.set_xlim(left=0)


def typical(values: xr.DataArray) -> xr.DataArray:
    """The median over the subjects in which the action fired."""
    fired = values.notnull().any("subject")
    return values.where(fired, 0).median("subject").where(fired)
