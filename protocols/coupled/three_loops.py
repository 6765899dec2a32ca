"""One task for three loops, and a deficit for the lesion of each.

A cue calls for a sequence of movements. Each must come in its place and at its time, go in the
direction that pays, and stay on course against a load. Cortex holds the order. The striatum
learns the directions and the times from one reward. The cerebellum learns to cancel the load.
"""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from brian2 import ms, second

from triloop.circuits import Circuit, Pathway, Wire, pairs
from triloop.circuits.coupled import (
    FIBRES_OF_AN_ACTION,
    SPREAD,
    STRIATAL,
    ThreeLoopParameters,
    three_loops,
)
from triloop.experiment import (
    MS,
    NO_LEARNING,
    NO_LEARNING_CONTROL,
    OURS,
    Array,
    Claim,
    Cohort,
    Duration,
    Final,
    Number,
    Protocol,
    Trace,
    parameter,
    share_at_least,
)
from triloop.figures.coupled.three_loops import draw
from triloop.protocols.coupled.common import (
    HYPOTHESIS,
    PRESET,
    RewardedParameters,
    interval_error,
    paying,
)
from triloop.tasks.acdc import playback, train, with_teacher
from triloop.tasks.acdc.teaching import ONSET
from triloop.tasks.coupled.rewarded_sequence import arm

LESIONS: dict[str, dict[str, float]] = {
    "none": {},
    "cortex": {"cortex.intact": 0},
    "striatum": {f"{STRIATAL}release.intact": 0},
    "cerebellum": {"output.intact": 0},
}
MOVEMENTS = {
    "right": Final("referee.right", dim="action"),
    "strayed": Final("hand.strayed", unit=second),
}
TEST_TRIALS = 20


class MovementParameters(RewardedParameters, ThreeLoopParameters):
    stake: Number = parameter(
        0.3, "share of the reward that a wrong direction loses", OURS, ge=0, le=1
    )
    movement: Duration = parameter(350 * ms, "duration of one movement", OURS)
    load: Number = parameter(
        1.0, "peak of the load that pushes the hand, in the middle of a movement", OURS, gt=0
    )
    tau_hand: Duration = parameter(
        30 * ms, "time constant of the hand, and of the nerve and the muscle that correct it", OURS
    )
    correction_gain: Number = parameter(
        2.0, "force on the hand for a cerebellar output of 1", OURS, ge=0
    )
    error_gain: Number = parameter(
        1.0, "error at the olive for an offset of the hand of 1", OURS, ge=0
    )

    def unused(self, continued: bool) -> dict[str, str]:
        delta_rule = ("timing_rule", "onset_rate", "interval_rate", "time_by_peak")
        return super().unused(continued) | dict.fromkeys(delta_rule, "as reward teaches the timing")


def in_world(circuit: Circuit[MovementParameters]) -> Circuit:
    p = circuit.resolved
    fibre = np.arange(FIBRES_OF_AN_ACTION * p.actions)
    return paying(circuit, p.stake).with_parts(
        *arm(p.actions, p.movement, p.load, p.tau_hand, p.cerebellar_dt),
        Wire(f"{STRIATAL}motor.action", "referee.choice"),
        Wire("teacher.onset", "movement.onset"),
        Pathway("efference", "movement", "mossy.input", 1.0, pairs(fibre % p.actions, fibre)),
        Pathway("loading", "movement", "hand.pushed", 1.0, transmits="push"),
        Pathway("correcting", "output", "hand.correction", p.correction_gain),
        Pathway("sensing", "hand", "olive.error", p.error_gain),
    )


def experiment(naive: Cohort[MovementParameters]) -> xr.Dataset:
    p = naive.parameters
    groups = naive.adapted(with_teacher).adapted(in_world).split(lesion=LESIONS)
    trained, course = train(groups, MOVEMENTS)
    trained.sel(lesion="none").keep("the intact group")
    record: dict[str, Final | Trace] = {**ONSET, **MOVEMENTS, "offset": Trace("hand.offset")}
    tests = playback(p, set={SPREAD: 0}) * TEST_TRIALS
    test = trained.run(tests, record, every=p.cerebellar_dt, label="testing").data

    def measures(trials: xr.Dataset) -> dict[str, Array]:
        """Those of a movement are NaN in a trial that has none."""
        onsets = np.where(trials.onset > 0, trials.onset.round(6), np.nan)
        made = np.isfinite(onsets).sum(axis=-1)
        moved = np.where(made, made, np.nan)
        uncorrected = moved * p.load * float(p.movement) / 2
        return {
            "order": (np.diff(onsets, prepend=0) > 0).all(axis=-1) * 1.0,
            "choice": trials.right.values.sum(axis=-1) / moved,
            "timing_error": interval_error(onsets, p) * moved / moved,
            "course_error": 100 * trials.strayed.values / uncorrected,
        }

    group = ("subject", "lesion")
    return xr.Dataset(
        {
            **{name: ((*group, "trial"), values) for name, values in measures(course).items()},
            **{f"test_{name}": (group, it.mean(axis=-1)) for name, it in measures(test).items()},
            "offset": test.offset.mean("trial"),
            "target": ("action", np.round(p.onsets / ms, 6), MS),
        },
        coords={"trial": 1 + np.arange(p.trials)},
    )


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(Claim.of, source=HYPOTHESIS, control=NO_LEARNING, tolerates={"dt"})
    ordered, chooses = data.test_order >= 0.9, data.test_choice >= 0.9
    timed, on_course = data.test_timing_error <= 8, data.test_course_error <= 50
    skilled = (ordered & chooses & timed & on_course).sel(lesion="none")

    def deficit(lesion: str, pattern: xr.DataArray) -> Any:
        return share_at_least(skilled & pattern.sel(lesion=lesion), 0.75)

    return [
        claim(
            "learns-all",
            "three in four subjects keep the order in 90% of trials, choose 90% right, time to "
            "8%, and halve the load's effect",
            share_at_least(skilled, 0.75),
        ),
        claim(
            "cortex-holds-the-order",
            "as many also lose the sequence with cortex lesioned",
            deficit("cortex", data.test_order == 0),
        ),
        claim(
            "striatum-what-and-when",
            "and without dopamine choose under 70% right and mistime by over 20%, but keep the "
            "order and the course",
            deficit(
                "striatum",
                (data.test_choice < 0.7) & (data.test_timing_error > 20) & ordered & on_course,
            ),
        ),
        claim(
            "cerebellum-cancels-the-load",
            "and without the cerebellum's output feel over 90% of the load, but keep the order, "
            "the choices and the times",
            deficit("cerebellum", (data.test_course_error > 90) & ordered & chooses & timed),
        ),
    ]


protocol = Protocol(
    "three-loops",
    MovementParameters,
    presets={"robust": PRESET | {"targets": [400, 1000, 1450] * ms, "trials": 400}},
    circuit=lambda p: Circuit(p, three_loops),
    experiment=experiment,
    claims=claims,
    figure=draw,
    controls=NO_LEARNING_CONTROL,
    quick={"robust": {"trials": 60}},
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
