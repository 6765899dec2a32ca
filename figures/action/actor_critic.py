"""The learning curve, the value map and the policy; and three small mazes."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from triloop.figures.style import BLUE, ORANGE, TARGET, bars, letter, page, styled, whole_numbers

MOST_ARROWS = 1000


@styled
def draw(data: xr.Dataset) -> Figure:
    benches = "run" in data.dims
    figure = page(4.4 if benches else 2.3)
    rows = figure.subplots(1 + benches, 3, squeeze=False)
    course, values, policy = rows[0]

    for name, label, colour in (
        ("discounted_return", "prediction error", BLUE),
        ("discounted_return_raw_reward", "raw reward", ORANGE),
    ):
        course.plot(*_binned(data[name].mean("subject").values), color=colour, label=label)
    for chooser in ("optimal", "random"):
        level = float(data.policy_value.sel(chooser=chooser).mean())
        course.axhline(level, label="optimal, random" if chooser == "random" else "", **TARGET)
    course.set(title="Teacher", xlabel="Episode", ylabel="Discounted return")
    course.set(xlim=(0.8, max(data.sizes["episode"], 10)), xscale="log")
    course.legend(frameon=True, edgecolor="none", framealpha=0.9)

    first = data.isel(subject=0)
    (_maps if "cell" in data else _lists)(figure, values, policy, first)
    values.set_title("Value, subject 0")
    policy.set_title("Policy, subject 0")
    if benches:
        _benches(data, *rows[1])
    letter(*rows.flat)
    return figure


def _binned(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means over bins that are even on a logarithmic axis."""
    starts = np.unique(np.geomspace(1, max(values.size, 2), 40).astype(int)[:-1]) - 1
    if not values.size:
        return np.ones(1), np.full(1, np.nan)
    widths = np.diff([*starts, values.size])
    return starts + (widths + 1) / 2, np.add.reduceat(values, starts) / widths


def _maps(figure: Figure, values: Axes, policy: Axes, data: xr.Dataset) -> None:
    row, column = data.cell.values.T
    acted = data.acted_in.values.astype(bool)
    picture = np.full((row.max() + 1, column.max() + 1), np.nan)
    floor = picture.copy()
    picture[row[acted], column[acted]], floor[row, column] = data.value.values[acted], 0
    for axes in (values, policy):
        axes.set_facecolor("0.35")
        axes.imshow(floor, cmap="Greys", vmin=-0.1, vmax=1)
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_visible(False)
        for state in np.flatnonzero(data.mark.values != "")[:MOST_ARROWS]:
            place = column[state] - 0.3 * acted[state], row[state] - 0.3 * acted[state]
            box = {"fc": "w", "lw": 0, "pad": 0.5} if acted[state] else None
            axes.text(*place, data.mark.values[state], ha="center", va="center", bbox=box, size=6)
    side = "bottom" if picture.shape[1] > 1.5 * picture.shape[0] else "right"
    figure.colorbar(values.imshow(picture), ax=values, shrink=0.8, location=side)
    shown = np.flatnonzero(acted)[:: 1 + acted.sum() // MOST_ARROWS]
    for (down, right), chances in zip(data.move.values, data.policy.values[shown].T, strict=True):
        seen, length = shown[chances > 0.1], 0.48 * chances[chances > 0.1]
        if seen.size:
            arrows = column[seen], row[seen], right * length, down * length
            policy.quiver(*arrows, angles="xy", scale_units="xy", scale=1, units="xy", width=0.06)
    policy.set_xlabel("An arrow's length is its chance")


def _lists(figure: Figure, values: Axes, policy: Axes, data: xr.Dataset) -> None:
    acted = data.acted_in.values.astype(bool)
    values.plot(np.flatnonzero(acted), data.value.values[acted], "o", color=BLUE, mew=0)
    values.set(xlabel="State", ylabel="Value")
    chances = np.where(acted, data.policy.values.T, np.nan)
    image = policy.imshow(chances, aspect="auto", vmin=0, vmax=1, interpolation="nearest")
    figure.colorbar(image, ax=policy, label="Chance")
    policy.set(xlabel="State", ylabel="Action")
    for axis in (values.xaxis, policy.xaxis, policy.yaxis):
        whole_numbers(axis)


def _benches(data: xr.Dataset, traces: Axes, unseen: Axes, arms: Axes) -> None:
    for decay, colour in zip(data.trace_decay.values, (ORANGE, BLUE), strict=True):
        steps = data.corridor_steps.sel(trace_decay=decay).mean("subject")
        traces.plot(data.run, steps, color=colour, label=f"λ = {decay:g}")
    traces.set(title="Reward 11 moves away", xlabel="Episode", ylabel="Steps", ylim=(0, None))
    traces.set_xlim(0, 100)

    bars(unseen, data.unseen_goalward, "code", colours=(ORANGE, BLUE))
    unseen.axhline(0.5, **TARGET)
    unseen.set(title="Cells never entered", ylabel="Chance of a move to the goal", ylim=(0, 1))

    for looks, colour in ("distinct", BLUE), ("alike", ORANGE):
        steps = data.arms_steps.sel(arms=looks).mean("subject")
        arms.plot(
            data.run,
            steps.rolling(run=10, min_periods=1).mean(),
            color=colour,
            label=f"arms look {looks}",
        )
    arms.set(title="Aliased states", xlabel="Episode", ylabel="Steps", ylim=(0, None))
    traces.legend()
    arms.legend()
