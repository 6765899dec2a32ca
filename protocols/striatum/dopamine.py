"""Dopamine in Pavlovian conditioning: its burst moves from the reward to the cue."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from brian2 import second

from triloop.core.claims import Claim, mean_within
from triloop.core.parameters import OURS, parameter
from triloop.core.protocol import NO_LEARNING, Control
from triloop.core.state import Array, State
from triloop.core.units import TIME
from triloop.figures.dopamine_conditioning import draw
from triloop.protocols.outcomes import Outcomes
from triloop.protocols.setup import HZ, MS, Findings, Setup
from triloop.protocols.striatum.pavlov import (
    LATEST_REWARD,
    Chamber,
    PavlovParameters,
    Trials,
    pavlov_protocol,
)
from triloop.tasks.designs import rewarded

PROBABILITIES = [0.0, 0.25, 0.5, 0.75, 1.0]
NO_TIME = "omitted, no time cells"
BIN_MS = 20
RESPONSE_MS = 140
"""A response is the mean rate over this time, less the rate at rest."""
FIRST_MS = -300
SCHULTZ = "Schultz, Dayan & Montague (1997)"


class DopamineParameters(PavlovParameters):
    trials: int = parameter(160, "training trials", OURS, ge=1)
    repeats: int | None = parameter(
        None, "probes in each condition; auto is 30 with spikes", OURS, ge=1
    )

    def derived(self) -> dict[str, Any]:
        return super().derived() | {"repeats": 30 if self.cells == "spiking" else 1}


def experiment(setup: Setup) -> Findings:
    p: Any = setup.parameters
    traces = 2 * (len(PROBABILITIES) + 1) * max(p.trials, p.repeats)
    chamber = Chamber(setup, 1 * second, traces)
    due = chamber.delay
    shift = TIME.number(LATEST_REWARD)
    fresh = setup.newborn(chamber.circuit)
    # With one time cell for the whole delay, cortex remembers the cue but not when it came.
    timeless = [state.with_values({"cortex.resolution": chamber.duration}) for state in fresh]
    groups = [(chance, fresh) for chance in PROBABILITIES[:-1]]
    groups += [(1, chamber.states), (1, timeless)]
    rewards = np.array(
        [
            [rewarded(rng, p.trials, chance) for rng in setup.generators(f"rewards {chance}")]
            for chance, _ in groups
        ],
        float,
    )
    training = chamber.run(
        [state for _, states in groups for state in states],
        [Trials(row) for row in rewards.reshape(-1, p.trials)],
        ["release.level", "value.level"],
        "training",
    )
    trained, timeless = (training.states[k * setup.subjects :][: setup.subjects] for k in (-2, -1))
    conditions = {
        "naive": (fresh, due),
        "trained": (trained, due),
        "omitted": (trained, np.nan),
        "early": (trained, due - min(shift, due / 2)),
        "late": (trained, due + shift),
        NO_TIME: (timeless, np.nan),
    }
    data = _probes(chamber, conditions).merge(_training(chamber, training, rewards))
    bias = (data.learned_value - data.probability).mean("subject").sel(probability=0.5)
    note = (
        "Dopamine cannot fall below 0 Hz, which clips negative errors: a reward that comes half "
        f"of the time is valued at {0.5 + float(bias):.2f}."
    )
    notes = [note] if p.learning else []
    notes += setup.continuation("the group with a certain reward")
    return Findings(data.assign_attrs(delay_ms=due), trained, notes)


def _rates(outcomes: Outcomes) -> Array:
    """The dopamine cells' mean rate in Hz, by run, trial and step."""
    level = outcomes.per_step("release.level")[..., 0]
    rest, gain = (outcomes.parameter(f"dopamine_{it}")[..., None] for it in ("baseline", "gain"))
    return np.asarray(np.round(rest + gain * level, 9) + 0.0)


def _binned(chamber: Chamber, samples: Array) -> tuple[Array, Array]:
    width = max(BIN_MS, chamber.step_ms)
    starts = np.arange(FIRST_MS, chamber.times[-1] - width / 2, width)
    return starts + width / 2, np.stack([chamber.mean(samples, t, t + width) for t in starts], -1)


def _probes(chamber: Chamber, conditions: dict[str, tuple[list[State], float]]) -> xr.Dataset:
    """With learning off. A reward time of NaN is an omission."""
    p, subjects = chamber.p, len(chamber.states)
    record = ["release.level"] + ["dopamine.spikes"] * (p.cells == "spiking")
    states, trials = [], []
    for k in range(subjects):
        for n, (group, time) in enumerate(conditions.values()):
            # Each condition gets noise of its own.
            states.append(replace(group[k], streams=replace(group[k].streams, copy=n)))
            reward = np.full(p.repeats, float(np.isfinite(time)))
            trials.append(Trials(reward, reward_time=np.nan_to_num(time), learning=0))
    outcomes = chamber.run(states, trials, record, "probing")
    shape = (subjects, len(conditions))
    times, rate = _binned(chamber, _rates(outcomes).mean(axis=1))
    data = xr.Dataset(
        {
            "dopamine": (("subject", "condition", "time"), rate.reshape(*shape, -1), HZ),
            "reward_time": ("condition", [time for _, time in conditions.values()], MS),
        },
        coords={
            "condition": list(conditions),
            "time": ("time", times, MS),
        },
    )
    if p.cells == "spiking":
        counts = outcomes.per_step("dopamine.spikes")[..., 0]
        fired = np.diff(counts, prepend=counts[..., :1]) > 0
        spikes = np.sort(np.where(fired, chamber.times, np.nan))[..., : fired.sum(-1).max()]
        dims = ("subject", "condition", "repeat", "spike")
        data["spike_time"] = (dims, spikes.reshape(*shape, *spikes.shape[1:]), MS)
    return data


def _training(chamber: Chamber, outcomes: Outcomes, rewards: Array) -> xr.Dataset:
    """Arrays are by group, subject, trial and step. The last group has no time cells."""
    due = chamber.delay
    rate = _rates(outcomes).reshape(*rewards.shape, -1)[:-1]
    value = outcomes.per_step("value.level")[..., 0].reshape(*rewards.shape, -1)[:-1]
    rest = outcomes.parameter("dopamine_baseline").reshape(rewards.shape)[:-1]
    to_cue, to_reward = (chamber.mean(rate, t, t + RESPONSE_MS) - rest for t in (0, due))
    # The last time cell that is active for its whole length before the reward.
    width = min(TIME.number(chamber.p.time_resolution), due)
    settled = due // width * width
    late = slice(rewards.shape[-1] // 2, None)
    paid = rewards[:-1, :, late]
    paid_trials = np.where(paid.any(-1), paid.sum(-1), np.nan)
    by_probability = ("subject", "probability")
    return xr.Dataset(
        {
            "cue_response": (("subject", "trial"), to_cue[-1], HZ),
            "reward_response": (("subject", "trial"), to_reward[-1], HZ),
            "training_dopamine": (
                ("subject", "training_trial", "time"),
                _binned(chamber, rate[-1])[1],
                HZ,
            ),
            "cue_response_by_probability": (by_probability, to_cue[..., late].mean(-1).T, HZ),
            "reward_response_by_probability": (
                by_probability,
                ((to_reward[..., late] * paid).sum(-1) / paid_trials).T,
                HZ,
            ),
            "learned_value": (
                by_probability,
                chamber.mean(value, settled - width / 2, settled)[..., late].mean(-1).T,
            ),
        },
        coords={"trial": 1 + np.arange(rewards.shape[-1]), "probability": PROBABILITIES},
    )


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(
        Claim.of, source=SCHULTZ, control=NO_LEARNING, tolerates={"delay", "dt", "repeats", "from"}
    )
    due, arrival = float(data.delay_ms), data.reward_time.to_series()

    def rate(condition: str, start: float, stop: float) -> xr.DataArray:
        return data.dopamine.sel(condition=condition, time=slice(start, stop)).mean("time")

    rest = data.dopamine.sel(time=slice(FIRST_MS, 0)).mean(("time", "condition"))

    def burst(condition: str, time: float) -> xr.DataArray:
        return rate(condition, time, time + RESPONSE_MS) - rest

    def dip(condition: str) -> xr.DataArray:
        """How far the 200 ms after the due time lie below what follows."""
        return rate(condition, due + 260, due + 480) - rate(condition, due, due + 200)

    omitted = (
        data.dopamine.sel(condition="omitted").rolling(time=5, center=True).mean().dropna("time")
    )
    latency = abs(omitted.idxmin("time") - due).where(rest - omitted.min("time") >= 2)
    naive = burst("naive", due)
    naive = naive.where(naive > 0)
    rising = data.cue_response_by_probability.diff("probability") > 0.05
    falling = (
        data.reward_response_by_probability.isel(probability=slice(1, None)).diff("probability")
        < -0.05
    )
    return [
        claim(
            "baseline",
            "dopamine cells rest at 4 to 6 Hz",
            mean_within(rest, 4, 6),
            kind="built in",
            control="no-dopamine",
        ),
        claim(
            "reward-burst-fades",
            "the trained response to the reward is under a quarter of the naive one",
            mean_within(abs(burst("trained", due)) / naive, high=0.25),
        ),
        claim(
            "cue-burst-grows",
            "training raises the response to the cue by 2 Hz or more",
            mean_within(burst("trained", 0) - burst("naive", 0), low=2),
        ),
        claim(
            "omission-dip",
            "an omitted reward gives a dip of 2 Hz or more, deepest within 200 ms of the due time",
            mean_within(latency, high=200),
        ),
        claim(
            "probability",
            "in 0.9 or more of the steps up in probability, the cue's response rises and the "
            "reward's falls",
            mean_within((rising.sum("probability") + falling.sum("probability")) / 7, low=0.9),
            source="Fiorillo, Tobler & Schultz (2003)",
        ),
        claim(
            "early-reward",
            "an early reward gives a burst of 1 Hz or more, and under a quarter of an omission's "
            "dip at the due time",
            mean_within(
                burst("early", arrival["early"]).where(
                    (abs(dip("early")) < dip("omitted") / 4) & (dip("omitted") > 1)
                ),
                low=1,
            ),
            source="Hollerman & Schultz (1998)",
        ),
        claim(
            "late-reward",
            "a late reward gives a dip at the due time, and then 0.75 or more of the naive burst",
            mean_within((burst("late", arrival["late"]) / naive).where(dip("late") > 1), low=0.75),
            source="Hollerman & Schultz (1998)",
        ),
        claim(
            "dip-needs-time",
            "without time cells, the dip at the due time is under a quarter as deep",
            mean_within(abs(dip(NO_TIME)) / dip("omitted").where(dip("omitted") > 1), high=0.25),
        ),
    ]


protocol = pavlov_protocol(
    "dopamine-conditioning",
    controls={"no-dopamine": Control("The dopamine cells are lesioned.", lesions=("dopamine",))},
    quick={"trials": 40},
    parameters=DopamineParameters,
    experiment=experiment,
    claims=claims,
    figure=draw,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
