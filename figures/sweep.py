"""What each claim measured, against the keys that a sweep varied."""

import json
from math import ceil

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from triloop.figures.style import letter, page, plain, series_colours, styled

MOST_LINES, MOST_TICKS, MOST_MARKERS = 6, 8, 40


@styled
def draw(data: xr.Dataset) -> Figure:
    keys = list(json.loads(data.attrs["varied"]))
    across, *others = sorted(keys, key=lambda key: -data.sizes[key])
    shown = data[["claim_measured", "claim_low", "claim_high"]].load()
    if not data.sizes["claim"]:
        finished = (data.failure == "").astype(float).expand_dims(claim=["finished"])
        shown = xr.Dataset(dict.fromkeys(shown, finished))
    if others[1:]:
        shown = shown.mean(others[1:], keep_attrs=True)
    count = shown.sizes["claim"]
    columns = min(count, 2 if count == 4 else 3)
    figure = page(0.3 + 2.0 * ceil(count / columns))
    panels = [figure.add_subplot(ceil(count / columns), columns, k + 1) for k in range(count)]
    for k, axes in enumerate(panels):
        one = shown.isel(claim=k)
        axes.set_title(plain(str(one.claim.values)))
        if others and data.sizes[others[0]] > MOST_LINES:
            _map(figure, axes, one.claim_measured.transpose(others[0], across))
        else:
            _lines(axes, one, across, others[0] if others else None)
    if others and data.sizes[others[0]] <= MOST_LINES:
        panels[0].legend(title=_label(data[others[0]]))
    averaged = f", mean over {', '.join(others[1:])}" if others[1:] else ""
    figure.suptitle(plain(f"{data.protocol}: what each claim measured{averaged}"), size=8)
    letter(*panels)
    return figure


def _label(coordinate: xr.DataArray) -> str:
    unit = coordinate.attrs.get("units")
    return plain(f"{coordinate.name} ({unit})" if unit else str(coordinate.name))


def _text(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else plain(str(value))


def _ticks(axis: Axis, coordinate: xr.DataArray) -> None:
    places = np.arange(coordinate.size)[:: ceil(coordinate.size / MOST_TICKS)]
    axis.set_ticks(places, list(map(_text, coordinate.values[places])))
    axis.set_label_text(_label(coordinate))


def _lines(axes: Axes, one: xr.Dataset, across: str, by: str | None) -> None:
    numeric = one[across].dtype.kind in "if"
    one = one.sortby(across) if numeric else one
    x = one[across].values if numeric else np.arange(one.sizes[across])
    series = [one.isel({by: k}) for k in range(one.sizes[by])] if by else [one]
    for line, colour in zip(series, series_colours(len(series)), strict=True):
        style = "o" * (len(x) <= MOST_MARKERS) + "-" * numeric or "."
        label = _text(line[by].item()) if by else ""
        axes.plot(x, line.claim_measured, style, color=colour, label=label)
        if numeric and len(x) > 1:
            axes.fill_between(x, line.claim_low, line.claim_high, color=colour, alpha=0.15, lw=0)
        else:
            axes.vlines(x, line.claim_low, line.claim_high, color=colour, lw=0.7)
    axes.set(xlabel=_label(one[across]), ylabel="Measured, with 95% interval")
    if not numeric:
        _ticks(axes.xaxis, one[across])
        axes.set_xlim(-0.5, len(x) - 0.5)
        return
    x = one.claim_measured.dropna(across, how="all")[across].values
    if x.size and 0 < 50 * x.min() <= x.max() and np.median(x) < x.max() / 5:
        axes.set_xscale("log")


def _map(figure: Figure, axes: Axes, values: xr.DataArray) -> None:
    image = axes.imshow(values, origin="lower", aspect="auto", interpolation="nearest")
    figure.colorbar(image, ax=axes, label="Measured")
    for axis, dim in zip((axes.yaxis, axes.xaxis), values.dims, strict=True):
        _ticks(axis, values[dim])
    axes.tick_params("x", labelrotation=45)
