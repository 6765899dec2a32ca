"""Who solves AND, XOR and symmetry, and what the hidden units have learned."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from triloop.figures.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    TARGET,
    letter,
    page,
    series_colours,
    styled,
    whole_numbers,
)

_COLOURS = GREEN, RED, BLUE, ORANGE


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(4.6)
    (share, xor, symmetry), (code, weights, sizes) = figure.subplots(2, 3)

    last = int(data.trial[-1])
    sweeps = np.unique(np.geomspace(1, last, 400).round())
    for task, colour in zip(data.task.values, _COLOURS, strict=True):
        first = data.sweeps_to_solve.sel(task=task).values
        solved = 100 * (first[:, None] <= sweeps).mean(axis=0)
        share.plot(sweeps, solved, color=colour, label=task, drawstyle="steps-post")
    share.set(title="Success", xlabel="Sweep", ylabel="Networks that have solved it (%)")
    share.set(xscale="log", ylim=(-3, 150), yticks=range(0, 101, 25))
    share.legend(loc="upper left", labelspacing=0.2)

    for axes, task, title in (xor, 2, "XOR"), (symmetry, 3, "Symmetry"):
        for own, solved in zip(
            data.error.isel(task=task), data.solved.isel(task=task), strict=True
        ):
            axes.plot(data.trial, own, color=_COLOURS[task] if solved else GREY, lw=0.5, alpha=0.6)
        axes.set(title=f"{title} (grey: unsolved)", xlabel="Sweep", ylabel="Mean squared error")
        axes.set_ylim(bottom=0)

    _hidden_code(code, data.isel(subject=_first_to_solve(data, 2)))
    example = data.symmetry_weight.isel(subject=_first_to_solve(data, 3))[:, :6]
    width = 0.8 / example.sizes["unit"]
    for k, colour in enumerate(series_colours(example.sizes["unit"])):
        place = data.bit - 0.4 + width * (k + 0.5)
        weights.bar(place, example[:, k], width, color=colour, label=f"hidden {k + 1}")
    weights.set(title="Symmetry: one network", xlabel="Input bit", ylabel="Weight")
    weights.margins(y=0.25)
    weights.legend(ncols=2, loc="upper center")
    whole_numbers(weights.xaxis, 12)

    _weight_sizes(sizes, data.symmetry_weight.values[data.solved.isel(task=3) > 0])
    letter(share, xor, symmetry, code, weights, sizes)
    return figure


def _first_to_solve(data: xr.Dataset, task: int) -> int:
    return int(np.argmax(data.solved.isel(task=task).values))


def _hidden_code(axes: Axes, one: xr.Dataset) -> None:
    x, y = one.xor_hidden[:, 0], one.xor_hidden[:, min(1, one.sizes["unit"] - 1)]
    for target, marker, colour in (0, "s", GREY), (1, "o", BLUE):
        own = one.xor_target == target
        axes.plot(x[own], y[own], marker, color=colour, ms=5, label=f"target {target}")
    for k, pattern in enumerate(one.pattern.values):
        # 01 and 10 often fall on one point.
        offset = (4, -9) if pattern in ("10", "11") else (4, 4)
        axes.annotate(pattern, (float(x[k]), float(y[k])), offset, textcoords="offset points")
    axes.set(title="XOR: one network", xlabel="Hidden unit 1", ylabel="Hidden unit 2")
    axes.margins(0.2)
    axes.legend()


def _weight_sizes(axes: Axes, weights: np.ndarray) -> None:
    rank = 1 + np.arange((weights.shape[1] + 1) // 2)
    sizes = np.sort(abs(weights[:, : rank.size]).mean(axis=2), axis=1)
    # Side by side, because networks find the very same ratios.
    for own, shift in zip(sizes, np.linspace(-0.2, 0.2, len(sizes)), strict=True):
        axes.plot(rank + shift, own / own[0], ".", color=ORANGE, mew=0, ms=4)
    axes.plot(rank, 2.0 ** (rank - 1), label="doubling", **TARGET)
    axes.set(title="Symmetry: all that solve", xlabel="Pair of bits, by weight", xticks=rank)
    axes.set(ylabel="Weight / smallest")
    axes.legend()
