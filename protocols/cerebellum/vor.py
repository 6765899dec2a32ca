"""The vestibulo-ocular reflex learns a new gain from retinal slip, which comes late."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

import numpy as np
import xarray as xr
from brian2 import Hz, Quantity, ms
from pydantic import PlainSerializer, PlainValidator

from triloop.circuits import Circuit, Pathway
from triloop.circuits.wiring import pairs
from triloop.core.claims import Claim, mean_within
from triloop.core.errors import InputError
from triloop.core.parameters import OURS, parameter
from triloop.core.protocol import NO_LEARNING, Control
from triloop.core.state import Array, State
from triloop.core.units import FREQUENCY, Duration, Frequency, Number
from triloop.engine import Phase
from triloop.figures.vor import draw
from triloop.protocols.cerebellum.oculomotor import OculomotorParameters, with_eye
from triloop.protocols.cerebellum.rig import TOLERATED, Delay, Grid, cerebellar_protocol, to_save
from triloop.protocols.runner import Runner
from triloop.protocols.setup import HZ, MS, Findings, Setup
from triloop.tasks.eye import afferent_weights, eye, head, slip_detectors

CLOPATH = "Clopath et al. (2014)"
PORRILL = "Porrill & Dean (2007)"
NO_DELAY, SHORT_TRACE = "no-delay", "short-trace"
BLOCK_MS = 5000
FREQUENCY_RANGE = (0.2 * Hz, 10 * Hz)
LIMIT_HZ = 2.5
"""A delay of 100 ms is a quarter of a cycle here. Beyond it, learning has the wrong sign."""

Frequencies = Annotated[
    Quantity, PlainValidator(FREQUENCY.parse_list), PlainSerializer(FREQUENCY.format_list)
]


class VorParameters(OculomotorParameters):
    trials: int = parameter(16, "blocks of 5 s, in each condition", OURS, ge=1)
    frequency: Frequency = parameter(0.6 * Hz, "of the head's turning", CLOPATH)
    gain_up: Number = parameter(2.0, "the gain that leaves no slip; it starts at 1", OURS, gt=1)
    gain_down: Number = parameter(0.25, "the same", OURS, ge=0, lt=1)
    gain_reversed: Number = parameter(-0.5, "the same", OURS, lt=0)
    frequencies: Frequencies = parameter([1, 2, 3, 4] * Hz, "at which each trace is tried", OURS)
    gain_tried: Number = parameter(1.5, "the gain that is trained at those", OURS, gt=1)
    visual_delay: Delay = parameter(100 * ms, "from slip on the retina to the olive", PORRILL)
    tau_short_trace: Duration = parameter(5 * ms, "a trace that ignores the delay", OURS)
    rest_between_trials: bool = parameter(False, "the head never stops", OURS)
    vestibular_share: Number = parameter(0.3, "of the mossy fibres", OURS, ge=0, le=1)
    vestibular_depth: Number = parameter(0.6, "their input at its peak", OURS, ge=0)
    slip_strength: Number = parameter(0.15, "a fast slip, as an error", OURS, ge=0)
    slip_saturation: Number = parameter(0.2, "a slip that counts as fast", OURS, gt=0)
    eye_gain: Number = parameter(1.3, "the eye's velocity for an output of 1", OURS, ge=0)

    def check(self) -> None:
        super().check()
        low, high = FREQUENCY_RANGE
        for value in (self.frequency, *self.frequencies):
            if not low <= value <= high:
                raise InputError(
                    f"The head can turn at {FREQUENCY.format(low)} to {FREQUENCY.format(high)}, "
                    f"got {FREQUENCY.format(value)}."
                )
        if np.any(np.diff(self.frequencies) <= 0):
            raise InputError("frequencies must be in increasing order.")


def with_task(circuit: Circuit) -> Circuit:
    """The brainstem gives a gain of 1. The weight of `scene` is minus the wanted gain."""
    p: Any = circuit.resolved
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


@dataclass(frozen=True)
class Training:
    """Arrays are by subject and condition."""

    response: Array
    """Gain and phase as a complex number, by block: a test, the training, and a test."""
    last_cycles: Array
    """The velocities of head and eye in the last test."""
    states: list[State]


def _train(
    setup: Setup,
    simulator: Runner,
    starts: list[list[State]],
    conditions: list[tuple[Quantity, float]],
) -> Training:
    """Each condition is a frequency and a gain, and has its own subjects in `starts`. A test is in
    the dark, with learning off."""
    p: Any = setup.parameters
    grid = _block_grid(p)
    lit = np.array([0.0, *[1.0] * p.trials, 0.0])
    vary = {"instruction.w": lit} | dict.fromkeys(setup.circuit.learning_off(), lit)
    phases = [
        Phase(
            lit.size,
            grid.duration,
            {"head.frequency": frequency, "scene.w": -gain, "brainstem.w": -1.0},
            vary,
            each_step=["head.signal", "eye.velocity"],
            stride=grid.stride,
            label="turning",
        )
        for frequency, gain in conditions
    ]
    # Each condition gets noise of its own.
    copies = [
        replace(state, streams=replace(state.streams, copy=k))
        for subject in zip(*starts, strict=True)
        for k, state in enumerate(subject)
    ]
    outcomes = simulator.run(copies, phases * setup.subjects)
    signal, velocity = (grid.values(outcomes, key) for key in ("head.signal", "eye.velocity"))
    regressors = np.concatenate([signal, np.ones_like(velocity)], axis=-1)
    in_phase, leading, _ = np.moveaxis((np.linalg.pinv(regressors) @ -velocity)[..., 0], -1, 0)
    shape = (setup.subjects, len(conditions))
    last = np.stack([signal[:, -1, :, 0], velocity[:, -1, :, 0]], axis=1)
    return Training(
        (in_phase + 1j * leading).reshape(*shape, -1),
        last.reshape(*shape, *last.shape[1:]),
        list(map(to_save, outcomes.states[:: len(conditions)])),
    )


def _block_grid(p: Any) -> Grid:
    return Grid.of(p.dt, 10, 10, BLOCK_MS - 10)


def experiment(setup: Setup) -> Findings:
    p: Any = setup.parameters
    grid = _block_grid(p)
    recorded = 3 * grid.samples * (p.trials + 2) * max(3, len(p.frequencies))
    simulator, start = setup.start(with_task(setup.circuit), recorded)
    targets = {"gain up": p.gain_up, "gain down": p.gain_down, "reversal": p.gain_reversed}
    others = setup.other_groups(simulator, start)
    by_gain = [(p.frequency, gain) for gain in targets.values()]
    slow = _train(setup, simulator, [start, others, others], by_gain)
    short = with_task(setup.circuit.as_group("short trace", tau_eligibility=p.tau_short_trace))
    by_frequency = [(frequency, p.gain_tried) for frequency in p.frequencies]
    traces = {"matched": simulator, "short": setup.simulator(short)}
    starts = [others] * len(by_frequency)
    fast = np.stack([_train(setup, it, starts, by_frequency).response for it in traces.values()], 1)
    errors = abs(fast - p.gain_tried)
    course = ("subject", "condition", "block")
    data = xr.Dataset(
        {
            "target_gain": ("condition", list(targets.values())),
            "gain": (course, abs(slow.response)),
            # From −90°, so that a reversed response does not flicker between ±180°.
            "phase": (
                course,
                (np.angle(slow.response, deg=True) + 90) % 360 - 90,
                {"units": "deg"},
            ),
            "head_velocity": ("time", slow.last_cycles[0, 0, 0]),
            "eye_velocity": (("subject", "condition", "time"), slow.last_cycles[:, :, 1]),
            "slip": (("subject", "trace", "frequency", "block"), errors / (p.gain_tried - 1)),
        },
        coords={
            "condition": list(targets),
            "block": np.arange(p.trials + 2),
            "trace": list(traces),
            "frequency": ("frequency", np.asarray(p.frequencies), HZ),
            "time": ("time", grid.times, MS),
        },
        attrs={"block_ms": float(grid.duration / ms), "delay_ms": float(p.visual_delay / ms)},
    )
    notes = setup.continuation("the condition gain up") if setup.repeats_experiment else []
    return Findings(data, slow.states, notes)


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
    controls={
        NO_DELAY: Control("Slip reaches the olive at once.", {"visual_delay": 0 * ms}),
        SHORT_TRACE: Control("Both traces are short.", {"tau_eligibility": 5 * ms}),
    },
    quick={"trials": 2, "frequencies": [1, 3] * Hz},
    parameters=VorParameters,
    experiment=experiment,
    claims=claims,
    figure=draw,
    subjects=2,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
