"""Habits outlast the worth of their outcome, unless the dorsolateral striatum is lost.

Rats press a lever for food on an interval schedule. Away from the lever, the food is then made
sickening for some, and pressing is tested with no food (Yin, Knowlton & Balleine 2004).
"""

from functools import cache, partial

import xarray as xr
from brian2 import second

from triloop.experiment import (
    NO_LEARNING,
    NO_LEARNING_CONTROL,
    OURS,
    Claim,
    Cohort,
    Control,
    Duration,
    InputError,
    Number,
    Protocol,
    Recording,
    Trace,
    TrialCount,
    mean_within,
    parameter,
    side_by_side,
)
from triloop.figures.action.devaluation import draw
from triloop.protocols.action.common import DecisionParameters, circuit_of, in_its_world, world_of
from triloop.tasks.action import arena
from triloop.tasks.action.decisions import DecisionTask
from triloop.tasks.action.levers import EAT, FOOD, PRESS, interval_schedule
from triloop.tasks.action.world import ACTION, STATE

YIN = "Yin, Knowlton & Balleine (2004)"
MINUTE = 60 * second
LESIONS: dict[str, dict[str, float]] = {"sham": {}, "dorsolateral": {"dorsolateral.intact": 0}}
OUTCOMES = ["valued", "devalued"]
MOST_DECISIONS = 10**6
LEVER = {"action": Trace(ACTION), "state": Trace(STATE)}


class DevaluationParameters(DecisionParameters):
    trials: TrialCount = parameter(40, "number of sessions of extended training", OURS, ge=1)
    brief_trials: TrialCount = parameter(1, "number of sessions of brief training", OURS, ge=1)
    session: Duration = parameter(30 * MINUTE, "length of a training session", OURS)
    interval: Duration = parameter(30 * second, "mean time until the lever is armed", OURS)
    effort: Number = parameter(0.02, "cost of a press, where food is worth 1", OURS, ge=0)
    sickness: Number = parameter(1.0, "cost of eating devalued food", OURS, ge=0)
    meals: TrialCount = parameter(
        400, "number of portions of food offered away from the lever", OURS, ge=1
    )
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


def experiment(naive: Cohort[DevaluationParameters]) -> xr.Dataset:
    p, world = naive.parameters, world_of(naive.parameters)
    per_minute, session = float(MINUTE / p.td_step), world.episode("training")
    in_the_cage = {arena.OPENING: arena.opening_in(world.task, FOOD)}
    meals = {
        outcome: world.episode("meal", p.schedule(food=food), steps=1, set=in_the_cage) * p.meals
        for outcome, food in zip(OUTCOMES, (1, -p.sickness), strict=True)
    }
    test = world.episode("test", p.schedule(armed=False), steps=p.steps(p.test))

    def pressing(recording: Recording) -> xr.DataArray:
        pressed = (recording["action"] == PRESS) & (recording["state"] != FOOD)
        presses = per_minute * pressed.isel(time=slice(-1)).mean("time")
        return presses.drop_vars("kind").assign_attrs(units="1/min")

    rats = naive.adapted(in_its_world).split(lesion=LESIONS)
    record = LEVER | {"share": Trace("arbiter.share")}
    extended = rats.run(session * p.trials, record, every=p.td_step)
    extended.cohort.sel(lesion="sham").keep("the shams' extended training")
    brief = rats.as_controls().run(session * p.brief_trials)
    trained = side_by_side(training={"brief": brief.cohort, "extended": extended.cohort})
    fed = trained.split(outcome=OUTCOMES).run(meals, {"action": Trace(ACTION)}, every=p.td_step)
    tested = fed.cohort.run(test, LEVER, every=p.td_step)

    eaten = fed["action"].isel(trial=slice(-(p.meals // 4 or 1), None), time=0, drop=True) == EAT
    at_lever = extended.values("state") != FOOD
    presses = pressing(extended)
    data = xr.Dataset(
        {
            "test_presses": pressing(tested).squeeze("trial", drop=True),
            "eaten": eaten.mean("trial"),
            "presses": presses,
            "planner_share": (presses.dims, extended.values("share").mean(axis=-1, where=at_lever)),
        }
    )
    return data.transpose("subject", "lesion", ...)


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(Claim.of, source=YIN, control=NO_LEARNING, tolerates=())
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
    presets={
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
