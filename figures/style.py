"""One look for all figures: a journal's page width, and colours safe for colour-blind readers."""

import functools
import string
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec

import matplotlib
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.transforms import ScaledTranslation

from triloop.core.threads import GLOBAL_STATE

PAGE_WIDTH = 7.2
"""Inches."""
GREY = "0.55"
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = OKABE_ITO = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
PUBLISHED: dict[str, Any] = {
    "marker": "o",
    "mfc": "none",
    "mec": "k",
    "mew": 0.6,
    "ms": 5,
    "ls": "",
}
TARGET: dict[str, Any] = {"color": GREY, "lw": 0.6, "ls": (0, (3, 2)), "zorder": 0.5}

_Arguments = ParamSpec("_Arguments")
_STYLE: Any = {
    "font.size": 7,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    # Or every drawing measures all ticks again, to find the title a place.
    "axes.titley": 1.0,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "lines.linewidth": 1.0,
    "lines.markersize": 3,
    "legend.frameon": False,
    "legend.fontsize": 6.5,
    "legend.handlelength": 1.4,
}


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Shows in a notebook that has not imported pyplot."""
        import io

        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=130)
        return buffer.getvalue()


def styled(draw: Callable[_Arguments, Figure]) -> Callable[_Arguments, Figure]:
    """Draw in our style without changing the user's Matplotlib settings."""

    @functools.wraps(draw)
    def styled_draw(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> Figure:
        with GLOBAL_STATE, matplotlib.rc_context(_STYLE):
            figure = draw(*arguments, **options)
            # Ticks are made on demand, and copy the style of those that exist.
            for axes in figure.axes:
                axes.tick_params(labelsize=7, width=0.6, length=2.5)
            return figure

    return styled_draw


@styled
def lines(values: xr.DataArray, x: str, **options: Any) -> Figure:
    """A figure of one column's width, with a line for each value of the other dimension."""
    figure = _Figure(figsize=(PAGE_WIDTH / 2, 2.4), layout="constrained")
    axes, (other,) = figure.subplots(), set(values.dims) - {x}
    for key, colour in zip(values[other].values, series_colours(values.sizes[other]), strict=True):
        axes.plot(values[x], values.sel({other: key}), color=colour, label=str(key), **options)
    unit = f" ({values.units})" if "units" in values.attrs else ""
    axes.set(xlabel=x.capitalize(), ylabel=f"{values.name}".capitalize() + unit)
    figure.legend(title=str(other).capitalize(), loc="outside right center")
    return figure


def page(height: float) -> Figure:
    return _Figure(figsize=(PAGE_WIDTH, height), layout="constrained")


def side_by_side(figure: Figure, *widths: float) -> list[SubFigure]:
    """Columns whose rows need not line up."""
    return list(figure.subfigures(1, len(widths), squeeze=False, width_ratios=widths)[0])


def letter(*panels: Axes) -> None:
    for label, axes in zip(string.ascii_uppercase, panels, strict=False):
        title = axes.set_title(axes.get_title("left"))
        corner = title.get_transform()
        axes.text(0, 1, label, transform=corner, weight="bold", size=title.get_fontsize())
        title.set_transform(corner + ScaledTranslation(0.15, 0, axes.figure.dpi_scale_trans))


def series_colours(count: int) -> list[Any]:
    if count <= len(OKABE_ITO):
        return list(OKABE_ITO[:count])
    return list(matplotlib.colormaps["viridis"](np.linspace(0, 0.9, count)))


def mean_and_subjects(
    axes: Axes, x: Any, values: xr.DataArray, colour: Any, **options: Any
) -> None:
    """A line through the mean, and a faint dot for each subject."""
    axes.plot(x, values.transpose(..., "subject"), "o", color=colour, alpha=0.35, mew=0)
    axes.plot(x, values.mean("subject", skipna=False), color=colour, **options)


def whole_numbers(axis: Any, most: int = 8) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator(most, integer=True, min_n_ticks=1))


def bars(
    axes: Axes,
    values: xr.DataArray,
    across: str,
    within: str | None = None,
    colours: Sequence[str] = OKABE_ITO,
) -> Any:
    """Means over subjects with their standard errors. Returns each bar's place."""
    table = values.transpose("subject", across, *([within] if within else []))
    count = values.sizes[within] if within else 1
    mean, n = table.mean("subject"), table.count("subject")
    error = (((table - mean) ** 2).sum("subject") / (n * (n - 1)).where(n > 1)) ** 0.5
    width = 0.76 / count
    places = np.arange(len(mean))[:, None] + width * (np.arange(count) - (count - 1) / 2)
    for k in range(count):
        axes.bar(
            places[:, k],
            mean.values.reshape(-1, count)[:, k],
            width,
            yerr=error.values.reshape(-1, count)[:, k],
            color=colours[k] if within else list(colours[: len(mean)]),
            label=str(values[within].values[k]) if within else "",
            error_kw={"lw": 0.7},
        )
    heights = mean.values.reshape(-1, count)
    # Or a bar of no height would look like a missing one.
    unseen = abs(heights) <= 0.004 * np.nan_to_num(abs(heights)).max()
    for place, height in zip(places[unseen], heights[unseen], strict=True):
        label = "≈0" if height else "0"
        axes.annotate(label, (place, 0), (0, 2), textcoords="offset points", ha="center")
    axes.set_xticks(range(len(mean)), [str(name) for name in values[across].values])
    return places


def plain(text: str) -> str:
    """A user's text, which Matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")


def with_unit(name: object, values: xr.DataArray) -> str:
    unit = values.attrs.get("units")
    return plain(f"{name} ({unit})" if unit else str(name))
