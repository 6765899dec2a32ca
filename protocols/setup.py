"""What an experiment is given, and what it hands back."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from triloop.circuits import Circuit
from triloop.core.errors import InputError
from triloop.core.limits import COPIES_OF_AN_OUTCOME, require_memory
from triloop.core.progress import Progress, no_progress
from triloop.core.result import Result
from triloop.core.snapshot import Snapshot
from triloop.core.state import State, Streams, same_wiring
from triloop.engine import Simulator
from triloop.protocols.recording import Recorder
from triloop.protocols.runner import Runner

MS = {"units": "ms"}
HZ = {"units": "Hz"}
PERCENT = {"units": "%"}


@dataclass(frozen=True)
class Findings:
    data: xr.Dataset
    """Its subjects are numbered, and made the first dimension, when the result is put together."""
    states: Sequence[State]
    """What a later run continues from."""
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Setup:
    circuit: Circuit
    """With the user's adaptations and lesions, and without the task."""
    seed: int
    subjects: int
    engine: str = "native"
    jobs: int | None = None
    progress: Progress = no_progress
    earlier: Result | None = None
    """The run to continue from."""
    recorder: Recorder = field(default_factory=Recorder)
    repeats_experiment: bool = False
    """Whether the run to continue from was of this same experiment."""
    _simulators: list[Runner] = field(default_factory=list)

    @cached_property
    def parameters(self) -> Any:
        """Those that hold throughout the run. Reading one that changes in it is refused: take it
        from `parameters_after`, or from `Outcomes.parameter`."""
        first, *later = (stage.resolved.as_json() for _, stage in self.circuit.timeline())
        changing = {name for values in later for name in first if values[name] != first[name]}
        return _Unchanging(self.circuit.resolved, changing) if changing else self.circuit.resolved

    def parameters_after(self, states: Sequence[State]) -> Any:
        """Those of the next trial of the subject that has come furthest."""
        return self.circuit.at_trial(1 + max(state.trials_done for state in states)).resolved

    @property
    def birth_seed(self) -> int:
        """The seed that drew the wiring. A continued run's own seed draws only its noise."""
        return int(self.earlier.state.seed) if self.earlier else self.seed

    @cached_property
    def _fresh_seed(self) -> int:
        if not self.earlier:
            return self.seed
        return Streams(self.seed).key(f"after {int(self.earlier.state.trials_done[0])} trials")

    def generators(self, name: str, from_birth: bool = False) -> list[np.random.Generator]:
        """One for each subject. A continued run draws afresh, but for those `from_birth`."""
        seed = self.birth_seed if from_birth else self._fresh_seed
        return [Streams(seed, subject)(name) for subject in range(self.subjects)]

    @property
    def simulation_seconds(self) -> float:
        return sum(simulator.seconds for simulator in self._simulators)

    def start(self, circuit: Circuit, recorded: float = 0) -> tuple[Runner, list[State]]:
        """A simulator for the circuit joined to its task, and each subject's first state.

        `recorded` is the most numbers that a phase will record of one subject. Knowing it now
        lets a request that is too large be refused before any training.
        """
        require_memory(
            8 * COPIES_OF_AN_OUTCOME * self.subjects * recorded,
            f"the recordings of {self.subjects:,} subjects",
        )
        circuit.assembly.require_fits(self.subjects)
        self.recorder.require_found(circuit)
        states = self.newborn(circuit)
        saved = Snapshot.from_dataset(self.earlier.state) if self.earlier else None
        if saved:
            self._require_same_structure(saved)
        simulator = self.simulator(circuit)
        if saved:
            pairs, changing = zip(states, saved.states, strict=False), simulator.changing
            states = [self._continued(*pair, changing) for pair in pairs]
        return simulator, states

    def newborn(self, circuit: Circuit) -> list[State]:
        """The subjects as they were before any training. In a continued run they take up the
        saved count of trials, so that a change from a trial on reaches all groups together."""
        states = [circuit.initial_state(self.birth_seed, k) for k in range(self.subjects)]
        if not self.earlier:
            return states
        done = self.earlier.state.trials_done.values.tolist()
        return [
            replace(state, streams=Streams(self._fresh_seed, k), trials_done=trials)
            for k, (state, trials) in enumerate(zip(states, done, strict=False))
        ]

    def other_groups(self, simulator: Runner, states: list[State]) -> list[State]:
        """Where the groups start that are not saved, if the saved one starts from `states`.

        When an experiment is continued, those states have had the saved group's training, which
        a control group must not have had.
        """
        return self.newborn(simulator.circuit) if self.repeats_experiment else states

    def continuation(self, group: str, schedule_restarts: bool = False) -> list[str]:
        """The note for a continued run, in which only this group has had earlier training."""
        if not self.earlier:
            return []
        again = " The schedule started again, with fresh draws." if schedule_restarts else ""
        return [f"Only {group} was continued. The others started afresh.{again}"]

    def simulator(self, circuit: Circuit) -> Runner:
        """For a further circuit of the same experiment, whose subjects start afresh."""
        circuit.assembly.require_fits(self.subjects)
        runner = Runner(circuit, self.birth_seed, self.recorder, self._plain_simulator)
        self._simulators.append(runner)
        return runner

    def _plain_simulator(self, circuit: Circuit) -> Simulator:
        made = circuit.assembly.maker
        with circuit.locating_mistakes():
            how = self.engine, self.jobs, self.progress, made.kinship()
            return Simulator(made.model, *how, frozen=True)

    @property
    def furthest_trial(self) -> int:
        return max((simulator.furthest_trial for simulator in self._simulators), default=0)

    def require_windows_reached(self) -> None:
        """Only the experiment knows how long its trials are, so this waits for the run."""
        longest: dict[tuple[str, str, float], float] = {}
        for stage in (stage for runner in self._simulators for stage in runner.stages):
            anatomy = stage.circuit.anatomy
            for kind, part, start in anatomy.windows if stage.longest_trial else ():
                key = kind, part, float(start)
                longest[key] = max(longest.get(key, 0), stage.longest_trial - float(anatomy.dt) / 2)
        for (kind, part, start), last_step in longest.items():
            if start >= last_step:
                raise InputError(
                    f"The {kind} of {part} starts at {1000 * start:g}ms, but every trial is over "
                    f"by then: the last time step is at {1000 * last_step:g}ms."
                )

    @property
    def notes(self) -> list[str]:
        """On the user's changes that did not reach every group, or did not come at their trial."""
        groups: dict[str, dict[str, None]] = {}
        for circuit in (stage.circuit for it in self._simulators for stage in it.stages):
            for change in circuit.anatomy.left_out if circuit.variant else ():
                assert circuit.variant
                groups.setdefault(change, {})[circuit.variant.name] = None
        notes = [
            f"{change[0].upper()}{change[1:]} is left out of these groups, which lack the part or "
            f"are defined by its equations: {'; '.join(names)}."
            for change, names in groups.items()
        ]
        last = self.furthest_trial
        return notes + [
            f"The change from trial {trial} on never came: the run has {last} trials."
            for trial, _ in self.circuit.timeline()[1:]
            if trial > last
        ]

    def snapshot(self, states: Sequence[State]) -> xr.Dataset:
        changing = {key for simulator in self._simulators for key in simulator.changing}
        if len({frozenset(state.values) for state in states if self.circuit.later}) > 1:
            states = list(map(self._simulators[0].completed, states))
        return Snapshot(states, self.circuit.structure()).to_dataset(changing, self.birth_seed)

    def _require_same_structure(self, saved: Snapshot) -> None:
        if self.subjects > len(saved.states):
            raise InputError(
                f"Cannot continue {self.subjects} subjects: the saved run has {len(saved.states)}."
            )
        now = self.circuit.structure()
        names = dict.fromkeys([*now, *saved.structure])
        if differing := [name for name in names if now.get(name) != saved.structure.get(name)]:
            raise InputError(
                "Cannot continue from a circuit of another structure: the size or the equations "
                f"of {', '.join(differing)} differ from those saved."
            )

    def _continued(self, new: State, old: State, variables: Collection[str]) -> State:
        for name in self.circuit.pathways:
            if not same_wiring(new.wiring[name], old.wiring[name]):
                raise InputError(
                    "Cannot continue from a circuit of another structure: the wiring of "
                    f"{name} differs from that saved."
                )
        return replace(
            new.with_values({key: value for key, value in old.values.items() if key in variables}),
            streams=Streams(self.seed, new.streams.subject),
            trials_done=old.trials_done,
            pending=old.pending,
        )


@dataclass(frozen=True)
class _Unchanging:
    """A task or an analysis that read a parameter once would not follow its change."""

    _parameters: object
    _changing: Collection[str]

    def __getattr__(self, name: str) -> Any:
        if name in self._changing:
            raise InputError(
                f"{name} cannot change in a run of this protocol, whose task or analysis needs "
                "one value of it throughout."
            )
        return getattr(self._parameters, name)
