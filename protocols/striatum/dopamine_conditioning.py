"""Dopamine in Pavlovian conditioning: its burst moves from the reward to the cue."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from brian2 import Quantity, second

from triloop.experiment import (
    HZ,
    MS,
    NO_LEARNING,
    OURS,
    Array,
    Auto,
    ByTrial,
    Claim,
    Cohort,
    Control,
    Recording,
    Spikes,
    Subject,
    Trace,
    Trial,
    TrialCount,
    in_ms,
    mean_within,
    parameter,
    side_by_side,
)
from triloop.figures.striatum.dopamine_conditioning import draw
from triloop.protocols.striatum.common import (
    CUE_TIME,
    LATEST_REWARD,
    PavlovParameters,
    cue,
    impulse,
    learning_of,
    mean_between,
    mid_step_times,
    pavlov_protocol,
)
from triloop.tasks.striatum.designs import rewarded

PROBABILITIES = [0.0, 0.25, 0.5, 0.75, 1.0]
NO_TIME = "omitted, no time cells"
TIMELESS = "no time cells"
BIN_MS = 20
RESPONSE_MS = 140
"""The window of a dopamine response, which is the mean rate in it less the rate at rest."""
FIRST_MS = -300
SCHULTZ = "Schultz, Dayan & Montague (1997)"


class DopamineParameters(PavlovParameters):
    trials: TrialCount = parameter(160, "number of training trials", OURS, ge=1)
    repeats: Auto[TrialCount] = parameter(
        None,
        "number of probes in each condition; auto is 30 with spikes, and otherwise 1",
        OURS,
        ge=1,
    )

    def derived(self) -> dict[str, Any]:
        return super().derived() | {"repeats": 30 if self.cells == "spiking" else 1}


def experiment(naive: Cohort[DopamineParameters]) -> xr.Dataset:
    p = naive.parameters
    window = (-CUE_TIME, p.delay + 1 * second)
    chances = {str(chance): chance for chance in PROBABILITIES[:-1]} | {"1": 1, TIMELESS: 1}
    # With one time cell for the whole delay, cortex remembers the cue but not when it came.
    treatments = dict.fromkeys(chances) | {TIMELESS: {"cortex.resolution": window[1] - window[0]}}

    def rewards(subject: Subject, group: object) -> Array:
        chance = chances[str(group)]
        return 1.0 * rewarded(subject.random(f"rewards {chance}"), p.trials, chance)

    def training_trials(subject: Subject) -> Trial:
        reward = impulse(p, "reward", ByTrial(rewards(subject, subject.labels["group"])), p.delay)
        return Trial("training", cue(), reward, window=window, learning=learning_of(subject))

    record = {"level": Trace("release.level"), "value": Trace("value.level")}
    training = naive.split(["1"], group=treatments).run(training_trials, record)
    trained = training.cohort.sel(group="1")
    trained.keep("the group with a certain reward")

    conditions = {
        "naive": (naive.variant("naive"), p.delay),
        "trained": (trained, p.delay),
        "omitted": (trained, None),
        "early": (trained, p.delay - min(LATEST_REWARD, p.delay / 2)),
        "late": (trained, p.delay + LATEST_REWARD),
        NO_TIME: (training.cohort.sel(group=TIMELESS), None),
    }
    paid = np.array([[rewards(it, group) for group in chances] for it in naive.subjects])
    data = _probed(p, conditions, window).merge(_course(p, training, paid))
    bias = (data.learned_value - data.probability).mean("subject").sel(probability=0.5)
    if p.learning:
        naive.note(
            "Dopamine cannot fall below 0 Hz, which clips negative errors: a reward that comes "
            f"half of the time is valued at {0.5 + float(bias):.2f}."
        )
    return data.assign_attrs(delay_ms=in_ms(p.delay))


def _rates(recording: Recording) -> Array:
    """The dopamine cells' mean rate in Hz, by subject, group, trial and step."""
    rest, gain = (recording.parameter(f"dopamine_{it}").values for it in ("baseline", "gain"))
    return np.round(rest[..., None] + gain[..., None] * recording.values("level"), 9) + 0.0


def _binned(p: DopamineParameters, samples: Array, times: Array) -> tuple[Array, Array]:
    width = max(BIN_MS, in_ms(p.dt))
    starts = np.arange(FIRST_MS, times[-1] - width / 2, width)
    means = [mean_between(samples, times, start, start + width) for start in starts]
    return starts + width / 2, np.stack(means, -1)


def _probed(
    p: DopamineParameters,
    conditions: dict[str, tuple[Cohort[DopamineParameters], Quantity | None]],
    window: tuple[Quantity, Quantity],
) -> xr.Dataset:
    """Each condition has its networks, and the time of its reward or None for an omission."""
    probes = {}
    for name, (_, time) in conditions.items():
        reward = [] if time is None else [impulse(p, "reward", 1.0, time)]
        probes[name] = Trial("probe", cue(), *reward, window=window, learning=False) * p.repeats
    record: dict[str, Trace | Spikes] = {"level": Trace("release.level")}
    if p.cells == "spiking":
        record["cell"] = Spikes("dopamine", cells=[0])
    groups = side_by_side(condition={name: cohort for name, (cohort, _) in conditions.items()})
    probing = groups.with_own_noise().run(probes, record, label="probing")
    times, rate = _binned(p, _rates(probing).mean(axis=2), mid_step_times(p, probing["level"]))
    reward_times = [np.nan if time is None else in_ms(time) for _, time in conditions.values()]
    data = xr.Dataset(
        {
            "dopamine": (("subject", "condition", "time"), rate, HZ),
            "reward_time": ("condition", reward_times, MS),
        },
        coords={"condition": list(conditions), "time": ("time", times, MS)},
    )
    if p.cells == "spiking":
        spikes = probing.spikes("cell")
        spikes = spikes[spikes.time > -in_ms(CUE_TIME)]
        place = spikes.groupby(["subject", "condition", "trial"]).cumcount()
        table = np.full((*rate.shape[:2], p.repeats, 1 + max(place, default=-1)), np.nan)
        condition = [list(conditions).index(it) for it in spikes.condition]
        table[spikes.subject, condition, spikes.trial - 1, place] = spikes.time + in_ms(p.dt) / 2
        data["spike_time"] = (("subject", "condition", "repeat", "spike"), table, MS)
    return data


def _course(p: DopamineParameters, training: Recording, rewards: Array) -> xr.Dataset:
    """Arrays are by subject, group, trial and step. The last group, without time cells, is left
    out, and the one before it has a certain reward."""
    due, times = in_ms(p.delay), mid_step_times(p, training["level"])
    rate, value = _rates(training)[:, :-1], training.values("value")[:, :-1]
    rest = training.parameter("dopamine_baseline").values[:, :-1]
    to_cue, to_reward = (mean_between(rate, times, t, t + RESPONSE_MS) - rest for t in (0, due))
    # The last time cell that is active for its whole length before the reward.
    width = min(in_ms(p.time_resolution), due)
    settled = due // width * width
    late = slice(p.trials // 2, None)
    paid = rewards[:, :-1, late]
    paid_trials = np.where(paid.any(-1), paid.sum(-1), np.nan)
    by_probability = ("subject", "probability")
    return xr.Dataset(
        {
            "cue_response": (("subject", "trial"), to_cue[:, -1], HZ),
            "reward_response": (("subject", "trial"), to_reward[:, -1], HZ),
            "training_dopamine": (
                ("subject", "training_trial", "time"),
                _binned(p, rate[:, -1], times)[1],
                HZ,
            ),
            "cue_response_by_probability": (by_probability, to_cue[..., late].mean(-1), HZ),
            "reward_response_by_probability": (
                by_probability,
                (to_reward[..., late] * paid).sum(-1) / paid_trials,
                HZ,
            ),
            "learned_value": (
                by_probability,
                mean_between(value, times, settled - width / 2, settled)[..., late].mean(-1),
            ),
        },
        coords={"trial": 1 + np.arange(p.trials), "probability": PROBABILITIES},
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
    DopamineParameters,
    experiment,
    controls={"no-dopamine": Control("The dopamine cells are lesioned.", lesions=("dopamine",))},
    quick={"trials": 40},
    claims=claims,
    figure=draw,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
