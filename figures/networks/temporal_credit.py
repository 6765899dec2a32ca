"""A local trace beside backpropagation through time."""

from itertools import cycle

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from triloop.figures.networks.panels import mean_and_band
from triloop.figures.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    SKY,
    TARGET,
    letter,
    mean_and_subjects,
    page,
    styled,
)

_COLOURS = {
    "local trace": ORANGE,
    "random feedback": GREEN,
    "readout only": GREY,
    "through time": BLUE,
}
_ERROR = "Error (% of a silent network's)"


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(4.6)
    (wave, learning, gradient), (pulse, error, angle) = figure.subplots(2, 3)

    wave.plot(data.time, data.periodic_target, "k--", lw=0.8, label="target", zorder=3)
    for name in data.circuit.values:
        wave.plot(data.time, data.periodic_output.sel(circuit=name)[0], color=_COLOURS[name])
    wave.set(title="Periodic target", xlabel="Time (ms)", ylabel="Output of subject 0")

    for name, colour in _COLOURS.items():
        mean_and_band(
            learning, data.trial, data.periodic_error.sel(learner=name), colour, label=name
        )
    learning.set(title="Learning it", xlabel="Trial", ylabel=_ERROR, yscale="log")
    figure.legend(*learning.get_legend_handles_labels(), loc="outside upper center", ncols=4)

    logs = data[["gradient", "exact_gradient"]].clip(min=1e-99).map(np.log10)
    # Other colours than the learners'.
    for gain, colour in zip(data.gain.values, cycle((SKY, PURPLE, RED))):
        own = logs.gradient.sel(gain=gain)
        mean_and_band(gradient, data.lag, own, colour, label=f"gain {gain:g}")
    exact = logs.exact_gradient.mean("subject")[:, :: 1 + data.sizes["lag"] // 12]
    gradient.plot(np.tile(exact.lag, len(exact)), np.ravel(exact), "k.", ms=2, label="exact")
    gradient.axhline(0, **TARGET)
    gradient.set(
        title="Gradient at rest", xlabel="Time back (ms)", ylabel="log₁₀ of its relative size"
    )

    pulse.plot(data.delayed_time, data.delayed_target, "k--", lw=0.8, label="target", zorder=3)
    pulse.plot(data.delayed_time, data.delayed_output.T, color=ORANGE, lw=0.7)
    pulse.set(title="Longest delay", xlabel="Time (ms)", ylabel="Output of each subject")

    for name in data.rule.values:
        mean_and_subjects(error, data.delay, data.delay_error.sel(rule=name), _COLOURS[name])
    error.set(title="Delayed response", xlabel="Delay (ms)", ylabel=_ERROR)

    mean_and_subjects(angle, data.delay, data.angle, ORANGE)
    angle.axhline(90, **TARGET)
    angle.set(title="First update", xlabel="Delay (ms)", ylabel="Angle to the exact gradient (°)")
    angle.set_ylim(bottom=0)

    for axes in (wave, gradient, pulse):
        axes.legend()
    letter(wave, learning, gradient, pulse, error, angle)
    return figure
