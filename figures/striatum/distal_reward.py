"""The chosen synapse among the others, the rewards that it earns, and the network's spikes."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from triloop.figures.style import BLUE, RED, TARGET, letter, page, styled


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(4.0)
    (chosen, weights), (rewards, raster) = figure.subplots(2, 2)
    minutes = data.trial * float(data.block_ms) / 60_000
    chosen.plot(minutes, data.chosen_weight.T, color=RED, lw=0.7, alpha=0.8)
    chosen.axhline(float(data.w_max), label="limit", **TARGET)
    reached = f"{int(data.succeeded.sum())} of {data.sizes['subject']} reach the limit"
    chosen.set(title=f"The chosen synapse: {reached}", xlabel="Time (min)", ylabel="Weight (mV)")

    counts, edges = np.histogram(data.other_weights, 40, (0, float(data.w_max)))
    weights.stairs(counts, edges, fill=True, color="0.4", label="all others")
    final = data.chosen_weight.isel(trial=-1)
    weights.plot(final, np.full(final.size, 2), "v", color=RED, ms=5, label="chosen", clip_on=False)
    weights.set(title="Final weights", xlabel="Weight (mV)", ylabel="Synapses", yscale="log")
    weights.set_ylim(bottom=0.7)
    weights.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)

    rewards.plot(minutes, data.rewards.cumsum("trial").T, color=BLUE, lw=0.7)
    rewards.set(title="Rewards earned", xlabel="Time (min)", ylabel="Rewards so far")
    raster.plot(data.spike_time, data.spike_cell, ".", color="k", ms=1.6, mew=0, rasterized=True)
    rate = float(data.rate.isel(subject=0, trial=-1))
    raster.set(title=f"Subject 0 at the end, {rate:.1f} Hz", xlabel="Time (ms)", ylabel="Cell")
    raster.set(xlim=(0, 1000), ylim=(0, float(data.cells)))
    letter(chosen, weights, rewards, raster)
    return figure
