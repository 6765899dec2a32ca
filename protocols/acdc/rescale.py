"""The gain on the Go units sets the tempo, and the intervals keep their proportions."""

from functools import partial
from typing import Annotated

import numpy as np
import xarray as xr
from pydantic import Field

from triloop.circuits.acdc_parameters import PAPER
from triloop.core.claims import Claim
from triloop.core.parameters import OURS, parameter
from triloop.core.protocol import NO_LEARNING
from triloop.core.units import Number, Several
from triloop.figures import acdc_published as published
from triloop.figures.acdc_rescale import draw
from triloop.protocols.acdc.common import (
    ANY_RHYTHM,
    SAME_RHYTHM,
    PlaybackParameters,
    acdc_protocol,
    matches_reference,
    playing,
    shown_by,
)
from triloop.protocols.acdc.parameters import presets
from triloop.protocols.acdc.record import findings, intervals, trained
from triloop.protocols.setup import MS, Findings, Setup

Gains = Several[Annotated[Number, Field(ge=0.01)]]


class RescaleParameters(PlaybackParameters):
    gains: Gains = parameter((0.9, 1.0, 1.1, 1.2), "ρ in each playback", PAPER, min_length=1)


def experiment(setup: Setup) -> Findings:
    lab = trained(setup)
    gains = list(dict.fromkeys(setup.parameters.gains))
    played = lab.play_at(gains)
    own = xr.Dataset(
        {
            "onset": (("subject", "gain", "action"), played.onsets, MS),
            "whole_at_gain": (("subject", "gain"), played.whole),
        },
        coords={"gain": gains},
    )
    found = findings(lab, own)
    data = found.data
    data["drift"] = abs(_shares(data.onset) / _shares(data.playback) - 1).max(
        "action", skipna=False
    )
    data["drift"] = (100 * data.drift).where(data.whole_at_gain).assign_attrs(units="%")
    return found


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
    presets(robust={"gains": (0.5, 0.75, 1.0, 1.5, 2.0, 3.0)}),
    experiment=experiment,
    claims=claims,
    figure=draw,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
