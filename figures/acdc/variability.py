"""The spread of timed intervals under noise, against their length."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from triloop.figures.acdc import panels
from triloop.figures.style import TARGET, letter, page, series_colours, styled


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(2.4)
    spread, sd, cv = figure.subplots(1, 3)
    group = panels.group(data)
    loudest = group.isel(noise=int(data.noise.values.argmax()))
    order = np.argsort(panels.typical(loudest.interval_mean).values)
    starts = loudest.crossing.shift(action=1).where(data.cue == data.cue.shift(action=1), 0)
    errors = loudest.crossing - starts - loudest.interval_mean
    for k, colour in zip(order[[0, -1]], ("0.6", "0.1"), strict=True):
        values = errors.isel(action=k).values.ravel()
        if np.isfinite(values).any():
            label = f"{panels.typical(loudest.interval_mean).values[k]:.0f} ms"
            spread.hist(
                values[np.isfinite(values)],
                25,
                density=True,
                histtype="step",
                color=colour,
                label=label,
            )
    spread.set(title=f"Noise {loudest.noise:g}", xlabel="Deviation from the mean (ms)")
    spread.set_ylabel("Density (1/ms)")

    for k, colour in enumerate(series_colours(data.sizes["noise"])):
        level = group.isel(noise=k, action=order)
        lengths = panels.typical(level.interval_mean)
        sd.plot(lengths, panels.typical(level.theory_sd), label="" if k else "theory", **TARGET)
        for axes, values in (sd, level.interval_sd), (cv, 100 * level.interval_cv):
            axes.plot(level.interval_mean.T, values.T, "o", color=colour, alpha=0.4)
            axes.plot(lengths, panels.typical(values), color=colour, label=f"noise {level.noise:g}")
    sd.set(title="Standard deviation", ylabel="SD (ms)")
    cv.set(title="Coefficient of variation", ylabel="SD / mean (%)")
    for axes in (sd, cv):
        axes.set(xlabel="Interval (ms)", xlim=(0, None), ylim=(0, None))
    for axes in (spread, sd):
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc="upper left")
    letter(spread, sd, cv)
    return figure
