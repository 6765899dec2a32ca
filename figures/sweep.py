"""What each claim measured, against the keys that a sweep varied."""

import json
from math import ceil

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from triloop.core.spikes import without_spikes
from triloop.figures.style import letter, page, plain, series_colours, styled, with_unit

MOST_LINES, MOST_TICKS, MOST_MARKERS, MOST_PANELS = 6, 8, 40, 9


@styled
def draw(data: xr.Dataset) -> Figure:
    keys = list(json.loads(data.attrs["varied"]))
    across, *others = sorted(keys, key=lambda key: -data.sizes[key])
    has_claims = data.sizes["claim"] > 0
    measures = ["claim_measured", "claim_low", "claim_high"]
    shown = data[measures].load() if has_claims else _means(data, keys)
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
            axes.set_ylabel("Measured, with 95% interval" if has_claims else "Mean, and range")
    if others and data.sizes[others[0]] <= MOST_LINES:
        panels[0].legend(title=_label(data[others[0]]))
    averaged = f", mean over {', '.join(others[1:])}" if others[1:] else ""
    what = "what each claim measured" if has_claims else "the mean of each variable"
    figure.suptitle(plain(f"{data.protocol}: {what}{averaged}"), size=8)
    letter(*panels)
    return figure


def _means(data: xr.Dataset, keys: list[str]) -> xr.Dataset:
    """In the place of claims: each variable's mean, over the last fifth of the trials if it has
    those, with the range over the subjects."""
    means = {}
    for name, values in without_spikes(data).items():
        if values.dtype.kind == "f" and not str(name).startswith("claim_") and values.size:
            late = (
                {"trial": slice(-ceil(values.sizes["trial"] / 5), None)}
                if "trial" in values.dims
                else {}
            )
            values = values.isel(late).reset_coords(drop=True)
            within = [dim for dim in values.dims if dim not in (*keys, "subject")]
            label = with_unit(f"{name}, last trials" if late else name, values)
            means[label] = values.mean(within).broadcast_like(data.subject)
    if not means:
        means["finished"] = (data.failure == "").astype(float).broadcast_like(data.subject)
    shown = dict(list(means.items())[:MOST_PANELS])
    table = xr.concat(list(shown.values()), xr.DataArray(list(shown), dims="claim"))
    parts = {"measured": table.mean, "low": table.min, "high": table.max}
    return xr.Dataset({f"claim_{name}": of("subject") for name, of in parts.items()})


def _label(coordinate: xr.DataArray) -> str:
    return with_unit(coordinate.name, coordinate)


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
        style = ("o-" if numeric else "o") if len(x) <= MOST_MARKERS else "-" if numeric else "."
        label = _text(line[by].item()) if by else ""
        axes.plot(x, line.claim_measured, style, color=colour, label=label)
        if numeric and len(x) > 1:
            axes.fill_between(x, line.claim_low, line.claim_high, color=colour, alpha=0.15, lw=0)
        else:
            axes.vlines(x, line.claim_low, line.claim_high, color=colour, lw=0.7)
    axes.set_xlabel(_label(one[across]))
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
