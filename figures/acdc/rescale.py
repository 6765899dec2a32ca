"""The sequence at each gain, its tempo, and how far its proportions drift."""

import xarray as xr
from matplotlib.figure import Figure

from triloop.figures.acdc import panels, published
from triloop.figures.style import BLUE, PUBLISHED, TARGET, letter, page, styled


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(2.4)
    rows, tempo, drift = figure.subplots(1, 3, width_ratios=(2.2, 1, 1))
    group = panels.group(data).sortby("gain")
    gains = group.gain.values.tolist()
    panels.onset_rows(rows, panels.typical(group.onset), [f"{gain:g}" for gain in gains])
    rows.set(title="Median onsets", ylabel="Gain ρ")
    if panels.is_published_case(data):
        for k, (gain, onsets) in enumerate(published.RESCALED.items()):
            rows.plot(onsets, [gains.index(gain)] * 6, label="" if k else "published", **PUBLISHED)
        rows.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)

    speed = (group.playback / group.onset.where(group.whole_at_gain)).isel(action=-1)
    tempo.plot(gains, gains, label="equal to gain", **TARGET)
    tempo.legend(loc="upper left")
    for axes, values in (tempo, speed), (drift, group.drift):
        axes.plot(gains, values.transpose("gain", "subject"), "o", color=BLUE, alpha=0.4)
        axes.plot(gains, panels.typical(values), color=BLUE)
    tempo.set(title="Tempo", xlabel="Gain ρ", ylabel="Relative to the learned tempo")
    drift.set(title="Proportions", xlabel="Gain ρ", ylabel="Largest change of a share (%)")
    drift.set_ylim(bottom=0)
    letter(rows, tempo, drift)
    return figure
