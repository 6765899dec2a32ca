"""A brief input to the first Go unit moves the whole sequence, and leaves its intervals alone."""

from functools import partial

import numpy as np
import xarray as xr
from brian2 import ms

from triloop.circuits.acdc.parameters import PAPER
from triloop.experiment import (
    MS,
    Claim,
    Cohort,
    Control,
    Number,
    Pulse,
    Times,
    parameter,
)
from triloop.figures.acdc import published
from triloop.figures.acdc.shift import draw
from triloop.protocols.acdc.common import (
    ANY_RHYTHM,
    PlaybackParameters,
    acdc_protocol,
    matches_reference,
    playing,
    shown_by,
    trained,
    with_task,
)
from triloop.protocols.acdc.summary import summary
from triloop.tasks.acdc import play, playback

SIGNS = [1, -1]
NO_INPUT = "no-input"


class ShiftParameters(PlaybackParameters):
    shift_input: Number = parameter(
        1.0, "size of the input to the first Go unit, given with either sign", PAPER, ge=0
    )
    shift_durations: Times = parameter(
        np.arange(0, 121, 20) * ms, "durations of the input to the first Go unit", PAPER
    )

    def check(self) -> None:
        super().check()
        self.require_one_sequence("acdc-shift")


def experiment(naive: Cohort[ShiftParameters]) -> xr.Dataset:
    p = naive.parameters
    durations = np.unique(np.round(p.shift_durations / ms, 6))
    onto_first_unit = p.shift_input * (np.arange(p.actions) == 0)
    long_enough = p.duration + durations.max() * ms
    shifted = [
        playback(p, Pulse("go", sign * onto_first_unit, duration=length * ms), duration=long_enough)
        for sign in SIGNS
        for length in durations
    ]
    networks, training = trained(naive.adapted(with_task).expecting(shifted))
    onsets = play(networks, shifted).onset.values.reshape(-1, len(SIGNS), durations.size, p.actions)
    data = summary(networks, training)
    data["onset"] = ("subject", "sign", "input_duration", "action"), onsets, MS
    return data.assign_coords(sign=SIGNS, input_duration=("input_duration", durations, MS))


def claims(data: xr.Dataset) -> list[Claim]:
    data = playing(data)
    claim = partial(shown_by, data, source=PAPER, control=NO_INPUT, tolerates=ANY_RHYTHM)
    shift, duration = data.onset - data.playback, data.input_duration
    delayed = abs(shift.sel(sign=-1) - duration) <= 5
    # An input that outlasts the ramp prolongs the first action instead.
    ends_in_time = duration < data.onset.sel(sign=1).isel(action=0)
    advanced = (-shift.sel(sign=1) >= 0.75 * duration) | ~ends_in_time
    throughout = ("input_duration", "action")
    found = [
        claim(
            "delay",
            "a negative input delays every action by its own duration, to within 5 ms",
            delayed.all(throughout),
        ),
        claim(
            "advance",
            "a positive input that ends before the first action advances every action by 0.75 "
            "or more of its duration",
            advanced.all(throughout) & (ends_in_time & (duration > 0)).any("input_duration"),
            # The briefest input would outlast a very short first interval.
            tolerates=ANY_RHYTHM if data.target[0] >= 60 else (),
        ),
    ]
    if data.preset == "paper":
        onsets = data.onset.reindex(input_duration=[100]).squeeze("input_duration")
        reference = [published.SHIFTED[sign] for sign in SIGNS]
        found.append(matches_reference(data, onsets, reference, "after 100 ms of input", NO_INPUT))
    return found


protocol = acdc_protocol(
    "acdc-shift",
    ShiftParameters,
    experiment,
    controls={NO_INPUT: Control("The input has size zero.", {"shift_input": 0})},
    claims=claims,
    figure=draw,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
