"""A local eligibility trace in a recurrent network, beside backpropagation through time."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from brian2 import Quantity, ms

from triloop.circuits import Circuit
from triloop.circuits.recurrent import MURRAY, RecurrentParameters, anatomy
from triloop.experiment import (
    DEGREES,
    MS,
    NO_LEARNING,
    NO_LEARNING_CONTROL,
    OURS,
    PERCENT,
    Array,
    ByTrial,
    Claim,
    Cohort,
    Control,
    Duration,
    Final,
    InputError,
    Number,
    Numbers,
    Protocol,
    Times,
    Trace,
    Trial,
    TrialCount,
    as_text,
    mean_within,
    parameter,
    side_by_side,
)
from triloop.figures.networks.temporal_credit import draw
from triloop.protocols.networks.common import (
    SQUARED,
    Training,
    advising_a_lower_rate,
    frozen,
    sampled,
    tested,
)
from triloop.tasks.examples import Examples
from triloop.tasks.networks import gradients
from triloop.tasks.networks.episodes import delayed_response, periodic

LEARNERS = LOCAL, RANDOM, READOUT, EXACT = (
    "local trace",
    "random feedback",
    "readout only",
    "through time",
)
PATHWAYS = ("input_cortex", "recurrent", "readout")
LAG = 15
"""How far back a gradient is followed, in time constants."""
NUDGE = 1e-30
"""The size of a nudge to a unit, so small that even an exploding response stays linear."""
MOST_STEPS = 10**8
DIVERGED = 1e100


class TemporalParameters(Training, RecurrentParameters):
    learning_rate: Number = parameter(
        0.05, "η, the learning rate for a loss of half the mean squared error", OURS, gt=0
    )
    momentum: Number = parameter(
        0.9, "share of a weight's last change that is repeated", OURS, ge=0, lt=1
    )
    trials: TrialCount = parameter(600, "number of training trials on each task", OURS, ge=1)
    cue: Duration = parameter(10 * ms, "duration of the cue at the input", OURS)
    delays: Times = parameter(
        [0, 10, 20, 40, 80] * ms, "delays from the cue to the wanted response", OURS
    )
    response: Duration = parameter(20 * ms, "duration of the wanted response", OURS)
    period: Duration = parameter(100 * ms, "period of the periodic target", OURS)
    gains: Numbers = parameter(
        (0.5, 1.0, 2.0),
        "recurrent gains at which the gradient is followed back in time",
        OURS,
        min_length=1,
    )

    def steps(self, time: Quantity) -> int:
        return round(float(time / self.dt))

    def check_experiment(self) -> None:
        self.require("temporal-credit", inputs=1, outputs=1)
        for name, fewest in ("cue", 1), ("response", 1), ("period", 9):
            if self.steps(getattr(self, name)) < fewest:
                raise InputError(f"{name} must be at least {as_text(fewest * self.dt)}.")
        if np.any(np.diff(self.delays) <= 0) or np.any(np.diff(self.gains) <= 0):
            raise InputError("delays and gains must each be in increasing order.")
        if self.gains[0] < 0 or self.gains[-1] > 4:
            raise InputError("gains must be from 0 to 4.")
        lengths = self.period + np.sum(self.cue + self.delays + self.response)
        if self.trials * self.steps(lengths) > MOST_STEPS:
            raise InputError(
                f"Backpropagation through time is limited to {MOST_STEPS:.0e} time steps. "
                "Use fewer trials, shorter delays or a longer dt."
            )


Networks = Cohort[TemporalParameters]


@advising_a_lower_rate()
def experiment(naive: Networks) -> xr.Dataset:
    p, untrained = naive.parameters, naive.variant("untrained")
    wave = periodic(p.steps(p.cue), p.steps(p.period))
    pulses = [delayed_response(*map(p.steps, (p.cue, delay, p.response))) for delay in p.delays]
    readout_only = frozen(untrained, *PATHWAYS[:2])

    groups = {LOCAL: naive, RANDOM: naive.variant(RANDOM, feedback="random"), READOUT: readout_only}
    errors, on_wave = _train(side_by_side(circuit=groups), wave)
    on_wave.sel(circuit=LOCAL).keep("the local trace on the periodic target")
    curves = [*errors.swapaxes(0, 1), _exactly(untrained, wave)]
    outputs = [_output(on_wave.sel(circuit=name), wave) for name in groups]
    by_delay = []
    for pulse in pulses:
        errors, on_pulse = _train(
            side_by_side(rule={LOCAL: untrained, READOUT: readout_only}), pulse
        )
        by_delay.append([*errors.swapaxes(0, 1), _exactly(untrained, pulse)])
    kept, last = sampled(p.trials), slice(-max(1, p.trials // 20), None)
    data = xr.Dataset(
        {
            "periodic_error": (
                ("learner", "subject", "trial"),
                np.array(curves)[..., kept - 1],
                PERCENT,
            ),
            "periodic_output": (("circuit", "subject", "time"), outputs),
            "periodic_target": ("time", wave.targets[:, 0]),
            "delay_error": (
                ("delay", "rule", "subject"),
                np.array(by_delay)[..., last].mean(axis=-1),
                PERCENT,
            ),
            "delayed_output": (
                ("subject", "delayed_time"),
                _output(on_pulse.sel(rule=LOCAL), pulses[-1]),
            ),
            "delayed_target": ("delayed_time", pulses[-1].targets[:, 0]),
            "angle": (
                ("delay", "subject"),
                [_angle(untrained, pulse) for pulse in pulses],
                DEGREES,
            ),
        },
        coords={
            "learner": list(LEARNERS),
            "circuit": list(groups),
            "rule": [LOCAL, READOUT, EXACT],
            "trial": kept,
            "delay": ("delay", p.delays / ms, MS),
            "time": _times("time", len(wave), p.dt),
            "delayed_time": _times("delayed_time", len(pulses[-1]), p.dt),
        },
    )
    if not (np.isfinite(data.delay_error).all() and np.isfinite(data.periodic_error).all()):
        naive.note("Backpropagation through time diverged. Try a lower learning_rate.")
    if naive.circuit.edits or naive.circuit.later:
        naive.note(
            "Backpropagation through time and the exact gradients are no circuits, so no change "
            "reaches them. Gradients are followed in the network at rest, without any stimulus."
        )
    return data.merge(_gradients(naive))


def _times(name: str, steps: int, dt: Quantity) -> tuple[str, Array, dict[str, str]]:
    return name, (1 + np.arange(steps)) * float(dt / ms), MS


def _share(squared: Array, episode: Examples) -> Array:
    """In percent of the error of a network that stays silent."""
    return np.asarray(100 * squared / np.sum(episode.targets**2))


def _lesson(p: TemporalParameters, episode: Examples) -> Trial:
    """Its rate is for the mean error over the episode."""
    return episode.trial("learning", learning=float(p.tau_unit / p.dt) / len(episode))


def _train(networks: Networks, episode: Examples) -> tuple[Array, Networks]:
    p = networks.parameters
    training = networks.run(_lesson(p, episode) * p.trials, {"squared": Final(SQUARED)})
    return _share(training.values("squared"), episode), training.cohort


def _output(networks: Networks, episode: Examples) -> Array:
    return tested(networks, [episode] * len(networks.subjects), "output.activity")[0][..., 0]


def _exactly(untrained: Networks, episode: Examples) -> Array:
    """The yardstick, from the same weights and with the same rate and momentum."""
    p, weights = untrained.parameters, [untrained.weights(name).values for name in PATHWAYS]
    rate = p.learning * p.learning_rate / len(episode)
    untrained.report("backpropagating through time")
    leak = float(p.dt / p.tau_unit)
    squared = gradients.descend_through_time(weights, episode, leak, p.trials, rate, p.momentum)
    return _share(np.where(squared < DIVERGED, squared, np.nan), episode)


def _angle(untrained: Networks, episode: Examples) -> Array:
    """Between the first trial's change of the recurrent weights and the exact one."""
    p, before = untrained.parameters, [untrained.weights(name).values for name in PATHWAYS]
    exact = gradients.through_time(before, episode, float(p.dt / p.tau_unit))[2]
    made = untrained.run(_lesson(p, episode)).cohort.weights("recurrent").values - before[1]
    return gradients.angle(*(change.reshape(len(made), -1) for change in (made, exact)))


def _gradients(naive: Networks) -> xr.Dataset:
    """Each trial nudges one unit of the resting network, and the output shows what is left."""
    p = naive.parameters
    steps, leak = p.steps(LAG * p.tau_unit), float(p.dt / p.tau_unit)
    start: dict[str, Any] = {"cortex.start": ByTrial(NUDGE * np.eye(p.units))}
    for stimulus in naive.circuit.anatomy.stimuli:
        start[f"{stimulus.target.partition('.')[0]}.{stimulus.name}_amplitude"] = 0
    nudges = Trial("nudge", duration=steps * p.dt, learning=False, set=start)
    measured, exact = [], []
    for gain in p.gains:
        networks = naive.variant("gradients", gain=gain)
        left = networks.run(nudges, {"left": Trace("output.activity", dim="unit")}).values("left")
        recurrent, readout = (networks.weights(name).values for name in PATHWAYS[1:])
        scale = np.linalg.norm(readout, axis=1)
        measured.append(np.linalg.norm(left / NUDGE, axis=(1, 3)) / scale)
        pairs = zip(recurrent, readout, strict=True)
        exact.append([gradients.resting_gradient(*pair, leak, steps) for pair in pairs] / scale)
    dims = ("gain", "subject", "lag")
    return xr.Dataset(
        {"gradient": (dims, measured), "exact_gradient": (dims, exact)},
        coords={"gain": list(p.gains), "lag": _times("lag", steps, p.dt)},
    )


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(Claim.of, source=OURS, control=NO_LEARNING, tolerates={"dt"})
    untrained: dict[str, Any] = {"tolerates": {"dt", "trials"}}
    wave = data.periodic_error.isel(trial=slice(-10, None)).mean("trial", skipna=False)
    local, readout, exact = (data.delay_error.sel(rule=name) for name in (LOCAL, READOUT, EXACT))
    left = np.log10(data.gradient.isel(lag=-1).clip(min=1e-300))
    return [
        claim(
            "local-trace-learns",
            "the periodic target's error falls below 15% of a silent network's, with the "
            "circuit's feedback and with random feedback",
            mean_within(wave.sel(learner=[LOCAL, RANDOM]).max("learner"), high=15),
            source=MURRAY,
        ),
        claim(
            "traces-help",
            "over all delays, traces leave at most 80% of the error that the readout alone leaves",
            mean_within(local.mean("delay") / readout.mean("delay"), high=0.8),
        ),
        claim(
            "falls-behind",
            "from the shortest delay to the longest, the trace's error grows by at least 5% of a "
            "silent network's more than the exact gradient's does",
            mean_within((local - exact).isel(delay=-1) - (local - exact).isel(delay=0), low=5),
        ),
        claim(
            "angle-grows",
            "from the shortest delay to the longest, the angle to the exact gradient grows by 15° "
            "or more",
            mean_within(data.angle.isel(delay=-1) - data.angle.isel(delay=0), low=15),
            control="no-recurrence",
            **untrained,
        ),
        claim(
            "gradient-vanishes",
            f"at the lowest gain, log10 of what is left of a gradient after {LAG} time constants "
            "is −2 or less",
            mean_within(left.isel(gain=0), high=-2),
            control="unit-gain",
            **untrained,
        ),
        claim(
            "gradient-explodes",
            "at the highest gain it is 2 or more",
            mean_within(left.isel(gain=-1), low=2),
            control="unit-gain",
            **untrained,
        ),
    ]


protocol = Protocol(
    "temporal-credit",
    TemporalParameters,
    presets={"rate": {}},
    circuit=lambda p: Circuit(p, anatomy),
    experiment=experiment,
    claims=claims,
    figure=draw,
    controls={
        **NO_LEARNING_CONTROL,
        "no-recurrence": Control(
            "Recurrent weights start at 0, where the trace is exact.", {"gain": 0}
        ),
        "unit-gain": Control("Gradients are followed at a gain of 1 alone.", {"gains": (1.0,)}),
    },
    quick={"rate": {"trials": 100}},
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
