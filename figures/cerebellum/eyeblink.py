"""Granule cells, Purkinje cells and the lid through a trial, and the course of learning."""

import matplotlib
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from triloop.figures.style import BLUE, GREEN, ORANGE, RED, TARGET, letter, page, styled

ACTIVE_HZ = 10


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(5.4)
    (granule, course), (purkinje, teacher), (lid, groups) = figure.subplots(3, 2)
    isi, mean = float(data.isi_ms), data.drop_vars("phase").mean("subject")
    _granule_cells(granule, data)
    shades = matplotlib.colormaps["viridis_r"](np.linspace(0.1, 1, data.sizes["probe"]))
    for probe, shade in zip(data.probe.values, shades, strict=True):
        rate = mean.purkinje_rate.sel(probe=probe).rolling(time=3, center=True).mean()
        purkinje.plot(data.time, rate, color=shade)
        lid.plot(data.time, mean.response.sel(probe=probe), color=shade, label=str(probe))
    purkinje.set(title="Purkinje cells, cue alone", ylabel="Simple spikes (Hz)", ylim=(0, None))
    lid.set_title("Eyelid, cue alone")
    lid.legend(title="After trial", loc="upper left", labelspacing=0.2)
    # The two controls usually lie on top of each other.
    looks = zip((BLUE, ORANGE, GREEN), ("-", "-", (0, (2, 3))), strict=True)
    for group, (colour, dashes) in zip(data.group.values, looks, strict=True):
        response = mean.group_response.sel(group=group)
        groups.plot(data.time, response, color=colour, ls=dashes, label=group)
    groups.set_title("After training")
    groups.axvline(np.nan, color=RED, lw=0.8, label="puff ± 15%")
    groups.legend(loc="upper left")
    for axes in (granule, purkinje, lid, groups):
        axes.axvline(isi, color=RED, lw=0.8)
        axes.set(xlabel="Time from the cue (ms)", xlim=data.time[[0, -1]])
    for axes in (lid, groups):
        axes.axvspan(0.85 * isi, 1.15 * isi, color=RED, alpha=0.08, lw=0)
        axes.set(ylabel="Closure", ylim=(-0.03, 1.03))
    _by_trial(course, data.closure, data.phase)
    course.set(title="Eyelid when the puff is due", ylabel="Closure", ylim=(-0.03, 1.12))
    _by_trial(teacher, data.complex_spikes, data.phase)
    teacher.set(title="Complex spikes that follow", ylabel="Spikes of a cell", ylim=(-0.03, 1.12))
    letter(granule, purkinje, lid, course, teacher, groups)
    return figure


def _granule_cells(axes: Axes, data: xr.Dataset) -> None:
    smooth = data.granule_rate.rolling(time=5, center=True, min_periods=1).mean()
    rates = smooth.values[data.granule_rate.sel(time=slice(0, None)).mean("time") >= ACTIVE_HZ]
    axes.set(title="Granule cells that the cue drives", ylabel="Cell, by time constant")
    if len(rates):
        extent = (float(data.time[0]), float(data.time[-1]), len(rates) + 0.5, 0.5)
        image = axes.imshow(
            rates, aspect="auto", extent=extent, cmap="Greys", vmax=200, interpolation="nearest"
        )
        axes.figure.colorbar(image, ax=axes, label="Hz", pad=0.02).outline.set_visible(False)


def _by_trial(axes: Axes, values: xr.DataArray, phase: xr.DataArray) -> None:
    axes.plot(values.trial, values.T, ".", color=BLUE, alpha=0.3, mew=0)
    for name in dict.fromkeys(phase.values):
        part = values.isel(trial=(phase == name).values)
        axes.plot(part.trial, part.mean("subject"), color=BLUE)
        start = float(part.trial[0]) - 0.5
        axes.axvline(start, **TARGET)
        axes.text(start, 1, f" {name}", va="top", transform=axes.get_xaxis_transform())
    axes.set_xlabel("Trial")
