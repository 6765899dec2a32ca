"""The figure of a protocol that has none of its own: a panel for each variable."""

import math
import textwrap
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from triloop.core.spikes import SpikeTable, recorded_spikes, without_spikes
from triloop.figures.spikes import histogram, raster
from triloop.figures.style import (
    TARGET,
    bars,
    letter,
    page,
    plain,
    series_colours,
    styled,
    whole_numbers,
    with_unit,
)

MOST_PANELS, MOST_LINES, FEW_LINES, MOST_BINS = 12, 8, 4, 100
Panel = Callable[[Axes], object]


@styled
def draw(data: xr.Dataset) -> Figure:
    panels = list(_panels(data))
    shown = panels[:MOST_PANELS]
    columns = 1 if len(shown) < 2 else 2 if len(shown) in (2, 4) else 3
    rows = max(1, math.ceil(len(shown) / columns))
    figure = page(0.3 + 2.2 * rows)
    all_axes = [figure.add_subplot(rows, columns, k + 1) for k in range(len(shown))]
    for panel, axes in zip(shown, all_axes, strict=True):
        panel(axes)
        axes.set_title(textwrap.fill(axes.get_title("left"), 84 // columns))
    subjects, left_out = data.sizes.get("subject", 1), len(panels) - len(shown)
    title = f"{data.attrs.get('protocol', '')}: mean over subjects (n = {subjects})"
    figure.suptitle(
        plain(f"{title}; {left_out} more panels not shown" if left_out else title), size=8
    )
    letter(*all_axes)
    return figure


def _panels(data: xr.Dataset) -> Iterator[Panel]:
    for values in without_spikes(data).data_vars.values():
        if values.dtype.kind in "biuf" and values.size:
            yield from _panels_of(values.astype(float, keep_attrs=True))
    for part in recorded_spikes(data):
        records = SpikeTable.from_dataset(data, part).records
        if len(records):
            labels = records.columns.difference(["trial", "kind", "start", "stop"])
            yield partial(raster, data=data, part=part, **records.iloc[0][labels])
            width = _round_width((records.stop.max() - records.start.min()) / MOST_BINS)
            yield partial(histogram, data=data, part=part, bin_ms=width)


def _panels_of(values: xr.DataArray) -> Iterator[Panel]:
    values = values if "subject" in values.dims else values.expand_dims("subject")
    dims = [str(dim) for dim in values.dims if dim != "subject"]
    groups = [dim for dim in dims if dim in values.coords and values.sizes[dim] <= MOST_LINES]
    groups = [
        dim for dim in groups if dim not in ("trial", "time") and not dim.startswith("recorded_")
    ]
    axes: list[str] = [dim for dim in ("trial", "time") if dim in dims] or [
        dim for dim in dims if dim not in groups
    ]
    if "recorded_time" in dims:
        axes = ["recorded_time"]
    if not axes:
        yield partial(_bars, values=values.mean(groups[2:], keep_attrs=True), groups=groups[:2])
        return
    axes, units = axes[:2], [dim for dim in dims if dim not in (*groups, *axes[:2])]
    while math.prod(values.sizes[dim] for dim in groups) > MOST_LINES:
        units.append(groups.pop())
    title = plain(f"{values.name}, mean over {', '.join(units)}" if units else str(values.name))
    if len(axes) == 1:
        yield partial(_lines, values=_mean(values, ["subject", *units]), x=axes[0], title=title)
        return
    if "kind" in values.coords and "time" in axes:
        last = _last_of_each_kind(values, units)
        is_crowded = last.size > FEW_LINES * last.sizes["time"]
        for about, own in _by_group(last, groups if is_crowded else []):
            yield partial(_lines, values=own, x="time", title=f"{title}{about}, last trials")
    by_group = list(_by_group(_mean(values, ["subject", *units]), groups))
    for about, own in by_group if len(by_group) <= 2 else by_group[:1]:
        yield partial(_image, values=own.transpose(*axes), title=title + about)


def _by_group(values: xr.DataArray, groups: list[str]) -> Iterator[tuple[str, xr.DataArray]]:
    """Each group's values, with the end of its panel's title."""
    for place in np.ndindex(*(values.sizes[dim] for dim in groups)):
        own = values.isel(dict(zip(groups, place, strict=True)))
        yield plain("".join(f", {own[dim].item()}" for dim in groups)), own


def _mean(values: xr.DataArray, dims: list[str]) -> xr.DataArray:
    """NaN pads what was not recorded."""
    count = values.count(dims)
    return (values.sum(dims) / count.where(count > 0)).assign_attrs(values.attrs)


def _last_of_each_kind(values: xr.DataArray, units: list[str]) -> xr.DataArray:
    """The mean of the last fifth of each kind's trials."""
    kinds = [kind for kind in dict.fromkeys(values.kind.values.ravel()) if kind][:MOST_LINES]
    means = []
    for kind in kinds:
        so_far = (is_of_kind := values.kind == kind).cumsum("trial")
        is_late = is_of_kind & (so_far > 0.8 * so_far.isel(trial=-1, drop=True))
        means.append(_mean(values.where(is_late), ["subject", "trial", *units]))
    return xr.concat(
        [it.drop_vars("kind", errors="ignore") for it in means], xr.DataArray(kinds, dims="of_kind")
    )


def _lines(axes: Axes, values: xr.DataArray, x: str, title: str) -> None:
    others = [str(dim) for dim in values.dims if dim != x]
    series = dict(_by_group(values, others))
    style = "o-" if values.sizes[x] < 20 else "-"
    for (label, line), colour in zip(series.items(), series_colours(len(series)), strict=True):
        # A kind that a group lacks keeps its colour in the other groups' panels.
        if line.notnull().any():
            axes.plot(values[x], line, style, color=colour, label=label.removeprefix(", "))
    axes.set(title=title, xlabel=with_unit(x, values[x]), ylabel=values.attrs.get("units", ""))
    if len(series) > 1 and axes.lines:
        axes.legend(fontsize="small", handlelength=1)
    if x == "trial":
        whole_numbers(axes.xaxis)
        _mark_phases(axes, values)


def _mark_phases(axes: Axes, values: xr.DataArray) -> None:
    if "kind" not in values.coords or values.kind.dims != ("trial",):
        return
    kinds = values.kind.values
    starts = np.flatnonzero(np.r_[True, kinds[1:] != kinds[:-1]])
    if 1 < len(starts) <= MOST_LINES:
        axes.margins(y=0.15)
        for k in starts:
            axes.axvline(edge := values.trial.values[k] - 0.5, **TARGET)
            axes.text(
                edge, 1, plain(f" {kinds[k]}"), va="top", transform=axes.get_xaxis_transform()
            )


def _image(axes: Axes, values: xr.DataArray, title: str) -> None:
    rows, columns = (
        values[dim] if values[dim].dtype.kind in "iuf" else xr.DataArray(np.arange(size), name=dim)
        for dim, size in values.sizes.items()
    )
    image = axes.pcolormesh(columns, rows, values, shading="nearest", rasterized=True)
    axes.figure.colorbar(image, ax=axes, label=values.attrs.get("units", ""))
    axes.set(
        title=title, xlabel=with_unit(columns.name, columns), ylabel=with_unit(rows.name, rows)
    )
    axes.invert_yaxis()


def _bars(axes: Axes, values: xr.DataArray, groups: list[str]) -> None:
    if not groups:
        values, groups = values.expand_dims({" ": [""]}), [" "]
    labels = {dim: [plain(str(it)) for it in values[dim].values] for dim in groups}
    colours = series_colours(values.sizes[groups[-1]])
    bars(axes, values.assign_coords(labels), groups[0], (*groups, None)[1], colours)
    axes.set(
        title=plain(str(values.name)), xlabel=plain(groups[0]), ylabel=values.attrs.get("units", "")
    )
    if groups[1:]:
        axes.legend(title=plain(groups[1]))


def _round_width(at_least: float) -> float:
    power = 10.0 ** math.floor(math.log10(at_least))
    return next(power * it for it in (1, 2, 5, 10) if power * it >= at_least)
