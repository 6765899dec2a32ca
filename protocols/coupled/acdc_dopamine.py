"""ACDC learns its timing from reward alone, beside the delta rule that is told each error."""

from functools import partial

import numpy as np
import xarray as xr
from brian2 import ms

from triloop.circuits import Circuit
from triloop.circuits.acdc.loop import anatomy
from triloop.circuits.coupled import SPREAD, STRIATAL, acdc_with_critic
from triloop.experiment import (
    MS,
    NO_LEARNING,
    NO_LEARNING_CONTROL,
    PERCENT,
    Claim,
    Cohort,
    Control,
    Protocol,
    lesion,
    mean_within,
)
from triloop.figures.coupled.acdc_dopamine import draw
from triloop.protocols.coupled.common import (
    HYPOTHESIS,
    PRESET,
    RewardedParameters,
    interval_error,
    paying,
)
from triloop.tasks.acdc import play, playback, train, with_teacher

TEACHERS = ["dopamine", "raw reward", "delta rule"]
NEAR_ENOUGH = 10
"""The timing error, in percent, that counts as learned. Exploration alone leaves about half."""


def experiment(naive: Cohort[RewardedParameters]) -> xr.Dataset:
    p = naive.parameters
    without_critic = naive.variant(TEACHERS[1]).adapted(lesion(f"{STRIATAL}pallidum"))
    alone = naive.variant(TEACHERS[2]).adapted(lambda it: it.as_group(TEACHERS[2], anatomy))
    groups = [it.adapted(with_teacher).adapted(paying) for it in (naive, without_critic)]
    trained, courses = zip(*map(train, [*groups, alone.adapted(with_teacher)]), strict=True)
    trained[0].keep("the group that dopamine teaches")
    steady = playback(p, set={SPREAD: 0})
    tests = zip(trained, (steady, steady, playback(p)), strict=True)
    played = np.array([play(networks, test).onset.values[:, 0] for networks, test in tests])
    history = np.array([course.onset.values for course in courses])
    return xr.Dataset(
        {
            "target": ("action", np.round(p.onsets / ms, 6), MS),
            "onset": (("teacher", "subject", "trial", "action"), history, MS),
            "playback": (("teacher", "subject", "action"), played, MS),
            "error": (("teacher", "subject", "trial"), interval_error(history, p), PERCENT),
            "playback_error": (("teacher", "subject"), interval_error(played, p), PERCENT),
        },
        coords={
            "teacher": TEACHERS,
            "trial": 1 + np.arange(p.trials),
            "action": 1 + np.arange(p.actions),
        },
    )


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(Claim.of, source=HYPOTHESIS, control=NO_LEARNING, tolerates={"dt", "targets"})
    dopamine, raw, _ = data.playback_error.transpose("teacher", ...)
    near = data.error < NEAR_ENOUGH
    needed = (1 + (near.cumsum("trial") == 0).sum("trial")).where(near.any("trial"))
    return [
        claim(
            "reward-suffices",
            "with no signed error, the intervals come within 5% of their targets on average",
            mean_within(dopamine, high=5),
            control="no-dopamine",
        ),
        claim(
            "delta-rule-is-faster",
            f"reward takes at least 10 times the delta rule's trials to come within {NEAR_ENOUGH}%",
            mean_within(needed.sel(teacher="dopamine") / needed.sel(teacher="delta rule"), low=10),
        ),
        claim(
            "needs-the-critic",
            "with raw reward for dopamine, the error is at least 10 percentage points larger",
            mean_within(raw - dopamine, low=10),
        ),
    ]


protocol = Protocol(
    "acdc-dopamine",
    RewardedParameters,
    presets={"robust": PRESET | {"trials": 1000}},
    circuit=lambda p: Circuit(p, acdc_with_critic),
    experiment=experiment,
    claims=claims,
    figure=draw,
    controls={
        **NO_LEARNING_CONTROL,
        "no-dopamine": Control("None is released.", lesions=(f"{STRIATAL}release",)),
    },
    quick={"robust": {"trials": 150}},
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
