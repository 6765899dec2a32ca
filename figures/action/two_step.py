"""Stay probabilities beside the computed and the human ones, and both regressions."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from triloop.figures.style import BLUE, GREEN, ORANGE, PUBLISHED, PURPLE, bars, letter, page, styled

_CELLS = {"outcome": ["rewarded", "unrewarded"], "transition": ["common", "rare"]}


def _by_cell(values: xr.DataArray) -> xr.DataArray:
    table = values.values.reshape(-1, 2, 2)
    return xr.DataArray(table, dims=("subject", *_CELLS), coords=_CELLS)


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(4.4)
    panels = figure.subplot_mosaic("ABCD;EFFG")
    *stays, terms, dopamine = panels.values()
    shown = {str(name): data.stay.sel(learner=name) for name in data.learner.values}
    shown["people (Kool et al. 2016)"] = data.human_stay
    for axes, (name, stay) in zip(stays, shown.items(), strict=True):
        places = bars(axes, _by_cell(stay), "outcome", "transition", (BLUE, ORANGE))
        if name in data.learner and np.isfinite(computed := data.computed_stay.loc[name]).all():
            axes.plot(places.ravel(), computed, label="equations", **PUBLISHED)
        axes.set(title=name.partition(" (")[0].capitalize(), ylim=(0.4, 1.05))
    stays[-1].set_xlabel("Kool et al. (2016)")
    for axes in (stays[0], stays[-1]):
        axes.set_ylabel("Chance of the same first choice")
    stays[0].legend(loc="upper right")

    effects = data.coefficient.isel(term=[0, 2])
    bars(terms, effects, "learner", "term", (GREEN, PURPLE))
    terms.set(title="Regression of staying", ylabel="Coefficient (log odds)")
    terms.legend()
    bars(dopamine, data.dopamine_weight, "part", colours=(GREEN, PURPLE))
    dopamine.set(title="Hybrid's dopamine", ylabel="Weight of each error")
    dopamine.set_xticks([0, 1], ["model-\nfree", "model-\nbased"])
    letter(*panels.values())
    return figure
