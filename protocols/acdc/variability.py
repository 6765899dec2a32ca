"""Noise in the Go units makes an interval vary, and a longer one vary more."""

import math
from functools import partial
from typing import Annotated

import numpy as np
import xarray as xr
from brian2 import ms
from pydantic import Field

from triloop.circuits import Circuit, Wire
from triloop.circuits.acdc.parameters import PAPER
from triloop.experiment import (
    MS,
    OURS,
    Claim,
    Cohort,
    Control,
    Final,
    Number,
    Several,
    TrialCount,
    mean_within,
    parameter,
)
from triloop.figures.acdc.variability import draw
from triloop.protocols.acdc.common import (
    ANY_RHYTHM,
    PlaybackParameters,
    acdc_protocol,
    playing,
    trained,
    with_task,
)
from triloop.protocols.acdc.summary import intervals, summary
from triloop.tasks.acdc import play, playback
from triloop.tasks.acdc.parameters import presets
from triloop.tasks.acdc.sequence import stopwatch

NO_NOISE = "no-noise"
Noises = Several[Annotated[Number, Field(ge=0)]]


class VariabilityParameters(PlaybackParameters):
    noises: Noises = parameter(
        (0.01, 0.05), "levels of go_noise at which the sequence is played back", PAPER, min_length=1
    )
    repeats: TrialCount = parameter(
        200, "number of playbacks at each level of noise", OURS, ge=2, le=100_000
    )


def with_stopwatch(circuit: Circuit[VariabilityParameters]) -> Circuit:
    """The spread is under one step, so whole-step onsets would hide it."""
    watch = stopwatch(circuit.resolved.actions, circuit.resolved.threshold)
    return circuit.with_parts(watch, Wire("action.from_go_action", "stopwatch.level"))


def experiment(naive: Cohort[VariabilityParameters]) -> xr.Dataset:
    p, noises = naive.parameters, list(dict.fromkeys(naive.parameters.noises))
    networks, training = trained(naive.adapted(with_task).adapted(with_stopwatch))
    noisy = [playback(p, set={"go.noise": noise}) * p.repeats for noise in noises]
    played = play(networks, noisy, {"crossing": Final("stopwatch.crossing", dim="action")})
    played = played.coarsen(playback=p.repeats).construct(playback=("noise", "repeat"))
    data = summary(networks, training).merge(played.drop_vars("whole").assign_coords(noise=noises))
    data["whole_share"] = played.whole.mean("repeat")
    interval = intervals(data.crossing)
    count = interval.count("repeat")
    count = count.where(count > 1)
    data["interval_mean"] = (interval.sum("repeat") / count).assign_attrs(MS)
    squares = ((interval - data.interval_mean) ** 2).sum("repeat")
    data["interval_sd"] = ((squares / (count - 1)) ** 0.5).assign_attrs(MS)
    data["interval_cv"] = data.interval_sd / data.interval_mean
    data["theory_sd"] = (data.noise * _sd_of_a_ramp(p, data.interval_mean)).assign_attrs(MS)
    return data


def _sd_of_a_ramp(p: VariabilityParameters, interval_ms: xr.DataArray) -> xr.DataArray:
    """For unit noise: the SD of a Go unit as it reaches threshold, divided by its slope there."""
    drive = p.gain * (p.cluster_size * p.weight_scale * p.go_w_max - p.go_inhibition)
    if p.go_leak:
        tau = float(p.tau_go / ms) / p.go_leak
        interval_ms = tau / 2 * (math.e ** (2 * interval_ms / tau) - 1)
    return interval_ms**0.5 / (drive or np.nan)


def claims(data: xr.Dataset) -> list[Claim]:
    data = playing(data)
    claim = partial(Claim.of, control=NO_NOISE)
    wanted = intervals(data.target)
    sd = data.interval_sd.isel(noise=-1)
    shortest, longest = (
        sd.isel(action=int(pick(wanted.values))) for pick in (np.argmin, np.argmax)
    )
    # A later action's ramp starts on a whole step, which adds a spread that theory leaves out.
    first = wanted == data.target
    to_theory = (data.interval_sd / data.theory_sd).isel(action=first.values)
    return [
        claim(
            "sd-rises",
            "the longest interval's SD is at least 1.5 times the shortest one's",
            mean_within(longest / shortest.where(shortest > 1e-6), low=1.5),
            source=PAPER,
            tolerates=(ANY_RHYTHM | {"repeats"}) if wanted.max() >= 3 * wanted.min() else (),
        ),
        claim(
            "sd-as-predicted",
            "the SD of an interval from the cue is 0.85 to 1.15 of that of a noisy ramp",
            mean_within(to_theory.mean(("noise", "action"), skipna=False), 0.85, 1.15),
            source="closed form of a noisy integrator",
            tolerates=ANY_RHYTHM,
        ),
    ]


protocol = acdc_protocol(
    "acdc-variability",
    VariabilityParameters,
    experiment,
    presets({"targets": [[time] * ms for time in (200, 400, 600, 800)]}, paper={"trials": 800}),
    controls={NO_NOISE: Control("The playbacks have no noise.", {"noises": (0.0,)})},
    quick={"repeats": 20},
    claims=claims,
    figure=draw,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
