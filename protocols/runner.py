"""A simulator that cuts phases at the trials where a user changes or records something.

Trials are counted from 1 over all that a subject has been through. Noise is keyed by that count,
so a phase that is cut gives what it would have given whole.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from triloop.circuits import Circuit
from triloop.core.state import State, Streams
from triloop.engine import Outcome, Phase, Simulator
from triloop.protocols.outcomes import Outcomes
from triloop.protocols.recording import Recorder


@dataclass
class _Stage:
    first_trial: int
    circuit: Circuit
    simulator: Simulator
    adjust: Callable[[State], State] = field(default=lambda state: state)


class Runner:
    def __init__(
        self, circuit: Circuit, seed: int, recorder: Recorder, make: Callable[[Circuit], Simulator]
    ) -> None:
        """`seed` drew the subjects' wiring, and `make` gives the plain simulator of a circuit."""
        self._recorder = recorder
        self._stages: list[_Stage] = []
        for first_trial, version in circuit.timeline():
            version = recorder.tapped(version)
            stage = _Stage(first_trial, version, make(version))
            if self._stages:
                stage.adjust = _adjusting(self._stages[0].circuit, stage, seed)
            self._stages.append(stage)
        self.outline = self._stages[0].simulator.outline
        self.seconds = 0.0
        self.furthest_trial = 0

    @property
    def changing(self) -> set[str]:
        return {key for stage in self._stages for key in stage.simulator.outline.changing}

    def run(self, states: Sequence[State], phase: Phase | Sequence[Phase]) -> Outcomes:
        if len(self._stages) == 1 and not self._recorder.variables:
            outcomes = self._stages[0].simulator.run(states, phase)
        else:
            phases = [phase] * len(states) if isinstance(phase, Phase) else phase
            outcomes = self._in_pieces(list(states), phases)
        self.seconds += sum(outcome.seconds for outcome in outcomes)
        self.furthest_trial = max(self.furthest_trial, *(o.state.trials_done for o in outcomes))
        return Outcomes(outcomes)

    def _in_pieces(self, states: list[State], phases: Sequence[Phase]) -> list[Outcome]:
        cuts = {stage.first_trial - 1 for stage in self._stages}
        cuts |= {edge for trial in self._recorder.trials for edge in (trial - 1, trial)}
        spans = [
            (s.trials_done, s.trials_done + p.trials) for s, p in zip(states, phases, strict=True)
        ]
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
            stage = next(s for s in reversed(self._stages) if s.first_trial <= begin + 1)
            cut = [_piece(phases[k], spans[k][0], begin, end) for k in due]
            # A variable that the phase sets, and the run then changes, is set only once.
            changing = stage.simulator.outline.changing
            cut = [
                replace(p, set={key: v for key, v in p.set.items() if key not in changing})
                if pieces[k]
                else p
                for k, p in zip(due, cut, strict=True)
            ]
            starts = [stage.adjust(states[k]) for k in due]
            if begin + 1 in self._recorder.trials:
                outcomes = self._recorder.run(stage.simulator, stage.circuit, starts, cut)
            else:
                outcomes = stage.simulator.run(starts, cut)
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
    return Outcome(pieces[-1].state, trials, rows("each_trial"), rows("each_step"), seconds)


def _adjusting(first: Circuit, stage: _Stage, seed: int) -> Callable[[State], State]:
    """Gives a state the settings and the new parts by which the stage differs from the first."""
    outline = stage.simulator.outline

    @cache
    def differences(subject: int) -> tuple[State, dict[str, Any]]:
        old, new = (
            c.assembly.initial_state(Streams(seed, subject)) for c in (first, stage.circuit)
        )
        return new, {
            key: value
            for key, value in new.values.items()
            if key not in outline.changing
            and not np.array_equal(value, old.values.get(key, np.nan))
        }

    def adjust(state: State) -> State:
        new, settings = differences(state.streams.subject)
        values = {**new.values, **state.values, **settings}
        return replace(
            state,
            values={key: value for key, value in values.items() if key in outline.variables},
            wiring={**new.wiring, **state.wiring},
        )

    return adjust
