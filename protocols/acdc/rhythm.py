"""Pulses of gain release the learned actions one by one, in a rhythm that was never trained."""

from typing import Any

import numpy as np
import xarray as xr
from brian2 import ms

from triloop.circuits.acdc.parameters import PAPER
from triloop.experiment import (
    MS,
    Auto,
    Claim,
    Cohort,
    InputError,
    Onsets,
    Trace,
    parameter,
)
from triloop.figures.acdc import published
from triloop.figures.acdc.rhythm import draw
from triloop.protocols.acdc.common import (
    NO_PULSES,
    NO_PULSES_CONTROL,
    PlaybackParameters,
    acdc_protocol,
    follows_pulses,
    in_rhythm,
    matches_reference,
    playing,
    trained,
    with_pacemaker,
    with_task,
)
from triloop.protocols.acdc.summary import repeated, summary
from triloop.tasks.acdc import play

PUBLISHED_PULSES = [275, 300, 450, 550, 600, 850]


class RhythmParameters(PlaybackParameters):
    pulses: Auto[Onsets] = parameter(
        None, "time of the pulse for each action; auto repeats the published rhythm", PAPER
    )

    def derived(self) -> dict[str, Any]:
        return super().derived() | {"pulses": repeated(PUBLISHED_PULSES, self.onsets.size) * ms}

    def unused(self, continued: bool) -> dict[str, str]:
        found = super().unused(continued)
        return {name: why for name, why in found.items() if not name.startswith("pulse_")}

    def check(self) -> None:
        super().check()
        self.require_one_sequence("acdc-rhythm")
        if self.pulses.size != self.actions:
            raise InputError(f"There are {self.actions} actions, but {self.pulses.size} pulses.")


def experiment(naive: Cohort[RhythmParameters]) -> xr.Dataset:
    pulses = naive.parameters.pulses
    networks, training = trained(naive.adapted(with_task).adapted(with_pacemaker))
    played = play(networks, in_rhythm(networks, pulses), {"paced_go": Trace("go.g", dim="action")})
    played = played.squeeze("playback").drop_vars("whole").rename(time="paced_time")
    data = summary(networks, training).merge(played)
    return data.assign(pulse=("action", np.round(pulses / ms, 6), MS))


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
    experiment,
    controls=NO_PULSES_CONTROL,
    claims=claims,
    figure=draw,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
