"""The gain on the Go units sets the tempo, and the intervals keep their proportions."""

from functools import partial
from typing import Annotated

import numpy as np
import xarray as xr
from pydantic import Field

from triloop.circuits.acdc.parameters import PAPER
from triloop.experiment import (
    NO_LEARNING,
    OURS,
    PERCENT,
    Claim,
    Cohort,
    Number,
    Several,
    parameter,
)
from triloop.figures.acdc import published
from triloop.figures.acdc.rescale import draw
from triloop.protocols.acdc.common import (
    ANY_RHYTHM,
    SAME_RHYTHM,
    PlaybackParameters,
    acdc_protocol,
    at_gains,
    matches_reference,
    playing,
    shown_by,
    trained,
    with_task,
)
from triloop.protocols.acdc.summary import intervals, summary
from triloop.tasks.acdc import play
from triloop.tasks.acdc.parameters import presets

Gains = Several[Annotated[Number, Field(ge=0.01)]]


class RescaleParameters(PlaybackParameters):
    gains: Gains = parameter(
        (0.9, 1.0, 1.1, 1.2), "ρ, the gain on Go's input, in each playback", PAPER, min_length=1
    )


def experiment(naive: Cohort[RescaleParameters]) -> xr.Dataset:
    gains = list(dict.fromkeys(naive.parameters.gains))
    networks, training = trained(naive.adapted(with_task))
    played = play(networks, at_gains(networks, gains)).rename(
        playback="gain", whole="whole_at_gain"
    )
    data = summary(networks, training).merge(played.assign_coords(gain=gains))
    drift = abs(_shares(data.onset) / _shares(data.playback) - 1).max("action", skipna=False)
    return data.assign(drift=(100 * drift).where(data.whole_at_gain).assign_attrs(PERCENT))


def _shares(onsets: xr.DataArray) -> xr.DataArray:
    """Each interval as a share of all of them together."""
    return intervals(onsets) / intervals(onsets).sum("action", skipna=False)


def claims(data: xr.Dataset) -> list[Claim]:
    data = playing(data)
    paper = data.preset == "paper"
    claim = partial(
        shown_by,
        data,
        source=PAPER if paper else OURS,
        control=NO_LEARNING,
        tolerates=SAME_RHYTHM if paper else ANY_RHYTHM,
    )
    speed = data.playback.isel(action=-1) / data.onset.isel(action=-1)
    found = [
        claim(
            "whole",
            "the sequence is whole and in order at every gain",
            data.whole_at_gain.all("gain"),
        ),
        claim(
            "tempo",
            "the tempo is the gain times the learned tempo, to within 15%",
            (abs(speed / data.gain - 1) <= 0.15).all("gain"),
        ),
    ]
    if paper:
        between = np.diff(data.onset.values, axis=-1)
        with np.errstate(all="ignore"):
            ratio_sum = (between[..., 1:] / between[..., :-1]).sum(-1).mean(-1)
        centre, spread = published.RATIO_SUM
        onsets = data.onset.reindex(gain=list(published.RESCALED))
        reference = list(published.RESCALED.values())
        found += [
            claim(
                "proportions",
                f"the ratios of successive intervals sum to {centre} ± {spread}",
                abs(ratio_sum - centre) <= spread,
            ),
            matches_reference(data, onsets, reference, "at gains 0.9 and 1.2", NO_LEARNING),
        ]
    return found


protocol = acdc_protocol(
    "acdc-rescale",
    RescaleParameters,
    experiment,
    presets(robust={"gains": (0.5, 0.75, 1.0, 1.5, 2.0, 3.0)}),
    claims=claims,
    figure=draw,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
