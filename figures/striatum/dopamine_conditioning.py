"""Dopamine around cue and reward in each condition, over training, and against probability."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from triloop.figures.style import (
    BLUE,
    RED,
    TARGET,
    letter,
    mean_and_subjects,
    page,
    side_by_side,
    styled,
)


@styled
def draw(data: xr.Dataset) -> Figure:
    spiking = "spike_time" in data
    figure = page(6.0 if spiking else 5.0)
    left, right = side_by_side(figure, 1.15, 1)
    probes = left.subplots(data.sizes["condition"], sharex=True, sharey=True)
    course, probability, value = right.subplots(3, height_ratios=(1.5, 1, 1))
    top = max(1.15 * float(data.dopamine.mean("subject").max()), 1)
    for axes, condition in zip(probes, data.condition.values, strict=True):
        _probe(axes, data.sel(condition=condition), top)
    probes[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
    probes[-1].set_xlabel("Time from the cue (ms)")
    left.supylabel("Dopamine cells' rate (Hz)", fontsize=7)

    extent = (*_time_range(data), data.sizes["trial"] + 0.5, 0.5)
    rates = data.training_dopamine.mean("subject")
    image = course.imshow(
        rates, aspect="auto", extent=extent, cmap="magma", vmin=0, interpolation="nearest"
    )
    right.colorbar(image, ax=course, label="Hz", pad=0.03).outline.set_visible(False)
    course.set(title="Training", xlabel="Time from the cue (ms)", ylabel="Trial")

    chances = data.probability
    mean_and_subjects(
        probability, chances, data.cue_response_by_probability, BLUE, label="to the cue"
    )
    mean_and_subjects(
        probability, chances, data.reward_response_by_probability, RED, label="to the reward"
    )
    probability.set(title="Uncertain reward", ylabel="Response (Hz)")
    value.plot([0, 1], [0, 1], label="unbiased", **TARGET)
    mean_and_subjects(value, chances, data.learned_value, BLUE)
    value.set(title="Bias from the floor at 0 Hz", ylabel="Learned value")
    for axes in (probability, value):
        axes.set(xlabel="Probability of reward", xticks=chances)
    probability.set_ylim(top=1.3 * probability.get_ylim()[1])
    probability.legend(loc="upper center", ncols=2, borderpad=0)
    value.legend()
    letter(probes[0], course, probability, value)
    return figure


def _time_range(data: xr.Dataset) -> tuple[float, float]:
    half = float(data.time[1] - data.time[0]) / 2
    return float(data.time[0]) - half, float(data.time[-1]) + half


def _probe(axes: Axes, probe: xr.Dataset, top: float) -> None:
    """The histogram of all cells and subjects and, above it, one cell's raster."""
    edges = np.linspace(*_time_range(probe), probe.time.size + 1)
    axes.stairs(probe.dopamine.mean("subject"), edges, fill=True, color="0.25", lw=0)
    height = top
    if "spike_time" in probe:
        spikes = probe.spike_time.isel(subject=0).values
        rows = np.broadcast_to(np.linspace(top, 2 * top, len(spikes))[:, None], spikes.shape)
        axes.plot(spikes.ravel(), rows.ravel(), ".", color="k", ms=1.1, mew=0, rasterized=True)
        height = 2.05 * top
    axes.axvline(0, color=BLUE, lw=0.8, label="cue", zorder=0)
    axes.axvline(float(probe.reward_time), color=RED, lw=0.8, label="reward", zorder=0)
    if probe.reward_time != probe.delay_ms:
        axes.axvline(float(probe.delay_ms), color=RED, lw=0.6, ls=TARGET["ls"])
    axes.set(
        xlim=edges[[0, -1]], ylim=(0, height), yticks=np.arange(0, top, 10 * max(1, top // 30))
    )
    axes.set_title(str(probe.condition.values).capitalize(), pad=2)
