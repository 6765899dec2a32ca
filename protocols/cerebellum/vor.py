"""The vestibulo-ocular reflex learns a new gain from retinal slip, which comes late."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from brian2 import Hz, Quantity, ms

from triloop.circuits import Circuit, Pathway, pairs
from triloop.experiment import (
    HZ,
    NO_LEARNING,
    OURS,
    Array,
    Claim,
    Cohort,
    Control,
    Duration,
    Frequencies,
    Frequency,
    InputError,
    Number,
    Recording,
    Trace,
    Trial,
    TrialCount,
    as_text,
    in_ms,
    mean_within,
    parameter,
    side_by_side,
)
from triloop.figures.cerebellum.vor import draw
from triloop.protocols.cerebellum.common import (
    TOLERATED,
    UNSAVED,
    Delay,
    cerebellar_protocol,
    sampling,
)
from triloop.protocols.cerebellum.oculomotor import OculomotorParameters, with_eye
from triloop.tasks.cerebellum.eye import afferent_weights, eye, head, slip_detectors

CLOPATH = "Clopath et al. (2014)"
PORRILL = "Porrill & Dean (2007)"
NO_DELAY, SHORT_TRACE = "no-delay", "short-trace"
BLOCK_MS = 5000
FREQUENCY_RANGE = (0.2 * Hz, 10 * Hz)
LIMIT_HZ = 2.5
"""The frequency at which a delay of 100 ms is a quarter cycle. Above it, learning is reversed."""


class VorParameters(OculomotorParameters):
    trials: TrialCount = parameter(
        16, "number of training blocks of 5 s in each condition", OURS, ge=1
    )
    frequency: Frequency = parameter(
        0.6 * Hz, "frequency at which the head turns to and fro", CLOPATH
    )
    gain_up: Number = parameter(
        2.0,
        "reflex gain that leaves no slip in gain-up training; the reflex starts at 1",
        OURS,
        gt=1,
    )
    gain_down: Number = parameter(
        0.25, "reflex gain that leaves no slip in gain-down training", OURS, ge=0, lt=1
    )
    gain_reversed: Number = parameter(
        -0.5, "reflex gain that leaves no slip in reversal training", OURS, lt=0
    )
    frequencies: Frequencies = parameter(
        [1, 2, 3, 4] * Hz,
        "frequencies of the head at which the matched and the short trace are compared",
        OURS,
    )
    gain_tried: Number = parameter(
        1.5, "reflex gain that is trained where the two eligibility traces are compared", OURS, gt=1
    )
    visual_delay: Delay = parameter(100 * ms, "delay from slip on the retina to the olive", PORRILL)
    tau_short_trace: Duration = parameter(
        5 * ms, "time to peak of the short eligibility trace, which ignores the visual delay", OURS
    )
    rest_between_trials: bool = parameter(
        False, "whether the granule cells' slow current starts each block at rest", OURS
    )
    vestibular_share: Number = parameter(
        0.3, "share of the mossy fibres that signal the head's motion", OURS, ge=0, le=1
    )
    vestibular_depth: Number = parameter(
        0.6, "peak input to a mossy fibre that signals the head's motion", OURS, ge=0
    )
    slip_strength: Number = parameter(
        0.15, "error at the olive for a fast retinal slip", OURS, ge=0
    )
    slip_saturation: Number = parameter(
        0.2,
        "retinal slip at which the error starts to saturate, over the head's peak velocity",
        OURS,
        gt=0,
    )
    eye_gain: Number = parameter(
        1.3, "eye velocity for a cerebellar output of 1, over the head's peak velocity", OURS, ge=0
    )

    def check(self) -> None:
        super().check()
        low, high = FREQUENCY_RANGE
        for value in (self.frequency, *self.frequencies):
            if not low <= value <= high:
                raise InputError(
                    f"The head can turn at {as_text(low)} to {as_text(high)}, got {as_text(value)}."
                )
        if np.any(np.diff(self.frequencies) <= 0):
            raise InputError("frequencies must be in increasing order.")


def with_head(circuit: Circuit[VorParameters]) -> Circuit:
    """The brainstem gives a gain of 1. The weight of `scene` is minus the wanted gain."""
    p = circuit.resolved
    detectors = slip_detectors(strength=p.slip_strength, saturation=p.slip_saturation)
    modulated = round(p.vestibular_share * p.mossy_fibres)
    afferents = afferent_weights(p.mossy_fibres, modulated, p.vestibular_depth)
    return with_eye(
        circuit.with_parts(head(p.frequency)),
        eye(tau=p.tau_eye, feedback=0 * Hz, restarts=False),
        detectors,
        p.eye_gain,
    ).with_parts(
        Pathway("vestibular", "head", "mossy.input", afferents),
        Pathway("brainstem", "head", "eye.command", -1.0, pairs([0], [0])),
        Pathway("scene", "head", "eye.target", -1.0, pairs([0], [0])),
    )


def _turning(frequency: Quantity, gain: float) -> dict[str, Any]:
    return {"head.frequency": frequency, "scene.w": -gain}


def _response(turning: Recording) -> Array:
    """The eye's gain and phase in each block, as a complex number."""
    head, eye = turning.binned["head"].values, turning.binned["eye"].values[..., None]
    regressors = np.concatenate([head, np.ones_like(eye)], axis=-1)
    in_phase, leading, _ = np.moveaxis((np.linalg.pinv(regressors) @ -eye)[..., 0], -1, 0)
    return np.asarray(in_phase + 1j * leading)


def experiment(naive: Cohort[VorParameters]) -> xr.Dataset:
    p, mice = naive.parameters, naive.adapted(with_head)
    every, window = sampling(p.dt, 10 * ms, -10 * ms, (BLOCK_MS - 10) * ms)
    in_the_light = Trial("training", window=window, set={"instruction.w": 1.0})
    in_the_dark = Trial("test", window=window, set={"instruction.w": 0.0}, learning=False)
    blocks = [in_the_dark, in_the_light * p.trials, in_the_dark]
    record = {"head": Trace("head.signal"), "eye": Trace("eye.velocity")}

    targets = {"gain up": p.gain_up, "gain down": p.gain_down, "reversal": p.gain_reversed}
    by_gain = mice.split(condition={k: _turning(p.frequency, gain) for k, gain in targets.items()})
    slow = by_gain.with_own_noise().run(blocks, record, every=every, label="turning")
    slow.cohort.sel(condition="gain up").keep("the condition gain up", without=UNSAVED)

    frequencies = {float(it): _turning(it, p.gain_tried) for it in p.frequencies}
    by_frequency = mice.as_controls().split(frequency=frequencies).with_own_noise()
    short = by_frequency.adapted({"tau_eligibility": p.tau_short_trace}, "short trace")
    by_trace = side_by_side(trace={"matched": by_frequency, "short": short})
    fast = by_trace.run(blocks, record, every=every, label="turning")

    response, last = _response(slow), slow.binned.isel(trial=-1)
    errors = abs(_response(fast) - p.gain_tried)
    course = ("subject", "condition", "block")
    return xr.Dataset(
        {
            "target_gain": ("condition", list(targets.values())),
            "gain": (course, abs(response)),
            # From −90°, so that a reversed response does not flicker between ±180°.
            "phase": (course, (np.angle(response, deg=True) + 90) % 360 - 90, {"units": "deg"}),
            "head_velocity": ("time", last["head"].values[0, 0, :, 0]),
            "eye_velocity": last["eye"].variable,
            "slip": (("subject", "trace", "frequency", "block"), errors / (p.gain_tried - 1)),
        },
        coords={
            "condition": list(targets),
            "block": np.arange(p.trials + 2),
            "trace": ["matched", "short"],
            "frequency": ("frequency", list(frequencies), HZ),
            "time": last.time.variable,
        },
        attrs={"block_ms": in_ms(window[1] - window[0]), "delay_ms": in_ms(p.visual_delay)},
    )


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(Claim.of, source=CLOPATH, control=NO_LEARNING, tolerates=TOLERATED)
    response = data.gain * np.exp(1j * np.deg2rad(data.phase))
    error = abs(response - data.target_gain)
    left = error.isel(block=-1) / error.isel(block=0)
    slip = data.slip.isel(block=-1) / data.slip.isel(block=0)

    slow, fast = (
        slip.where(chosen) for chosen in (data.frequency <= LIMIT_HZ / 2, data.frequency > LIMIT_HZ)
    )
    return [
        *(
            claim(
                name.replace(" ", "-"),
                "in the dark, under 0.3 of the first error in gain and phase is left",
                mean_within(left.sel(condition=name), high=0.3),
            )
            for name in data.condition.values.tolist()
        ),
        claim(
            "short-trace-learns-slow",
            "with a short trace, under half of the slip is left at 1.25 Hz or less",
            mean_within(slow.sel(trace="short").max("frequency"), high=0.5),
            source=PORRILL,
        ),
        claim(
            "delay-spoils-fast",
            "with a short trace, training multiplies the slip by 1.1 or more at every frequency "
            "above 2.5 Hz",
            mean_within(fast.sel(trace="short").min("frequency"), low=1.1),
            source=PORRILL,
            control=NO_DELAY,
        ),
        claim(
            "trace-rescues",
            "with a trace matched to the delay, under half of the slip is left at each of those",
            mean_within(fast.sel(trace="matched").max("frequency"), high=0.5),
            source=PORRILL,
            control=SHORT_TRACE,
        ),
    ]


protocol = cerebellar_protocol(
    "vor",
    VorParameters,
    experiment,
    controls={
        NO_DELAY: Control("Slip reaches the olive at once.", {"visual_delay": 0 * ms}),
        SHORT_TRACE: Control("Both traces are short.", {"tau_eligibility": 5 * ms}),
    },
    quick={"trials": 2, "frequencies": [1, 3] * Hz},
    claims=claims,
    figure=draw,
    subjects=2,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
