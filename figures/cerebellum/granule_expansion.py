"""Dimension and error against the inputs of a granule cell, and what XOR needs."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from triloop.figures.style import BLUE, GREY, RED, TARGET, letter, mean_and_subjects, page, styled

PUBLISHED_OPTIMUM = 4
"""Litwin-Kumar et al. (2017)."""


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(2.4)
    dimension, error, xor = figure.subplots(1, 3, width_ratios=(1.4, 1.4, 1))
    mean_and_subjects(dimension, data.inputs, data.dimension, BLUE)
    dimension.axhline(data.mossy_fibres, label="mossy fibres", **TARGET)
    dimension.set(
        title="Granule cells' code", ylabel="Dimension", ylim=(0, 1.25 * dimension.get_ylim()[1])
    )
    mean_and_subjects(error, data.inputs, 100 * data.error, BLUE)
    error.set(title="Random classification", ylabel="Errors (%)", ylim=(0, None))
    for axes in (dimension, error):
        axes.axvline(PUBLISHED_OPTIMUM, color="k", lw=0.6, label="published optimum")
        axes.set(xscale="log", xlabel="Inputs of a granule cell")
        axes.set_xticks(data.inputs, data.inputs.values)
        axes.minorticks_off()
    dimension.legend(loc="upper right")
    stages = np.arange(data.sizes["stage"])
    for layer, colour in zip(data.layer.values, (RED, GREY), strict=True):
        mean_and_subjects(xor, stages, 100 * data.xor_error.sel(layer=layer), colour, label=layer)
    xor.set_xticks(stages, data.stage.values)
    xor.set(title="XOR", xlabel="Training", ylabel="Errors (%)", xlim=(-0.3, 1.3), ylim=(-2, None))
    xor.legend(loc="lower left")
    letter(dimension, error, xor)
    return figure
