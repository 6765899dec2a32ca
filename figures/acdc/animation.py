"""An animation of the loop passing activity from cluster to cluster."""

from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image

from triloop.core.errors import InputError
from triloop.figures.acdc import panels
from triloop.figures.style import GREY, page, styled

MOST_FRAMES = 240
_MS_PER_FRAME = 50
_DPI = 110
_ROWS = {"Cortex": 3, "Go": 2, "Action": 1, "NoGo": 0}


def write_animation(data: xr.Dataset, folder: Path) -> Path:
    if "thalamus" not in data:
        raise InputError(f"{data.protocol} has no animation: only the ACDC protocols do.")
    one = panels.example(data)
    figure = _stage(one)
    figure.set_dpi(_DPI)
    canvas = FigureCanvasAgg(figure)
    loop, raster = figure.axes
    x, y, activity, colours = _nodes(one)
    size = min(330, 12_000 / one.sizes["action"] ** 2)
    loop.scatter(x, y, size, facecolor="white", edgecolor=colours, zorder=2)
    canvas.draw()
    figure.set_layout_engine(None)
    background = canvas.copy_from_bbox(figure.bbox)
    lit = loop.scatter(x, y, size, lw=0, zorder=3)
    cursor = raster.axvline(0, color="tab:red")
    frames = []
    for samples in np.array_split(np.arange(one.time.size), min(MOST_FRAMES, one.time.size)):
        # The peak within a frame, so that no brief action falls between two.
        colours[:, 3] = activity[samples].max(axis=0)
        lit.set_facecolor(list(map(tuple, colours)))
        cursor.set_xdata([one.time.values[samples[-1]]] * 2)
        canvas.restore_region(background)
        loop.draw_artist(lit)
        raster.draw_artist(cursor)
        picture = Image.fromarray(np.asarray(canvas.buffer_rgba())[..., :3])
        frames.append(picture.quantize(method=Image.Quantize.FASTOCTREE))
    file = folder / "animation.gif"
    frames[0].save(file, save_all=True, append_images=frames[1:], duration=_MS_PER_FRAME, loop=0)
    return file


def _columns(one: xr.Dataset) -> tuple[NDArray, NDArray]:
    """The column of each action, and of each cluster. A cluster stands above the Go it drives."""
    cue = one.cue.values - 1
    actions = np.arange(cue.size) + cue
    firsts = actions[np.flatnonzero(np.diff(cue, prepend=-1))]
    return actions, np.concatenate([firsts, actions + 1])


def _nodes(one: xr.Dataset) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    """Positions, activity from 0 to 1 by time and node, and colours."""
    actions, clusters = _columns(one)
    members = one.cluster.values[:, None] == np.arange(clusters.size)
    layers = [one.cortex.values @ members / members.sum(axis=0)]
    layers += [one[name].values for name in ("go", "thalamus", "nogo")]
    activity = np.hstack(layers)
    x = np.concatenate([clusters, actions, actions, actions])
    y = np.repeat(list(_ROWS.values()), [layer.shape[1] for layer in layers])
    colour_of = dict(zip(actions, panels.colours(one), strict=True))
    colours = to_rgba_array([colour_of.get(column, GREY) for column in x])
    return x, y, np.clip(activity / np.maximum(activity.max(axis=0), 0.01), 0, 1), colours


@styled
def _stage(one: xr.Dataset) -> Figure:
    figure = page(4.2)
    loop, raster = figure.subplots(2, height_ratios=(2.2, 1))
    actions, _ = _columns(one)
    if actions.size <= panels.MOST_GUIDES:
        for column in actions:
            _arrows(loop, column, gap=min(10, 60 / actions.size))
    loop.set(xlim=(-0.6, actions[-1] + 1.6), ylim=(-0.5, 3.5), xticks=[])
    loop.set_yticks(list(_ROWS.values()), list(_ROWS))
    loop.set_title("Each Action unit starts the next cluster, and its NoGo unit stops Go")
    loop.spines[:].set_visible(False)
    panels.raster(raster, one)
    raster.set(xlabel="Time (ms)", ylabel="Cortical unit")
    return figure


def _arrows(axes: Axes, x: int, gap: float) -> None:
    for start, end, head, bend in (
        ((x, 3), (x, 2), "-|>", 0),
        ((x, 2), (x, 1), "-|>", 0),
        ((x, 1), (x, 0), "-|>", 0),
        ((x, 1), (x + 1, 3), "-|>", 0),
        ((x, 0), (x, 2), "-[,widthB=0.3,lengthB=0", -0.4),
    ):
        style = {"arrowstyle": head, "connectionstyle": f"arc3,rad={bend}", "color": GREY}
        axes.annotate(
            "", end, start, arrowprops=style | {"lw": 0.7, "shrinkA": gap, "shrinkB": gap}
        )
