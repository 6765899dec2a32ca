"""Accuracy and dopamine through three tasks."""

import xarray as xr
from matplotlib.figure import Figure

from triloop.figures.style import BLUE, GREEN, GREY, ORANGE, TARGET, letter, page, styled


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(3.8)
    accuracy, dopamine = figure.subplots(2, sharex=True)
    length = data.sizes["trial"] // 3
    for stage in range(3):
        block = data.isel(trial=slice(stage * length, (stage + 1) * length))
        binned = block.drop_vars("stage").coarsen(trial=min(10, length), boundary="pad")
        means = binned.mean().mean("subject")
        for axes, name, label, colour in (
            (accuracy, "correct_without_memory", "no memory of the cue", GREY),
            (accuracy, "correct", "intact", GREEN),
            (dopamine, "cue_response", "first cue", BLUE),
            (dopamine, "reward_response", "reward", ORANGE),
        ):
            axes.plot(means.trial, means[name], ".-", ms=2, color=colour, label=label * (not stage))
            axes.axvline(stage * length + 0.5, color="0.85", lw=0.6, zorder=0)
        accuracy.text((stage + 0.5) * length, 1.06, block.stage.values[0], ha="center")
    accuracy.axhline(0.5, **TARGET)
    accuracy.set(title="Choice", ylabel="Share correct", ylim=(0.2, 1.15))
    dopamine.set(title="Dopamine", xlabel="Trial", ylabel="Rise above baseline (Hz)")
    accuracy.legend(loc="lower left", ncols=2)
    dopamine.legend(loc="center right")
    letter(accuracy, dopamine)
    return figure
