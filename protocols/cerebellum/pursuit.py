"""One complex spike depresses the next trial's simple spikes, and turns the eye early."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from brian2 import Hz, ms, second
from scipy.ndimage import uniform_filter1d

from triloop.circuits import Circuit
from triloop.circuits.cerebellum.microcircuit import microzone_of
from triloop.experiment import (
    HZ,
    MS,
    NO_LEARNING,
    OURS,
    Array,
    ByTrial,
    Claim,
    Cohort,
    Control,
    Duration,
    Evidence,
    Number,
    Pulse,
    Rate,
    Recording,
    Subject,
    Trace,
    Trial,
    TrialCount,
    mean_within,
    parameter,
)
from triloop.figures.cerebellum.pursuit import draw
from triloop.protocols.cerebellum.common import (
    NO_OLIVE,
    TOLERATED,
    UNSAVED,
    Delay,
    cerebellar_protocol,
    cue_pattern,
    sampling,
)
from triloop.protocols.cerebellum.oculomotor import OculomotorParameters, with_eye
from triloop.tasks.cerebellum.eye import eye, slip_detectors

YANG_2013 = "Yang & Lisberger (2013)"
YANG_2014 = "Yang & Lisberger (2014)"
UNGRADED = "ungraded"
VELOCITY = {"units": "deg/s"}

# In ms, from the target's turn.
MOTION_START = -250
LEARNED = (-50, 50)
COMPLEX = (75, 175)
TRIAL = (-350, 250)

KINDS = ["none", "short", "medium", "long"]
STRATA = 5
"""The number of ranges of the earlier simple-spike rate, within which trials count as matched."""


class PursuitParameters(OculomotorParameters):
    trials: TrialCount = parameter(
        400, "number of trials in which the target turns either way at random", OURS, ge=2
    )
    repeated_trials: TrialCount = parameter(
        100, "number of later trials in which the target always turns one way", YANG_2013, ge=0
    )
    turn_velocity: Number = parameter(
        30.0, "velocity that the turn adds to the target, in degrees a second", YANG_2013, ge=0
    )
    visual_delay: Delay = parameter(80 * ms, "delay from slip on the retina to the olive", OURS)
    tau_eye: Duration = parameter(
        30 * ms, "time constant with which the eye's velocity follows a command", OURS
    )
    cue_share: Number = parameter(
        0.1, "share of the mossy fibres that pursuit drives", OURS, ge=0, le=1
    )
    slip_strength: Number = parameter(
        2.0, "error at the olive for the start of a fast retinal slip", OURS, ge=0
    )
    eye_gain: Number = parameter(
        10.0, "eye velocity for a cerebellar output of 1, in degrees a second", OURS, ge=0
    )


def with_target(circuit: Circuit[PursuitParameters]) -> Circuit:
    """Only the axis of the turn is simulated. Pursuit along the other drives the mossy fibres."""
    p = circuit.resolved
    detectors = slip_detectors(strength=p.slip_strength, saturation=15.0, tau=50 * ms)
    plant = eye(tau=p.tau_eye, feedback=4 * Hz, restarts=True)
    return with_eye(circuit, plant, detectors, p.eye_gain)


def experiment(naive: Cohort[PursuitParameters]) -> xr.Dataset:
    p, monkeys = naive.parameters, naive.adapted(with_target)
    every, window = sampling(p.dt, 5 * ms, TRIAL[0] * ms, TRIAL[1] * ms)
    pursuit = Pulse("mossy.input", cue_pattern(p.mossy_fibres, p.cue_share), MOTION_START * ms)

    def directions(subject: Subject) -> Array:
        # One stream for all of a subject's trials, so that a continued run takes up its turns.
        rng, done = subject.random("turns from 0", "with the seed"), subject.trials_done
        at_random = rng.choice([-1, 1], done + p.trials)[done:]
        return np.concatenate([at_random, np.ones(p.repeated_trials, int)])

    def turns(subject: Subject) -> Trial:
        turn = Pulse("eye.target", ByTrial(p.turn_velocity * directions(subject)))
        return Trial("pursuit", pursuit, turn, window=window)

    record: dict[str, Trace | Rate] = {
        "velocity": Trace("eye.velocity"),
        "simple": Rate("purkinje", dim="cell"),
        "complex": Rate("dendrite", dim="cell"),
        "complex_time": Trace("dendrite.complex_time", dim="cell", unit=second),
    }
    recording = monkeys.run(turns, record, every=every)
    recording.cohort.keep(without=UNSAVED)
    if naive.saved and p.repeated_trials and "direction" in naive.saved.data:
        naive.note("The schedule started again from the random turns, with fresh draws.")
    return _summary(p, recording, np.array(list(map(directions, monkeys.subjects))))


def _summary(p: PursuitParameters, recording: Recording, directions: Array) -> xr.Dataset:
    binned = recording.binned
    times, trials = binned.time.values, binned.sizes["trial"]

    def during(window: tuple[int, int], values: Array) -> Array:
        return values[:, :, (times > window[0]) & (times < window[1])]

    # Smoothing over 25 ms softens the window's edges, where one spike more or less is 10 Hz.
    simple, velocity = uniform_filter1d(binned.simple.values, 5, axis=2), binned.velocity.values
    complex_spikes = np.round(binned.complex.values * ((times[1] - times[0]) / 1000))
    count = during(COMPLEX, complex_spikes).sum(2)
    lasted = 1000 * during(COMPLEX, np.diff(recording.values("complex_time"), axis=2)).sum(2)
    by_trial, by_cell = ("subject", "trial"), ("subject", "trial", "cell")
    data = xr.Dataset(
        {
            "direction": (by_trial, directions),
            "repeated": ("trial", np.arange(trials) >= p.trials),
            "eye_velocity": (by_trial, during(LEARNED, velocity).mean(2), VELOCITY),
            "simple_rate": (by_cell, during(LEARNED, simple).mean(2), HZ),
            "complex_duration": (by_cell, lasted / np.where(count, count, np.nan), MS),
            "off_direction": ("cell", 1 - 2 * microzone_of(p)),
        },
        coords={
            "trial": 1 + np.arange(trials),
            "cell": np.arange(p.purkinje_cells),
            "time": ("time", times, MS),
            "kind": KINDS,
        },
        attrs={"turn_velocity": p.turn_velocity},
    )
    random = slice(p.trials)
    analyses = [
        _trial_over_trial(
            data.isel(subject=k, trial=random),
            simple[k, random],
            velocity[k, random],
            complex_spikes[k, random],
        )
        for k in range(len(directions))
    ]
    return data.merge(xr.concat(analyses, "subject"))


def _mean(values: Array) -> Any:
    """Over the first axis. NaN if there is nothing to average."""
    return values.mean(0) if len(values) else np.full(values.shape[1:], np.nan)


def _trial_over_trial(
    data: xr.Dataset, simple: Array, velocity: Array, complex_spikes: Array
) -> xr.Dataset:
    """One subject's pairs of trials, for each cell whose off direction the first one had.

    The arrays are by trial and time, and then by cell. Eye velocity counts as positive in the
    direction of that first turn.
    """
    direction = data.direction.values
    trial, cell = np.nonzero(direction[:-1, None] == data.off_direction.values)
    duration = data.complex_duration.values[trial, cell]
    fired = np.isfinite(duration)
    edges = np.quantile(duration[fired], [1 / 3, 2 / 3]) if fired.any() else []
    kind = np.where(fired, 1 + np.digitize(duration, edges), 0)
    rate = data.simple_rate.values
    earlier = (rate - rate.mean(0))[trial, cell]
    stratum = np.argsort(np.argsort(earlier)) * STRATA // max(earlier.size, 1)
    width = float(data.time[1] - data.time[0])

    def by_kind(values: Array) -> Array:
        return np.array([_mean(values[kind == k]) for k in range(len(KINDS))])

    def matched(values: Array) -> Array:
        """Every kind gets the same share of its trials from each range of the earlier rate."""
        means = [
            [_mean(values[(kind == k) & (stratum == s)]) for s in range(STRATA)]
            for k in range(len(KINDS))
        ]
        return np.mean(means, axis=1)

    rate_change = np.diff(rate, axis=0)[trial, cell]
    eye_change = (np.diff(data.eye_velocity.values) * direction[:-1])[trial]
    course = ("kind", "time")
    return xr.Dataset(
        {
            "complex_probability": _mean(fired),
            "complex_rate": ("time", _mean(complex_spikes[trial, :, cell]) * 1000 / width, HZ),
            "eye_course": ("time", _mean(velocity * direction[:, None]), VELOCITY),
            "pairs": ("kind", np.bincount(kind, minlength=len(KINDS))),
            "kind_duration": ("kind", by_kind(np.nan_to_num(duration)), MS),
            "rate_change": ("kind", by_kind(rate_change), HZ),
            "matched_rate_change": ("kind", matched(rate_change), HZ),
            "eye_change": ("kind", by_kind(eye_change), VELOCITY),
            "matched_eye_change": ("kind", matched(eye_change), VELOCITY),
            "rate_change_course": (course, by_kind(np.diff(simple, axis=0)[trial, :, cell]), HZ),
        }
    )


def _graded(learning: xr.DataArray, least: float) -> Evidence:
    """Long against short, as a share of the mean after any complex spike, if that is `least`."""
    after = learning.isel(kind=slice(1, None)).mean("kind", skipna=False).mean(skipna=False)
    spread = learning.sel(kind="long") - learning.sel(kind="short")
    evidence = mean_within(spread / after.where(after >= least), low=0.35)
    ordered = bool((learning.mean("subject").diff("kind") > 0).all())
    return Evidence(evidence.measured, evidence.interval, evidence.n, evidence.holds and ordered)


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(Claim.of, source=YANG_2013, control=NO_LEARNING, tolerates=TOLERATED)
    graded = partial(claim, source=YANG_2014, control=UNGRADED)
    order = "rises in the order none, short, medium, long; long exceeds short by 0.35 of the mean"

    def with_and_without(change: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
        return change.isel(kind=slice(1, None)).mean("kind", skipna=False), change.sel(kind="none")

    depression, no_depression = with_and_without(-data.rate_change)
    turn, no_turn = with_and_without(data.eye_change)
    repeated = data.eye_velocity.isel(trial=data.repeated.values)
    before = data.eye_velocity.isel(trial=~data.repeated.values).mean("trial")
    return [
        claim(
            "complex-spikes",
            "a complex spike follows 0.25 to 0.45 of the turns in a cell's off direction",
            mean_within(data.complex_probability, 0.25, 0.45),
            control=NO_OLIVE,
            kind="built in",
        ),
        claim(
            "depression",
            "after one, the next trial's simple spikes are 3 to 8 Hz lower",
            mean_within(depression, 3, 8),
        ),
        claim(
            "no-depression-without",
            "without one, they are lower by under a fifth of that",
            mean_within(no_depression / depression.where(depression >= 1), high=0.2),
        ),
        claim(
            "eye-learns",
            "after one, the next trial's eye turns early by 0.2 deg/s or more",
            mean_within(turn, low=0.2),
        ),
        claim(
            "eye-needs-spike",
            "without one in the recorded cell, it turns by under a third of that",
            mean_within(no_turn / turn.where(turn.mean() >= 0.1), high=1 / 3),
        ),
        graded(
            "graded-depression",
            f"depression {order}",
            _graded(-data.rate_change, 1),
            kind="built in",
        ),
        graded("graded-eye", f"the eye's learning {order}", _graded(data.eye_change, 0.1)),
        graded(
            "graded-depression-matched",
            "the same for depression, in trials matched for the earlier rate",
            _graded(-data.matched_rate_change, 1),
            kind="built in",
        ),
        graded(
            "graded-eye-matched",
            "the same for the eye, in trials matched for the earlier rate",
            _graded(data.matched_eye_change, 0.1),
        ),
        claim(
            "repeated-learning",
            "repeated turns one way bring the eye's early velocity to 3 deg/s or more",
            mean_within(repeated.isel(trial=slice(-20, None)).mean("trial") - before, low=3),
        ),
    ]


protocol = cerebellar_protocol(
    "pursuit",
    PursuitParameters,
    experiment,
    controls={UNGRADED: Control("Depression does not depend on duration.", {"graded": False})},
    quick={"trials": 40, "repeated_trials": 10},
    claims=claims,
    figure=draw,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
