"""Pulses of gain release the learned actions one by one, in a rhythm that was never trained."""

from typing import Any

import numpy as np
import xarray as xr
from brian2 import ms

from triloop.circuits.acdc_parameters import PAPER
from triloop.core.claims import Claim
from triloop.core.errors import InputError
from triloop.core.parameters import parameter
from triloop.core.units import Onsets
from triloop.figures import acdc_published as published
from triloop.figures.acdc_rhythm import draw
from triloop.protocols.acdc.common import (
    NO_PULSES,
    NO_PULSES_CONTROL,
    PlaybackParameters,
    acdc_protocol,
    follows_pulses,
    matches_reference,
    playing,
)
from triloop.protocols.acdc.record import findings, repeated, trained
from triloop.protocols.setup import MS, Findings, Setup

PUBLISHED_PULSES = [275, 300, 450, 550, 600, 850]


class RhythmParameters(PlaybackParameters):
    pulses: Onsets | None = parameter(
        None, "one for each action; auto repeats the published rhythm", PAPER
    )

    def derived(self) -> dict[str, Any]:
        return super().derived() | {"pulses": repeated(PUBLISHED_PULSES, self.onsets.size) * ms}

    def unused(self, continued: bool) -> dict[str, str]:
        found = super().unused(continued)
        return {name: why for name, why in found.items() if not name.startswith("pulse_")}

    def check(self) -> None:
        super().check()
        self.require_one_sequence("acdc-rhythm")
        assert self.pulses is not None
        if self.pulses.size != self.actions:
            raise InputError(f"There are {self.actions} actions, but {self.pulses.size} pulses.")


def experiment(setup: Setup) -> Findings:
    lab = trained(setup, paced=True)
    pulses = setup.parameters.pulses
    played = lab.play_in_rhythm(pulses, traces=["go.g"])
    own = xr.Dataset(
        {
            "pulse": ("action", np.round(pulses / ms, 6), MS),
            "onset": (("subject", "action"), played.onsets[:, 0], MS),
            "paced_go": (("subject", "paced_time", "action"), played.traces["go.g"][:, 0]),
        },
        coords={"paced_time": ("paced_time", played.times, MS)},
    )
    return findings(lab, own)


def claims(data: xr.Dataset) -> list[Claim]:
    data = playing(data)
    found = [follows_pulses("new-rhythm", data, data.onset, data.pulse)]
    if data.preset == "paper":
        found.append(
            matches_reference(data, data.onset, published.IN_RHYTHM, "in the rhythm", NO_PULSES)
        )
    return found


protocol = acdc_protocol(
    "acdc-rhythm",
    RhythmParameters,
    controls=NO_PULSES_CONTROL,
    experiment=experiment,
    claims=claims,
    figure=draw,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
