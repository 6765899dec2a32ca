"""Habits outlast the worth of their outcome, unless the dorsolateral striatum is lost.

Rats press a lever for food on an interval schedule. Away from the lever, the food is then made
sickening for some, and pressing is tested with no food (Yin, Knowlton & Balleine 2004).
"""

from functools import cache, partial
from itertools import product

import numpy as np
import xarray as xr
from brian2 import second

from triloop.core.claims import Claim, mean_within
from triloop.core.errors import InputError
from triloop.core.parameters import OURS, parameter
from triloop.core.protocol import NO_LEARNING, NO_LEARNING_CONTROL, Control, Protocol
from triloop.core.state import Array, State
from triloop.core.units import Duration, Number
from triloop.figures.devaluation import draw
from triloop.protocols.action.lab import (
    ACTION,
    STATE,
    DecisionParameters,
    Lab,
    circuit_of,
)
from triloop.protocols.outcomes import Outcomes
from triloop.protocols.setup import Findings, Setup
from triloop.tasks import arena
from triloop.tasks.decisions import DecisionTask
from triloop.tasks.levers import EAT, FOOD, PRESS, interval_schedule

YIN = "Yin, Knowlton & Balleine (2004)"
MINUTE = 60 * second
LESIONS: dict[str, dict[str, float]] = {"sham": {}, "dorsolateral": {"dorsolateral.intact": 0}}
OUTCOMES, TRAINING = ["valued", "devalued"], ["brief", "extended"]
MOST_DECISIONS = 10**6
SHARE = "arbiter.share"


class DevaluationParameters(DecisionParameters):
    trials: int = parameter(40, "sessions of extended training", OURS, ge=1)
    brief_trials: int = parameter(1, "sessions of brief training", OURS, ge=1)
    session: Duration = parameter(30 * MINUTE, "length of one", OURS)
    interval: Duration = parameter(30 * second, "mean time until the lever is armed", OURS)
    effort: Number = parameter(0.02, "cost of a press, where food is worth 1", OURS, ge=0)
    sickness: Number = parameter(1.0, "cost of eating devalued food", OURS, ge=0)
    meals: int = parameter(400, "portions offered away from the lever", OURS, ge=1)
    test: Duration = parameter(5 * MINUTE, "length of the test in extinction", OURS)

    def decision_task(self) -> DecisionTask:
        return self.schedule()

    def steps(self, time: Duration) -> int:
        steps = float(time / (self.dt if self.td_step is None else self.td_step))
        if steps > MOST_DECISIONS:
            raise InputError(
                f"A session, an interval or a test has up to {MOST_DECISIONS:,} steps."
            )
        return max(1, round(steps))

    def schedule(self, armed: bool = True, food: float = 1.0) -> DecisionTask:
        arming = armed / self.steps(self.interval)
        return _schedule(arming, self.effort, self.steps(self.session), food)

    def check(self) -> None:
        super().check()
        if not self.planner:
            raise InputError("devaluation needs a planner. To silence it, lesion dorsomedial.")


_schedule = cache(interval_schedule)


def experiment(setup: Setup) -> Findings:
    p = setup.parameters
    sessions = max(p.trials, p.brief_trials)
    lab, start = Lab.start(setup, recorded=3 * (sessions * p.steps(p.session) + 2 * p.meals))
    naive = setup.other_groups(lab.simulator, start)
    watched = (ACTION, STATE, SHARE)
    per_minute = float(MINUTE / p.td_step)

    def pressing(outcomes: Outcomes) -> Array:
        action, state = (outcomes.per_step(name)[..., 0] for name in (ACTION, STATE))
        pressed = (action == PRESS) & (state != FOOD)
        return np.asarray(per_minute * pressed[..., :-1].mean(axis=-1))

    def devalue_and_test(states: list[State], food: float) -> tuple[Array, Array]:
        cage = arena.settings(p.schedule(food=food))
        cage[arena.OPENING] = arena.opening_in(lab.task, FOOD)
        fed = lab.run(states, lab.episodes(p.meals, steps=1, set=cage, each_step=[ACTION]))
        eaten = (fed.per_step(ACTION)[:, -(p.meals // 4 or 1) :, 0, 0] == EAT).mean(axis=1)
        empty = arena.settings(p.schedule(armed=False))
        test = lab.episodes(1, steps=p.steps(p.test), set=empty, each_step=watched)
        return pressing(lab.run(fed.states, test))[:, 0], eaten

    tests, courses, shares, kept = [], [], [], start
    for lesion, training in product(LESIONS, TRAINING):
        count = p.trials if training == "extended" else p.brief_trials
        is_saved = (lesion, training) == ("sham", "extended")
        states = start if is_saved else [state.with_values(LESIONS[lesion]) for state in naive]
        trained = lab.run(states, lab.episodes(count, each_step=watched, label="training"))
        tests.append([devalue_and_test(trained.states, food) for food in (1, -p.sickness)])
        if training == "extended":
            courses.append(pressing(trained))
            at_lever = trained.per_step(STATE)[..., 0] != FOOD
            shares.append(trained.per_step(SHARE)[..., 0].mean(axis=-1, where=at_lever))
            kept = trained.states if is_saved else kept

    table: Array = np.array(tests).reshape((2, 2, 2, 2, -1))
    groups, course = ("lesion", "training", "outcome", "subject"), ("lesion", "subject", "trial")
    data = xr.Dataset(
        {
            "test_presses": (groups, table[:, :, :, 0], {"units": "1/min"}),
            "eaten": (groups, table[:, :, :, 1]),
            "presses": (course, courses, {"units": "1/min"}),
            "planner_share": (course, shares),
        },
        coords={
            "lesion": list(LESIONS),
            "training": TRAINING,
            "outcome": OUTCOMES,
            "trial": 1 + np.arange(p.trials),
        },
    )
    return Findings(data, kept, setup.continuation("the shams' extended training"))


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(Claim.of, source=YIN, control=NO_LEARNING)
    valued, devalued = data.test_presses.transpose("outcome", ...)
    kept = devalued / valued.where(valued > 0)
    habit = kept.sel(lesion="sham", training="extended")
    eaten = data.eaten.sel(training="extended")
    return [
        claim(
            "habit",
            "after extended training, devalued shams press at least 80% as much as valued ones",
            mean_within(habit, low=0.8),
            control="no-habit",
        ),
        claim(
            "lesion-preserves",
            "with a dorsolateral lesion, devalued rats press under 30% as much",
            mean_within(kept.sel(lesion="dorsolateral", training="extended"), high=0.3),
            control="no-planner",
        ),
        claim(
            "training",
            "the shams' ratio is at least 0.4 lower after brief training than after extended",
            mean_within(habit - kept.sel(lesion="sham", training="brief"), low=0.4),
            source="Adams (1982)",
            control="no-habit",
        ),
        claim(
            "consumption",
            "shams and lesioned rats both eat at least 0.7 less of the devalued portions",
            mean_within(-eaten.diff("outcome").max(("lesion", "outcome")), low=0.7),
        ),
    ]


protocol = Protocol(
    "devaluation",
    DevaluationParameters,
    {
        "rate": {
            "dt": 2 * second,
            "arbiter": "reliability",
            "planner": True,
            "plan_gain": 100,
            "transition_rate": 0.005,
        }
    },
    circuit=circuit_of,
    experiment=experiment,
    claims=claims,
    figure=draw,
    controls={
        **NO_LEARNING_CONTROL,
        "no-habit": Control("The shams are lesioned too.", lesions=("dorsolateral",)),
        "no-planner": Control("All have a dorsomedial lesion.", lesions=("dorsomedial",)),
    },
    quick={"rate": {"trials": 8}},
    subjects=16,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
