"""The ACDC loop with its teacher: training it, and playing it back."""

from collections.abc import Mapping
from math import ceil
from typing import Any, TypeVar

import numpy as np
import xarray as xr
from brian2 import Quantity

from triloop.circuits import Circuit, Wire
from triloop.circuits.acdc.loop import anatomy
from triloop.experiment import (
    MS,
    Array,
    ByTrial,
    Cohort,
    Final,
    Pulse,
    Schedule,
    Subject,
    Trace,
    Trial,
    in_ms,
    require_known,
)
from triloop.experiment.trials import trials_in
from triloop.tasks.acdc.parameters import PRESETS, SequenceParameters
from triloop.tasks.acdc.sequence import predecessors, teacher

HEBBIAN_PATHWAYS = ("recurrent", "cortex_go")
MOST_SAMPLES = 4000
ONSET = {"onset": Final("teacher.onset", dim="action")}
_P = TypeVar("_P", bound=SequenceParameters)


def sequence_learner(preset: str = "robust", **parameters: Any) -> Circuit[SequenceParameters]:
    """The ACDC loop with the parameters of a sequence to learn, and of the size that it needs.

    Parameters
    ----------
    preset : {"robust", "paper"}
    **parameters
        Any that override the preset's, such as `targets=[200, 450] * ms`.
    """
    require_known("preset", preset, PRESETS)
    values = PRESETS[preset] | SequenceParameters.read_files(parameters)
    return Circuit(SequenceParameters(**values), anatomy)


def with_teacher(circuit: Circuit[SequenceParameters]) -> Circuit:
    """Join the teacher, which times each action and reports its error. For `Cohort.adapted`.

    Parameters
    ----------
    circuit : Circuit
        Such as `sequence_learner` gives.
    """
    p = circuit.resolved
    previous = predecessors(p.targets)
    errors = [port for port in circuit.ports if port.endswith((".onset_error", ".interval_error"))]
    return circuit.with_parts(
        teacher(p.targets, p.dt, p.duration, p.pass_window, p.time_by_peak),
        Wire("action.a", "teacher.activity"),
        Wire("teacher.onset", "teacher.previous_onset", previous),
        Wire("teacher.passed", "teacher.previous_passed", previous),
        Wire("teacher.closed", "go.closed"),
        Wire("teacher.withheld", "action.withheld"),
        *(Wire(f"teacher.{port.partition('.')[2]}", port) for port in errors),
    )


def train(
    cohort: Cohort[_P], record: Mapping[str, Final] | None = None
) -> tuple[Cohort[_P], xr.Dataset]:
    """Teach the sequence: by all rules at once or, with `freeze_order`, by timing alone in the end.

    Parameters
    ----------
    cohort : Cohort
        Networks `with_teacher`.
    record : mapping, optional
        Further values to record at the end of each trial.

    Returns
    -------
    Cohort
        The trained networks.
    xarray.Dataset
        The number of `trials`, and each action's `onset` in them: in ms, or NaN if it did not fire.
    """
    p, measures = cohort.parameters, {**ONSET, **(record or {})}
    budget = p.max_trials if p.trials is None else p.trials
    # An earlier run's verdict is about its own targets.
    cohort, stages = cohort.with_values({"teacher.exact": 0.0}), []
    before: dict[object, int] = {}

    def trials_left(subject: Subject) -> int:
        key = subject.number, *subject.labels.values()
        return budget + before.setdefault(key, subject.trials_done) - subject.trials_done

    def lessons(subject: Subject, count: int, frozen: Mapping[str, float]) -> Trial:
        cues = _cues(p, np.arange(subject.trials_done, subject.trials_done + count))
        return Trial("lesson", duration=p.duration, set={**frozen, **cues}) * (1 if cues else count)

    def of_order(subject: Subject) -> Trial:
        left = trials_left(subject)
        return lessons(subject, 0 if subject.value("teacher.passed").all() else left, {})

    frozen: dict[str, float] = {}
    if p.freeze_order:
        stages.append(
            cohort.run(of_order, measures, until="teacher.passed", label="learning the order")
        )
        cohort, frozen = stages[-1].cohort, cohort.circuit.learning_off(*HEBBIAN_PATHWAYS)
    goal = "teacher.passed" if p.tolerance is None else "teacher.exact"
    stages.append(
        cohort.run(
            lambda subject: lessons(subject, trials_left(subject), frozen),
            measures,
            until=goal if p.trials is None else None,
            label="learning the timing" if p.freeze_order else "training",
        )
    )
    counts = [stage.trials for stage in stages]
    trials = sum(counts[1:], counts[0])
    history = xr.Dataset({"trials": trials}, {"trial": 1 + np.arange(int(trials.max()))})
    # Subjects leave the first stage after different numbers of trials.
    has_run = np.concatenate(
        [np.arange(it.values.max()) < it.values[..., None] for it in counts], -1
    )
    for name in measures:
        first, rows = stages[0][name], [stage.values(name) for stage in stages]
        shape = (*trials.shape, history.sizes["trial"], *first.shape[trials.ndim + 1 :])
        table = np.full(shape, np.nan)
        table[history.trial.values <= trials.values[..., None]] = np.concatenate(rows, trials.ndim)[
            has_run
        ]
        history[name] = first.dims, _fired(table) if name in ONSET else table, first.attrs
    return stages[-1].cohort, history


def playback(
    p: SequenceParameters,
    *stimuli: Pulse,
    duration: Quantity | None = None,
    set: Mapping[str, Any] | None = None,
) -> Trial:
    """A trial for each cue, with learning off and with no help from the teacher.

    Parameters
    ----------
    p : SequenceParameters
        As `cohort.parameters` has them.
    *stimuli : Pulse
    duration : Quantity, optional
        Of each trial, if not that of training.
    set : mapping, optional
        As for `Trial`, such as `{"go.gain": 1.5}`.
    """
    values = {"teacher.teaching": 0, **(set or {}), **_cues(p, np.arange(p.cues))}
    duration = p.duration if duration is None else duration
    return Trial("playback", *stimuli, duration=duration, learning=False, set=values)


def play(
    cohort: Cohort[SequenceParameters],
    playbacks: Schedule,
    record: Mapping[str, Trace | Final] | None = None,
    most_samples: float = MOST_SAMPLES,
) -> xr.Dataset:
    """Play the sequence back. This leaves no mark on the networks.

    Parameters
    ----------
    cohort : Cohort
    playbacks : Trial or list
        Each made by `playback`.
    record : mapping, optional
        Traces, in which the cues' trials follow each other, and further times of each action.
    most_samples : int
        Longer traces are sampled less often than at every step.

    Returns
    -------
    xarray.Dataset
        By `playback`: each action's `onset` in ms, or NaN if it did not fire, and whether the
        sequence was `whole`, with every action in order and only for its own cue.
    """
    p, measures = cohort.parameters, {**ONSET, **(record or {})}
    longest = max(trial.window[1] for trial in trials_in(playbacks) if trial.window)
    steps = round(longest / float(p.dt))
    stride = max(1, ceil(p.cues * steps / most_samples))
    recording = cohort.run(playbacks, measures, every=stride * p.dt, label="playing back")
    outer = recording.trials
    dims, data = (*outer.dims, "playback"), xr.Dataset(coords=outer.coords)
    by_cue = {
        name: (rows := recording.values(name)).reshape(
            *outer.shape, -1, p.cues, *rows.shape[outer.ndim + 1 :]
        )
        for name in measures
    }
    for name, measure in measures.items():
        if isinstance(measure, Final):
            data[name] = (
                (*dims, "action"),
                _fired(by_cue[name])[..., p.cue_of_action, np.arange(p.actions)],
                MS,
            )
            continue
        samples = by_cue[name].reshape(
            *by_cue[name].shape[: len(dims)], -1, *by_cue[name].shape[len(dims) + 2 :]
        )
        data[name] = (*dims, *recording[name].dims[len(dims) :]), samples.astype(np.float32)
        sampled = steps * np.arange(p.cues)[:, None] + np.arange(stride, steps + 1, stride)
        data.coords["time"] = "time", np.round(sampled.ravel() * in_ms(p.dt), 6), MS
    onsets, previous = data.onset.values, predecessors(p.targets)
    before = np.where(previous == np.arange(p.actions), 0, onsets[..., previous])
    fired = (by_cue["onset"] > 0).sum((-2, -1))
    return data.assign(whole=(dims, (onsets > before).all(-1) & (fired == p.actions)))


def _cues(p: SequenceParameters, trials: Array) -> dict[str, ByTrial]:
    """The cues take turns."""
    names = ("cortex.shown_cue", "teacher.shown_cue") if p.cues > 1 else ()
    return dict.fromkeys(names, ByTrial(trials % p.cues))


def _fired(times: Array) -> Array:
    """The teacher leaves zero where nothing fired."""
    return np.where(times > 0, np.round(times, 6), np.nan)
