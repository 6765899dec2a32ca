"""What the figures of the error-correction networks share."""

from typing import Any

import xarray as xr
from matplotlib.axes import Axes


def mean_and_band(axes: Axes, x: Any, values: xr.DataArray, colour: Any, **options: Any) -> None:
    """A line through the mean, on a band from the lowest subject to the highest."""
    # A run on its way to diverging would overflow the ticks of a logarithmic axis.
    values = values.clip(max=1e9)
    low, high = values.min("subject"), values.max("subject")
    axes.fill_between(x, low, high, color=colour, alpha=0.2, lw=0)
    axes.plot(x, values.mean("subject", skipna=False), color=colour, **options)
