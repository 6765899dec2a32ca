"""The ACDC loop with its teacher: training it, and playing it back under conditions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np
from brian2 import Quantity, ms

from triloop.circuits import Circuit, Pathway, Wire
from triloop.core.state import Array, State
from triloop.engine import Outcome, Phase
from triloop.protocols.acdc.parameters import AFTER_LAST_TARGET, SequenceParameters
from triloop.protocols.setup import Setup
from triloop.tasks.sequence import pacemaker, predecessors, teacher

HEBBIAN_PATHWAYS = ("recurrent", "cortex_go")
MOST_SAMPLES = 4000


@dataclass(frozen=True)
class Playback:
    """Times are in ms, and NaN where an action did not fire."""

    onsets: Array
    """By subject, condition and action: in the trial of the action's own cue."""
    whole: Array
    """By subject and condition: every action fired, in order, and only for its own cue."""
    each_trial: Mapping[str, Array]
    """Further times, indexed like `onsets`."""
    traces: Mapping[str, Array]
    """By subject, condition, sample and unit, with the cues' trials one after the other."""
    times: Array


def with_teacher(circuit: Circuit) -> Circuit:
    p: Any = circuit.resolved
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


class Lab:
    """A group of networks. `probes` adds to the circuit what an experiment needs later, and
    the `watched` variables are recorded in each training trial. `other` is the circuit of a
    further group, which starts afresh."""

    def __init__(
        self,
        setup: Setup,
        probes: Callable[[Circuit], Circuit] | None = None,
        paced: bool = False,
        watched: Sequence[str] = (),
        other: Circuit | None = None,
    ) -> None:
        self.setup = setup
        self.p: SequenceParameters = setup.parameters
        self.duration: Quantity = self.p.duration
        self.actions, self.cues = self.p.channels()
        self.cue_of = np.repeat(np.arange(self.cues), [len(times) for times in self.p.targets])
        circuit = with_teacher(other or setup.circuit)
        if paced or self.p.sound:
            pacing = Pathway("pacing", "pacemaker", "go.modulation", 1.0)
            circuit = circuit.with_parts(pacemaker(self.actions), pacing)
        self.circuit = probes(circuit) if probes else circuit
        samples = min(MOST_SAMPLES, self.cues * float(self.duration / self.p.dt))
        playback = samples * ((self.p.units or 0) + 3 * self.actions)
        training = self.actions * (self.p.trials or 0)
        if other:
            self.simulator, self.states = setup.simulator(self.circuit), setup.newborn(self.circuit)
        else:
            self.simulator, self.states = setup.start(self.circuit, max(playback, training))
        self._watched = ("teacher.onset", *watched)
        self._history: list[list[Outcome]] = [[] for _ in self.states]

    @property
    def now(self) -> SequenceParameters:
        """The parameters as they are after the training so far."""
        parameters: SequenceParameters = self.setup.parameters_after(self.states)
        return parameters

    def add_groups(self, settings: Sequence[Mapping[str, Any]]) -> None:
        """After the subjects themselves, a group of copies for each of the settings."""
        others = self.setup.other_groups(self.simulator, self.states)
        self.states += [state.with_values(own) for own in settings for state in others]
        self._history = [[] for _ in self.states]

    @property
    def history(self) -> Array:
        """The training onsets in ms, by subject, trial and action."""
        return in_ms(self.watched("teacher.onset"))

    def watched(self, key: str) -> Array:
        width = self.circuit.populations[key.partition(".")[0]].size
        table = np.full((len(self.states), self.trials.max(), width), np.nan)
        for padded, blocks, trials in zip(table, self._history, self.trials, strict=True):
            rows = [outcome.each_trial[key] for outcome in blocks]
            padded[:trials] = np.concatenate([np.empty((0, width)), *rows])
        return table

    @property
    def trials(self) -> Array:
        return np.array([sum(outcome.trials for outcome in blocks) for blocks in self._history])

    def train(self) -> None:
        """All rules at once or, with `freeze_order`, the timing rule alone in the end."""
        p = self.p
        frozen: dict[str, float] = {}
        budget = (p.max_trials or 0) if p.trials is None else p.trials
        # An earlier run's verdict is about its own targets.
        self.states = [state.with_values({"teacher.exact": 0.0}) for state in self.states]
        if p.freeze_order:
            unfinished = [not np.all(s.values.get("teacher.passed", 0)) for s in self.states]
            self._teach("learning the order", [budget * u for u in unfinished], frozen, "passed")
            frozen |= self.circuit.learning_off(*HEBBIAN_PATHWAYS)
        goal = None if p.trials is not None else "passed" if p.tolerance is None else "exact"
        label = "learning the timing" if p.freeze_order else "training"
        self._teach(label, [budget - int(done) for done in self.trials], frozen, goal)

    def play(
        self,
        conditions: Mapping[str, Any] | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        repeats: int = 1,
        duration: Quantity | None = None,
        each_trial: Sequence[str] = (),
        traces: Sequence[str] = (),
        most_samples: float = MOST_SAMPLES,
        states: Sequence[State] | None = None,
    ) -> Playback:
        """Show each cue with learning off, once for each row of the tables in `conditions`."""
        conditions = conditions or {}
        rows = repeats * max(map(len, conditions.values()), default=1)
        duration = self.duration if duration is None else duration
        steps = round(float(duration / self.p.dt))
        stride = max(1, ceil(self.cues * steps / most_samples))
        tables = {k: np.repeat(v, repeats * self.cues, axis=0) for k, v in conditions.items()}
        phase = Phase(
            rows * self.cues,
            duration,
            set={**self.circuit.learning_off(), "teacher.teaching": 0, **(settings or {})},
            vary=tables | self._cues(0, rows * self.cues),
            each_trial=("teacher.onset", *each_trial),
            each_step=traces,
            stride=stride,
            label="playing back",
        )
        outcomes = self.simulator.run(states or self.states, phase)

        def by_cue(key: str) -> Array:
            stacked = outcomes.per_trial(key)
            return in_ms(stacked.reshape(len(outcomes), rows, self.cues, self.actions))

        def own(key: str) -> Array:
            return by_cue(key)[:, :, self.cue_of, np.arange(self.actions)]

        def joined(key: str) -> Array:
            stacked = outcomes.per_step(key, np.float32)
            return stacked.reshape(len(outcomes), rows, -1, stacked.shape[-1])

        onsets = own("teacher.onset")
        fired = np.isfinite(by_cue("teacher.onset")).sum((2, 3))
        previous = predecessors(self.p.targets)
        before = np.where(previous == np.arange(self.actions), 0, onsets[..., previous])
        sampled = steps * np.arange(self.cues)[:, None] + np.arange(stride, steps + 1, stride)
        return Playback(
            onsets=onsets,
            whole=(onsets > before).all(-1) & (fired == self.actions),
            each_trial={key: own(key) for key in each_trial},
            traces={key: joined(key) for key in traces},
            times=np.round(sampled.ravel() * float(self.p.dt / ms), 6),
        )

    def play_at(self, gains: Sequence[float]) -> Playback:
        # A leaky Go unit slows down more than in proportion to its gain.
        gain = self.now.gain
        stretch = max(1.0, 1.25 * gain / min(gains)) if gain else 1.0
        return self.play({"go.gain": gains}, duration=stretch * self.duration)

    def play_in_rhythm(self, pulses: Quantity, traces: Sequence[str] = ()) -> Playback:
        """Go's gain is zero except in a brief pulse at each of the given times."""
        settings = {
            "go.gain": 0,
            "pacemaker.centre": pulses,
            "pacemaker.height": self.now.pulse_gain,
            "pacemaker.half_width": self.p.pulse_half_width,
        }
        return self.play(settings=settings, duration=pulses[-1] + AFTER_LAST_TARGET, traces=traces)

    def _teach(
        self, label: str, trials: Sequence[int], frozen: Mapping[str, float], goal: str | None
    ) -> None:
        if not any(trials):
            return
        until = goal and f"teacher.{goal}"
        shared = Phase(0, self.duration, frozen, each_trial=self._watched, until=until)
        phases = [
            replace(shared, trials=n, vary=self._cues(state.trials_done, n), label=label)
            for n, state in zip(trials, self.states, strict=True)
        ]
        outcomes = self.simulator.run(self.states, phases)
        self.states = outcomes.states
        for blocks, outcome in zip(self._history, outcomes, strict=True):
            blocks.append(outcome)

    def _cues(self, first_trial: int, trials: int) -> dict[str, Array]:
        """The cues take turns."""
        if self.cues == 1:
            return {}
        shown = np.arange(first_trial, first_trial + trials) % self.cues
        return {"cortex.shown_cue": shown, "teacher.shown_cue": shown}


def in_ms(seconds: Array) -> Array:
    """The teacher leaves zero where nothing fired."""
    return np.where(seconds > 0, np.round(1000 * seconds, 6), np.nan)
