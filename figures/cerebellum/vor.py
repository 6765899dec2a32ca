"""The reflex's gain and phase through training, and what the delay of slip does to learning."""

import xarray as xr
from matplotlib.figure import Figure

from triloop.figures.style import (
    BLUE,
    GREEN,
    ORANGE,
    PURPLE,
    RED,
    TARGET,
    letter,
    mean_and_subjects,
    page,
    styled,
)

PUBLISHED_LIMIT_HZ = 2.5
"""For a delay of 100 ms: Porrill & Dean (2007)."""


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(4.4)
    (gain, eye), (phase, delay) = figure.subplots(2, 2)
    # A block of training is drawn at its middle, and the two tests at the ends.
    seconds = (data.block - 0.5).clip(0, data.sizes["block"] - 2) * data.block_ms / 1000
    eye.plot(data.time, -data.head_velocity, label="head, inverted", **TARGET)
    for name, colour in zip(data.condition.values, (BLUE, ORANGE, GREEN), strict=True):
        one = data.sel(condition=name)
        mean_and_subjects(gain, seconds, one.gain, colour, label=name)
        mean_and_subjects(phase, seconds, one.phase, colour)
        gain.axhline(abs(float(one.target_gain)), **TARGET | {"color": colour})
        velocity = one.eye_velocity.mean("subject").rolling(time=9, center=True).mean()
        eye.plot(data.time, velocity, color=colour)
    for degrees in (0, 180):
        phase.axhline(degrees, **TARGET)
    gain.set(title="Gain", xlabel="Training (s)", ylabel="Eye / head", ylim=(0, None))
    phase.set(title="Phase", xlabel="Training (s)", ylabel="Lead (deg)", yticks=(0, 90, 180))
    eye.set(title="Afterwards, in the dark", xlabel="Time (ms)", ylabel="Eye / peak head velocity")
    eye.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    gain.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)

    left = data.slip.isel(block=-1) / data.slip.isel(block=0)
    for trace, colour in zip(data.trace.values, (PURPLE, RED), strict=True):
        mean_and_subjects(
            delay, data.frequency, left.sel(trace=trace), colour, label=f"{trace} trace"
        )
    delay.axhline(1, **TARGET)
    delay.axvline(PUBLISHED_LIMIT_HZ, color="k", lw=0.6, label="published limit, 100 ms")
    delay.set(
        title=f"Slip delayed by {data.delay_ms:g} ms",
        xlabel="Frequency of the head (Hz)",
        ylabel="Slip after / before training",
        ylim=(0, None),
    )
    delay.legend()
    letter(gain, phase, eye, delay)
    return figure
