"""Learning curves, the learned weights, and the loop's activity in playback."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from triloop.figures.acdc import panels, published
from triloop.figures.style import (
    PUBLISHED,
    TARGET,
    letter,
    page,
    side_by_side,
    styled,
    whole_numbers,
)

MOST_SUBJECTS = 8


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(4.5)
    left, right = side_by_side(figure, 1, 1.05)
    axes = left.subplot_mosaic("LL;WJ", height_ratios=(1.55, 1), width_ratios=(1.35, 1))
    cortex, go, action, nogo = right.subplots(4, sharex=True, height_ratios=(2.4, 1, 1, 1))
    one = panels.example(data)

    if panels.is_published_case(data):
        label = "first hit, authors' code"
        axes["L"].plot(published.FIRST_TRIALS, data.target, label=label, zorder=3, **PUBLISHED)
    learning_curves(axes["L"], data, data.onset)
    weight_matrix(axes["W"], one)
    timing_weights(axes["J"], data)
    panels.raster(cortex, one)
    cortex.set_title(f"Playback with learning off, subject {int(one.subject)}")
    for panel, name, label in (
        (go, "go", "Go"),
        (action, "thalamus", "Action"),
        (nogo, "nogo", "NoGo"),
    ):
        panels.traces(panel, one[name], label)
        panels.guides(panel, panels.on_playback_axis(data, data.target))
    nogo.set_xlabel("Time (ms)" if data.cue.max() == 1 else "Time (ms), one trial for each cue")
    letter(axes["L"], axes["W"], axes["J"], cortex)
    return figure


def learning_curves(axes: Axes, data: xr.Dataset, onsets: xr.DataArray) -> None:
    shown = onsets.values[:MOST_SUBJECTS]
    trials = onsets.trial.values
    style = {"marker": "o", "ms": 2} if trials.size <= 60 else {"rasterized": shown.size > 10**5}
    for k, colour in enumerate(panels.colours(data)):
        for subject in shown[:, :, k]:
            fired = np.isfinite(subject)
            axes.plot(trials[fired], subject[fired], color=colour, lw=0.8, alpha=0.7, **style)
    if data.sizes["action"] <= panels.MOST_GUIDES:
        axes.hlines(
            data.target, 0, 1, transform=axes.get_yaxis_transform(), label="target", **TARGET
        )
    # The legend needs the room under the first target.
    if axes.get_legend_handles_labels()[0] and data.target.min() > 0.12 * data.trial_ms:
        axes.legend(loc="lower right", ncols=2)
    subjects = f"{len(shown)} subject{'s' if len(shown) > 1 else ''}"
    axes.set(title=f"Learning, {subjects}", xlabel="Trial", ylabel="Onset of each action (ms)")
    axes.set(xlim=(0, 1.02 * trials.size + 1), ylim=(0, float(data.trial_ms)))
    whole_numbers(axes.xaxis, 6)


def weight_matrix(axes: Axes, one: xr.Dataset) -> None:
    order = panels.by_cluster(one)
    weights = one.recurrent_weight.values[np.ix_(order, order)]
    extent = (0, order.size, order.size, 0)
    image = axes.imshow(weights, cmap="Blues", vmin=0, vmax=weights.max() or 1, extent=extent)
    axes.figure.colorbar(image, cax=axes.inset_axes((1.04, 0, 0.05, 1))).outline.set_visible(False)
    axes.set(title="Cortical weights", xlabel="To unit", ylabel="From unit", anchor="N")
    axes.spines[:].set_visible(True)
    whole_numbers(axes.xaxis, 3)
    whole_numbers(axes.yaxis, 3)


def timing_weights(axes: Axes, data: xr.Dataset) -> None:
    axes.bar(data.action, data.go_action_weight.mean("subject"), color=panels.colours(data))
    if panels.is_published_case(data):
        axes.plot(data.action, published.GO_ACTION_WEIGHTS, label="published", **PUBLISHED)
        axes.legend(loc="upper right", handletextpad=0, borderaxespad=0)
        axes.margins(y=0.2)
    axes.set(title="Go to Action", xlabel="Action", ylabel="Mean weight")
    whole_numbers(axes.xaxis, 8 if data.sizes["action"] < 8 else 4)
