"""An action lasts until its NoGo unit ends it, so a weaker input to NoGo holds it for longer."""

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
    InputError,
    Number,
    Pulse,
    Trace,
    parameter,
)
from triloop.figures.acdc import published
from triloop.figures.acdc.sustain import draw
from triloop.protocols.acdc.common import (
    ANY_RHYTHM,
    SAME_RHYTHM,
    PlaybackParameters,
    acdc_protocol,
    playing,
    shown_by,
    trained,
    with_task,
)
from triloop.protocols.acdc.summary import summary
from triloop.tasks.acdc import play, playback
from triloop.tasks.acdc.sequence import FIRING_LEVEL

INTACT_NOGO = "intact-nogo"


class SustainParameters(PlaybackParameters):
    transient_action: int = parameter(
        2,
        "action from whose target to the next NoGo's input is scaled, counted from 1",
        PAPER,
        ge=1,
    )
    transient_factor: Number = parameter(
        0.09, "factor on NoGo's input during transient_action", PAPER, ge=0
    )
    weak_action: int = parameter(
        3, "action whose weight onto NoGo is scaled, counted from 1", PAPER, ge=1
    )
    weak_factor: Number = parameter(
        0.059, "factor on the weight from weak_action onto NoGo", PAPER, ge=0
    )

    def check(self) -> None:
        super().check()
        self.require_one_sequence("acdc-sustain")
        for name in ("transient_action", "weak_action"):
            if getattr(self, name) > self.onsets.size:
                raise InputError(
                    f"{name}={getattr(self, name)}, but there are {self.onsets.size} actions."
                )


def experiment(naive: Cohort[SustainParameters]) -> xr.Dataset:
    p = naive.parameters
    start, stop = [*p.onsets, p.duration][p.transient_action - 1 : p.transient_action + 1]
    weights = np.full(p.actions, p.j_na)
    weights[p.weak_action - 1] *= p.weak_factor
    conditions = {
        "intact": playback(p),
        "transient": playback(
            p, Pulse("nogo.modulation", p.transient_factor - 1, start, stop - start)
        ),
        "weak": playback(p, set={"action_nogo.w": weights}),
    }
    trials, record = list(conditions.values()), {"held_activity": Trace("action.a", dim="action")}
    networks, training = trained(naive.adapted(with_task).expecting(trials))
    played = play(networks, trials, record, most_samples=np.inf).drop_vars("whole")
    played = played.rename(playback="condition", time="held_time").assign_coords(
        condition=list(conditions),
        held_action=("condition", [0, p.transient_action, p.weak_action]),
    )
    steps = (played.held_activity > FIRING_LEVEL).sum("held_time")
    played["action_duration"] = (steps * float(p.dt / ms)).where(steps > 0).assign_attrs(MS)
    return summary(networks, training).merge(played)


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
    experiment,
    controls={
        INTACT_NOGO: Control("NoGo keeps its input.", {"transient_factor": 1, "weak_factor": 1})
    },
    claims=claims,
    figure=draw,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
