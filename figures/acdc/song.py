"""Learning a song, and the versions in which the network plays it."""

import xarray as xr
from matplotlib.figure import Figure

from triloop.figures.acdc import panels
from triloop.figures.acdc.learn import learning_curves
from triloop.figures.style import TARGET, letter, page, styled


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(3.0)
    curves, rows = figure.subplots(1, 2, width_ratios=(1, 1.7))
    learning_curves(curves, data, data.training_onset)
    versions = list(data.version.values)
    panels.onset_rows(rows, data.played.isel(subject=0), versions)
    for version, wanted, label in (
        ("learned", data.target, "target or pulse"),
        ("bossa-nova", data.bossa_nova_pulse, None),
    ):
        row = versions.index(version)
        rows.vlines(wanted, row - 0.45, row + 0.45, label=label, **TARGET | {"ls": "-"})
    rows.legend(loc="upper right")
    rows.set_title("What subject 0 played")
    letter(curves, rows)
    return figure
