"""Go units under a steady gain and under pulses, and the two rhythms that result."""

import xarray as xr
from matplotlib.figure import Figure

from triloop.figures.acdc import panels, published
from triloop.figures.style import PUBLISHED, letter, page, styled


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(3.6)
    steady, paced, rows = figure.subplots(3, sharex=True)
    one, group = panels.example(data), panels.group(data)
    panels.traces(steady, one.go, "Go")
    panels.guides(steady, data.target)
    steady.set_title("Steady gain: the learned rhythm (dashes: targets)")
    panels.traces(paced, one.paced_go, "Go", time="paced_time")
    panels.guides(paced, data.pulse)
    paced.set_title("Gain in pulses (dashes): a new rhythm from the same weights")
    onsets = [panels.typical(group.playback), panels.typical(group.onset)]
    panels.onset_rows(rows, onsets, ["steady", "pulsed"])
    rows.set(title="Median onsets", xlim=(0, max(float(data.time[-1]), float(data.paced_time[-1]))))
    if panels.is_published_case(data):
        rows.plot(published.IN_RHYTHM, [1] * 6, label="published", **PUBLISHED)
        rows.legend(loc="lower left")
    letter(steady, paced, rows)
    return figure
