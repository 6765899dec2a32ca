"""Panels of recorded spike times."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from triloop.core.spikes import SpikeTable
from triloop.figures.style import plain, whole_numbers

__all__ = ["histogram", "raster"]
_MOST_DRAWN_AS_VECTORS = 5000
_FEW = 1000
"""So few ticks can be taller than their rows, and need to be in order to be seen."""


def raster(axes: Axes, data: xr.Dataset, part: str, **selection: Any) -> Axes:
    """Draw a tick for each spike. The rows are the cells of one trial, or else the trials.

    With several trials and several cells, each trial has a band with a row for each cell.

    Parameters
    ----------
    axes : matplotlib.axes.Axes
    data : xarray.Dataset
        A result's or a recording's.
    part : str
        The recording of spikes.
    **selection
        One value or a list for `subject`, `trial`, `cell`, `kind` or a dimension of groups. The
        default is all, but only the first subject.
    """
    table = SpikeTable.from_dataset(data, part)
    table = table.chosen(**{"subject": table.records.subject.min(), **selection})
    records, cells = table.records, table.cells
    place = np.searchsorted(cells, table.cell)
    if len(records) == 1:
        has_no_gaps = cells[-1] - cells[0] < cells.size
        rows, first, count = (
            (table.cell, cells[0], cells.size) if has_no_gaps else (place, 0, cells.size)
        )
        label = "Cell" if has_no_gaps else "Cell, of those chosen"
    else:
        in_a_row = np.all(np.diff(records.trial) == 1)
        first, count = records.trial[0] if in_a_row else 1, len(records)
        rows = first + table.record + (place + 0.5) / cells.size - 0.5
        label = "Trial" if in_a_row else "Trial, of those chosen"
    lines = count * (cells.size if len(records) > 1 else 1)
    height = float(np.clip(100 / lines, 0.6 if rows.size > _FEW else 2.5, 6))
    looks: dict[str, Any] = {
        "color": "k",
        "ms": height,
        "mew": 0.4 if lines > 50 and rows.size > _FEW else 0.7,
    }
    axes.plot(table.time, rows, "|", rasterized=rows.size > _MOST_DRAWN_AS_VECTORS, **looks)
    axes.set(title=plain(part), xlabel="Time (ms)", ylabel=label)
    axes.set(
        xlim=(records.start.min(), records.stop.max()), ylim=(first + count - 0.5, first - 0.5)
    )
    whole_numbers(axes.yaxis)
    return axes


def histogram(
    axes: Axes,
    data: xr.Dataset,
    part: str,
    bin_ms: float = 10,
    label: str | None = None,
    **selection: Any,
) -> Axes:
    """Draw the peristimulus time histogram: a cell's mean rate, over the chosen trials.

    Parameters
    ----------
    axes : matplotlib.axes.Axes
    data : xarray.Dataset
        A result's or a recording's.
    part : str
        The recording of spikes.
    bin_ms : float
        The width of a bin.
    label : str, optional
        For the legend, where several histograms share the axes.
    **selection
        One value or a list for `subject`, `trial`, `cell`, `kind` or a dimension of groups. The
        default is all.
    """
    rate = SpikeTable.from_dataset(data, part).chosen(**selection).rate(bin_ms)
    edges = np.append(rate.time - bin_ms / 2, rate.time[-1] + bin_ms / 2)
    axes.stairs(rate.values, edges, baseline=None, label=label and plain(label))
    axes.set(title=plain(part), xlabel="Time (ms)", ylabel="Rate (Hz)", xlim=edges[[0, -1]])
    axes.autoscale(axis="y")
    axes.set_ylim(bottom=0)
    return axes
