"""An action lasts until its NoGo unit ends it, so a weaker input to NoGo holds it for longer."""

from functools import partial

import numpy as np
import xarray as xr
from brian2 import ms

from triloop.circuits.acdc_parameters import PAPER
from triloop.core.claims import Claim
from triloop.core.errors import InputError
from triloop.core.parameters import parameter
from triloop.core.protocol import Control
from triloop.core.units import Number
from triloop.figures import acdc_published as published
from triloop.figures.acdc_sustain import draw
from triloop.protocols.acdc.common import (
    ANY_RHYTHM,
    SAME_RHYTHM,
    PlaybackParameters,
    acdc_protocol,
    playing,
    shown_by,
)
from triloop.protocols.acdc.record import findings, trained
from triloop.protocols.setup import MS, Findings, Setup
from triloop.tasks.sequence import FIRING_LEVEL

INTACT_NOGO = "intact-nogo"


class SustainParameters(PlaybackParameters):
    transient_action: int = parameter(
        2, "NoGo's input is scaled from this action's target to the next", PAPER, ge=1
    )
    transient_factor: Number = parameter(0.09, "by this factor", PAPER, ge=0)
    weak_action: int = parameter(3, "this action's weight onto NoGo is scaled", PAPER, ge=1)
    weak_factor: Number = parameter(0.059, "by this factor", PAPER, ge=0)

    def check(self) -> None:
        super().check()
        self.require_one_sequence("acdc-sustain")
        for name in ("transient_action", "weak_action"):
            if getattr(self, name) > self.onsets.size:
                raise InputError(
                    f"{name}={getattr(self, name)}, but there are {self.onsets.size} actions."
                )


def experiment(setup: Setup) -> Findings:
    p: SustainParameters = setup.parameters
    start, stop = [*p.onsets, p.duration][p.transient_action - 1 : p.transient_action + 1]
    lab = trained(setup, lambda c: c.stimulate("nogo.modulation", 0.0, start, stop, "hold"))
    weights = np.full((3, lab.actions), p.j_na)
    weights[2, p.weak_action - 1] *= p.weak_factor
    conditions = {"nogo.hold_amplitude": [0, p.transient_factor - 1, 0], "action_nogo.w": weights}
    played = lab.play(conditions, traces=["action.a"], most_samples=np.inf)
    activity = played.traces["action.a"]
    steps = (activity > FIRING_LEVEL).sum(axis=2)
    by_action = ("subject", "condition", "action")
    own = xr.Dataset(
        {
            "onset": (by_action, played.onsets, MS),
            "action_duration": (by_action, np.where(steps, steps * float(p.dt / ms), np.nan), MS),
            "held_activity": (("subject", "condition", "held_time", "action"), activity),
        },
        coords={
            "condition": ["intact", "transient", "weak"],
            "held_action": ("condition", [0, p.transient_action, p.weak_action]),
            "held_time": ("held_time", played.times, MS),
        },
    )
    return findings(lab, own)


def claims(data: xr.Dataset) -> list[Claim]:
    data = playing(data)
    claim = partial(shown_by, data, source=PAPER, control=INTACT_NOGO)
    found = []
    for condition, cause in ("transient", "cutting NoGo's input"), ("weak", "a weak NoGo weight"):
        durations = data.action_duration.sel(action=int(data.held_action.sel(condition=condition)))
        held = durations.sel(condition=condition)
        if data.preset == "paper":
            reference = published.SUSTAINED[condition]
            effect = f"{cause} holds the action for {reference} ms, to within 10%"
            successes, tolerates = abs(held / reference - 1) <= 0.1, SAME_RHYTHM
        else:
            effect = f"{cause} holds the action at least twice as long"
            successes, tolerates = held >= 2 * durations.sel(condition="intact"), ANY_RHYTHM
        found.append(claim(f"{condition}-hold", effect, successes, tolerates=tolerates))
    return found


protocol = acdc_protocol(
    "acdc-sustain",
    SustainParameters,
    controls={
        INTACT_NOGO: Control("NoGo keeps its input.", {"transient_factor": 1, "weak_factor": 1})
    },
    experiment=experiment,
    claims=claims,
    figure=draw,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
