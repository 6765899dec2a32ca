"""A simulator that cuts phases at the trials where a user changes or records something.

Trials are counted from 1 over all that a subject has been through. Noise is keyed by that count,
so a phase that is cut gives what it would have given whole.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
from brian2 import second

from triloop.circuits import Circuit
from triloop.core.state import State, Streams
from triloop.engine import Outcome, Phase, Simulator
from triloop.experiment.recorder import Recorder


@dataclass
class Stage:
    """The circuit as it is from one trial on."""

    first_trial: int
    circuit: Circuit
    simulator: Simulator
    seed: int
    longest_trial: float = 0.0
    """In seconds, of those that it has run."""
    _initial: dict[int, State] = field(default_factory=dict)

    def initial_state(self, subject: int) -> State:
        if subject not in self._initial:
            self._initial[subject] = self.circuit.assembly.initial_state(
                Streams(self.seed, subject)
            )
        return self._initial[subject]


class Runner:
    def __init__(
        self, circuit: Circuit, seed: int, recorder: Recorder, make: Callable[[Circuit], Simulator]
    ) -> None:
        """`seed` drew the subjects' wiring, and `make` gives the plain simulator of a circuit."""
        self.circuit, self._recorder = circuit, recorder
        versions = [(trial, recorder.tapped(version)) for trial, version in circuit.timeline()]
        self.stages = [Stage(trial, it, make(it), seed) for trial, it in versions]
        self.outline = self.stages[0].simulator.outline
        self.seconds = 0.0
        self.furthest_trial = 0
        self.no_trials = Phase(0, self.outline.periods[-1] * self.outline.dt * second)
        self.switches = circuit.learning_off()
        self._is_frozen = not getattr(circuit.resolved, "learning", True)

    @property
    def changing(self) -> set[str]:
        return {key for stage in self.stages for key in stage.simulator.outline.changing}

    def admitted(self, state: State) -> State:
        """Without the values that a saved run or another circuit had, and that this one lacks."""
        known = self.outline.variables
        if len(self.stages) > 1 or all(key in known for key in state.values):
            return state
        return replace(state, values={key: it for key, it in state.values.items() if key in known})

    def run(self, states: Sequence[State], phases: Sequence[Phase]) -> list[Outcome]:
        if len(self.stages) == 1 and not self._recorder.trials:
            outcomes = self._run_in(self.stages[0], list(states), list(phases))
        else:
            outcomes = self._in_pieces(list(states), phases)
        self.seconds += sum(outcome.seconds for outcome in outcomes)
        self.furthest_trial = max(self.furthest_trial, *(o.state.trials_done for o in outcomes))
        return outcomes

    def completed(self, state: State) -> State:
        """With the parts that later stages add, so that all subjects have the same ones."""
        if len(self.stages) == 1:
            return state
        return _with_new_parts(state, self.stages[-1].initial_state(state.streams.subject))

    def _run_in(
        self, stage: Stage, states: list[State], phases: list[Phase], records: bool = False
    ) -> list[Outcome]:
        if self._is_frozen or len(self.stages) > 1:
            own = stage.circuit.learning_off()
            phases = [self._with_switches(phase, own) for phase in phases]
        durations = [float(phase.duration) for phase in phases if phase.trials]
        stage.longest_trial = max([stage.longest_trial, *durations])
        if records:
            return self._recorder.run(stage.simulator, stage.circuit, states, phases)
        return stage.simulator.run(states, phases)

    def _with_switches(self, phase: Phase, own: Mapping[str, float]) -> Phase:
        """A stage has switches only for its own rules. Without `learning`, all of them are off."""
        dropped = self.switches.keys() - (() if self._is_frozen else own)

        def kept(values: Mapping[str, Any]) -> dict[str, Any]:
            return {key: value for key, value in values.items() if key not in dropped}

        settings = {**kept(phase.set), **(own if self._is_frozen else {})}
        return replace(phase, set=settings, vary=kept(phase.vary), drive=kept(phase.drive))

    def _in_pieces(self, states: list[State], phases: Sequence[Phase]) -> list[Outcome]:
        cuts = {stage.first_trial - 1 for stage in self.stages}
        spans = [
            (s.trials_done, s.trials_done + p.trials) for s, p in zip(states, phases, strict=True)
        ]
        cuts |= self._recorder.cuts(min(spans)[0], max(last for _, last in spans))
        pieces: list[list[Outcome]] = [[] for _ in states]
        going = set(range(len(states)))
        for begin, end in pairwise([*sorted(cuts), sys.maxsize]):
            # A phase of no trials is run too, for the shapes of its recordings.
            due = [
                k
                for k in sorted(going)
                if spans[k][0] < end and (begin < spans[k][1] or not pieces[k])
            ]
            if not due:
                continue
            *past, stage = (it for it in self.stages if it.first_trial <= begin + 1)
            cut = [_piece(phases[k], spans[k][0], begin, end) for k in due]
            # A variable that the phase sets, and the run then changes, is set only once.
            changing = stage.simulator.outline.changing
            cut = [
                replace(p, set={key: v for key, v in p.set.items() if key not in changing})
                if pieces[k]
                else p
                for k, p in zip(due, cut, strict=True)
            ]
            starts = [states[k] for k in due]
            if len(self.stages) > 1:
                starts = [_entering(stage, past, state) for state in starts]
            outcomes = self._run_in(stage, starts, cut, self._recorder.wants(begin + 1))
            for k, outcome in zip(due, outcomes, strict=True):
                pieces[k].append(outcome)
                states[k], until = outcome.state, phases[k].until
                if until and outcome.trials and np.all(outcome.state.values[until]):
                    going.remove(k)
        return list(map(_joined, pieces))


def _piece(phase: Phase, done: int, begin: int, end: int) -> Phase:
    rows = slice(max(begin - done, 0), min(end - done, phase.trials))
    return replace(
        phase,
        trials=max(rows.stop - rows.start, 0),
        vary={key: np.asarray(table)[rows] for key, table in phase.vary.items()},
    )


def _joined(pieces: Sequence[Outcome]) -> Outcome:
    def rows(kind: str) -> dict[str, Any]:
        tables = [getattr(piece, kind) for piece in pieces]
        return {key: np.concatenate([table[key] for table in tables]) for key in tables[0]}

    trials, seconds = (sum(getattr(p, name) for p in pieces) for name in ("trials", "seconds"))
    firsts = np.cumsum([0, *(piece.trials for piece in pieces)])
    spikes = {
        name: np.concatenate(
            [it.spikes[name] + [k, 0, 0] for it, k in zip(pieces, firsts, strict=False)]
        )
        for name in pieces[0].spikes
    }
    steps = np.concatenate([piece.steps for piece in pieces])
    recorded = rows("each_trial"), rows("each_step")
    return Outcome(pieces[-1].state, trials, *recorded, seconds, steps, spikes)


def _with_new_parts(state: State, new: State) -> State:
    return replace(
        state, values={**new.values, **state.values}, wiring={**new.wiring, **state.wiring}
    )


def _entering(stage: Stage, past: Sequence[Stage], state: State) -> State:
    """The state with the stage's settings and parts.

    A setting that no stage has given is the protocol's own. It defines a group, and so stays.
    """
    outline, subject = stage.simulator.outline, state.streams.subject
    new, earlier = stage.initial_state(subject), [it.initial_state(subject).values for it in past]
    settings = {
        key: value
        for key, value in new.values.items()
        if key not in outline.changing
        and any(
            key in old and np.array_equal(old[key], state.values.get(key, np.nan))
            for old in earlier
        )
    }
    state = _with_new_parts(state.with_values(settings), new)
    return replace(
        state,
        values={key: value for key, value in state.values.items() if key in outline.variables},
        wiring={name: pairs for name, pairs in state.wiring.items() if name in outline.synapses},
        delays=new.delays,
    )
