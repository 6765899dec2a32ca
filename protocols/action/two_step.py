"""A rare transition tells cached values from planning (Daw et al. 2011).

The first choice leads commonly to one of two second states, where a second choice may pay. A
habit repeats a first choice that was rewarded. A planner does so only after a common transition.
"""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import xarray as xr
from brian2 import second

from triloop.circuits import Anatomy, Circuit, Pathway, Population, Wire, one_to_one, pairs
from triloop.experiment import (
    HZ,
    NO_LEARNING,
    NO_LEARNING_CONTROL,
    OURS,
    Array,
    Auto,
    ByTrial,
    Claim,
    Cohort,
    Control,
    Final,
    InputError,
    Number,
    Protocol,
    Recording,
    Trace,
    TrialCount,
    each_its_own,
    mean_within,
    parameter,
)
from triloop.figures.action.two_step import draw
from triloop.protocols.action import stay_analysis
from triloop.protocols.action.common import DecisionParameters, circuit_of, in_its_world, world_of
from triloop.tasks.action import arena, levers
from triloop.tasks.action.decisions import DecisionTask
from triloop.tasks.action.world import ACTION, DOPAMINE, RETURN, STATE

DAW = "Daw et al. (2011)"
LEARNERS: dict[str, dict[str, Any]] = {
    "hybrid": {},
    "model-free": {"w": 0},
    "model-based": {"w": 1},
    "policy gradient": {"habit": "policy", "w": 0, "habit_gain": 3, "adaptation": 0},
}
COMPUTED = {
    "hybrid": [0.836, 0.784, 0.612, 0.667],
    "model-free": [0.899, 0.893, 0.686, 0.686],
    "model-based": [0.753, 0.595, 0.600, 0.745],
}
"""Stay probabilities of the learner's equations, with the medians that Daw et al. fitted."""
PEOPLE = [0.746, 0.701, 0.628, 0.684]
"""Mean stay probabilities of 197 people, from the data of Kool, Cushman & Gershman (2016)."""


class TwoStepParameters(DecisionParameters):
    trials: TrialCount = parameter(201, "number of trials, each of two choices", DAW, ge=2)
    practice: TrialCount = parameter(
        50, "number of earlier trials without reward, in which to learn the transitions", OURS, ge=0
    )
    common: Number = parameter(0.7, "chance of the common transition", DAW, gt=0, lt=1)
    drift: Number = parameter(
        0.025, "SD of the change in each reward's chance from one trial to the next", DAW, ge=0
    )
    w: Number = parameter(0.39, "the planner's share of control", DAW, ge=0, le=1)
    first_gain: Number = parameter(
        5.19, "β₁, the inverse temperature of the first choice", DAW, gt=0
    )
    second_gain: Number = parameter(
        3.69, "β₂, the inverse temperature of the second choice", DAW, ge=0
    )
    actor_rate: Number = parameter(
        0.54, "α₁, the learning rate of the first choice's values", DAW, ge=0
    )
    outcome_rate: Number = parameter(
        0.42, "α₂, the learning rate of the second choice's values", DAW, ge=0, le=1
    )
    trace_decay: Number = parameter(
        0.57,
        "λ, the decay of the eligibility trace from the first choice to the second",
        DAW,
        ge=0,
        le=1,
    )
    perseveration: Number = parameter(
        0.11, "bonus for repeating the last trial's first choice", DAW
    )
    habit_gain: Auto[Number] = parameter(
        None, "inverse temperature of the actor's output; auto is first_gain", OURS, ge=0
    )

    def decision_task(self) -> DecisionTask:
        return _task(self.common)

    def fitted(self) -> dict[str, Any]:
        return super().fitted() | {"habit_gain": self.first_gain, "plan_gain": self.first_gain}

    def unused(self, continued: bool) -> dict[str, str]:
        """Dopamine is reported in Hz, and the policy-gradient actor has a critic that learns."""
        used = ("dopamine_baseline", "learning_rate")
        return {name: why for name, why in super().unused(continued).items() if name not in used}

    def check(self) -> None:
        super().check()
        if self.cells != "rate" or self.td_step != self.dt or not self.planner:
            raise InputError("two-step needs rate cells and a planner, and td_step must be dt.")


_task = cache(levers.two_step)


def circuit(parameters: TwoStepParameters) -> Circuit[TwoStepParameters]:
    return Circuit(parameters, _anatomy)


def _anatomy(p: TwoStepParameters) -> Anatomy:
    """The second choice has its own temperature and learning rate, and the first perseverates."""
    at_first = np.zeros(2, int)
    last_choice = Population(
        "last_choice",
        2,
        "kept : 1\nwas_first : 1\nurge : 1",
        ports={"first": "1", "won": "1"},
        each_step="kept += was_first * (won - kept)\nwas_first = first\nurge = kept * first",
    )
    slower = p.outcome_rate / p.actor_rate if p.actor_rate else 0.0
    made = (
        circuit_of(p)
        .with_equation(
            "cortex", "taught = delayed * (1 + (slower - 1) * int(i > 0)) : 1", slower=slower
        )
        .with_parts(
            last_choice,
            Wire("cortex.x", "last_choice.first", at_first),
            Wire("selection.chosen", "last_choice.won"),
            Pathway(
                "perseveration",
                "last_choice",
                "thalamus.stimulus",
                p.first_gain * p.perseveration,
                one_to_one(2),
                transmits="urge",
            ),
            Pathway(
                "second_stage",
                "cortex",
                "thalamus.urgency",
                p.second_gain / p.first_gain - 1,
                pairs([1, 1, 2, 2], [0, 1, 0, 1]),
            ),
            before="thalamus",
        )
    )
    for name in ("cortex_go", "cortex_nogo"):
        rule = made.pathways[name].rule
        assert rule
        made = made.with_rule(name, replace(rule, pre="taught"))
    return made.anatomy


def experiment(naive: Cohort[TwoStepParameters]) -> xr.Dataset:
    p, world = naive.parameters, world_of(naive.parameters)
    hybrids = naive.adapted(in_its_world)
    done = hybrids.subjects[0].trials_done
    played_before = max(done - p.practice, 0)
    unpaid = {arena.CHANCE: arena.with_openings(world.task, 0, 1)}
    practice = world.episode("practice", set=unpaid) * p.practice
    games = []
    for subject in hybrids.subjects:
        rng = subject.random("drift", renewed="never")
        chances = levers.drifting_chances(rng, played_before + p.trials, p.drift)[played_before:]
        paid = {arena.CHANCE: ByTrial(arena.with_openings(world.task, chances, 1))}
        games.append(world.episode("game", set=paid))
    record: dict[str, Trace | Final] = {
        "choice": Trace(ACTION),
        "place": Trace(STATE),
        "dopamine": Trace(DOPAMINE),
        "reward": Final(RETURN),
    }

    def play(people: Cohort[TwoStepParameters], has_practised: bool = False) -> Recording:
        schedules = games if has_practised else [practice + game for game in games]
        return people.run(each_its_own(schedules), record)

    def in_games(values: Array) -> Array:
        return values[:, -p.trials :]

    def observed(recording: Recording) -> dict[str, Array]:
        first, then = (in_games(recording.values("choice"))[..., k].astype(np.int8) for k in (0, 1))
        reached = in_games(recording.values("place"))[..., 1].astype(np.int8) - 1
        return {
            "choice": first,
            "common": (reached == first).astype(np.int8),
            "second_state": reached,
            "second_choice": then,
            "reward": in_games(recording.values("reward")).astype(np.int8),
        }

    hybrid = play(hybrids, has_practised=done > 0)
    hybrid.cohort.keep("the hybrid")
    played, signal = observed(hybrid), in_games(hybrid.values("dopamine"))[..., 1]
    others = (hybrids.variant(name, **changes) for name, changes in list(LEARNERS.items())[1:])
    learners = [played, *(observed(play(people)) for people in others)]
    stays, terms = zip(*map(stay_analysis.stays, learners), strict=True)
    rates = {name: in_games(hybrid.parameter(name).values) for name in stay_analysis.RATES}
    parts = stay_analysis.error_parts(played, signal, p.common, rates)
    dopamine = signal * in_games(hybrid.parameter("dopamine_gain").values)
    course = ("subject", "trial")
    return xr.Dataset(
        {
            **{name: (course, values) for name, values in played.items()},
            "transition_dopamine": (("subject", "transition"), dopamine, HZ),
            "stay": (("learner", "subject", "after"), np.array(stays)),
            "coefficient": (("learner", "subject", "term"), np.array(terms)),
            "dopamine_weight": (("subject", "part"), parts),
            "computed_stay": (
                ("learner", "after"),
                [COMPUTED.get(name, [np.nan] * 4) for name in LEARNERS],
            ),
            "human_stay": ("after", PEOPLE, {"source": "Kool, Cushman & Gershman (2016)"}),
        },
        coords={
            "trial": 1 + np.arange(p.trials),
            "learner": list(LEARNERS),
            "after": stay_analysis.CASES,
            "term": stay_analysis.TERMS,
            "part": ["model-free", "model-based"],
        },
    )


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(Claim.of, source=DAW, control=NO_LEARNING, tolerates={"dt"})
    found = []
    for learner in COMPUTED:
        gap = (data.stay - data.computed_stay).sel(learner=learner)
        worst = gap.isel(after=int(np.argmax(abs(gap.mean("subject").fillna(1).values))))
        found.append(
            claim(
                f"stay-{learner}",
                "all four mean stay probabilities are within 0.03 of the equations'; the worst",
                mean_within(worst.dropna("subject"), -0.03, 0.03),
                source="computed from the medians of Daw et al. (2011)",
                tolerates={"dt"} if learner == "hybrid" else {"dt", "w"},
            )
        )
    by_reward, interaction = (data.coefficient.sel(term=t) for t in stay_analysis.TERMS[::2])
    return [
        *found,
        claim(
            "reward-term",
            "the hybrid's log odds of staying rise with reward, by a coefficient of 0.2 or more",
            mean_within(by_reward.sel(learner="hybrid"), low=0.2),
        ),
        claim(
            "interaction",
            "and with reward × transition, by 0.08 or more",
            mean_within(interaction.sel(learner="hybrid"), low=0.08),
            control="no-planner",
        ),
        claim(
            "actor-is-model-free",
            "the policy-gradient actor has a reward term of 0.05 or more over its interaction",
            mean_within((by_reward - interaction).sel(learner="policy gradient"), low=0.05),
            source=OURS,
            tolerates={"dt", "w"},
        ),
        claim(
            "dopamine-mixes",
            "at the transition, dopamine has a weight of 0.2 or more on each kind of error",
            mean_within(data.dopamine_weight.min("part", skipna=False), low=0.2),
            kind="built in",
            control="no-planner",
        ),
    ]


protocol = Protocol(
    "two-step",
    TwoStepParameters,
    presets={
        "rate": {
            "dt": 1 * second,
            "habit": "values",
            "planner": True,
            "discount": 1,
            "transition_rate": 0,
        }
    },
    circuit=circuit,
    experiment=experiment,
    claims=claims,
    figure=draw,
    controls={
        **NO_LEARNING_CONTROL,
        "no-planner": Control("The planner has no say.", {"w": 0}),
    },
    subjects=400,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
