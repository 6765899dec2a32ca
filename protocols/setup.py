"""What an experiment is given, and what it hands back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr

from triloop.circuits import Circuit
from triloop.core.errors import InputError
from triloop.core.limits import COPIES_OF_AN_OUTCOME, require_memory
from triloop.core.progress import Progress, no_progress
from triloop.core.result import Result
from triloop.core.snapshot import Snapshot
from triloop.core.state import State, Streams, Wiring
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
    _simulators: list[Runner] = field(default_factory=list)

    @property
    def parameters(self) -> Any:
        return self.circuit.resolved

    @property
    def birth_seed(self) -> int:
        """The seed that drew the wiring. A continued run's own seed draws only its noise."""
        return int(self.earlier.state.seed) if self.earlier else self.seed

    @property
    def held(self) -> dict[str, float]:
        """The settings with which a training phase obeys the parameter `learning`."""
        return {} if self.parameters.learning else self.circuit.learning_off()

    def generators(self, name: str, from_birth: bool = False) -> list[np.random.Generator]:
        """One for each subject. Those `from_birth` draw the same under a continued run's seed."""
        seed = self.birth_seed if from_birth else self.seed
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
            pairs = zip(states, saved.states, strict=False)
            states = [self._continued(*pair, simulator.outline.changing) for pair in pairs]
        return simulator, states

    def newborn(self, circuit: Circuit) -> list[State]:
        return [circuit.initial_state(self.birth_seed, k) for k in range(self.subjects)]

    def simulator(self, circuit: Circuit) -> Runner:
        """For a further circuit of the same experiment, whose subjects start afresh."""
        circuit.assembly.require_fits(self.subjects)
        runner = Runner(circuit, self.birth_seed, self.recorder, self._plain_simulator)
        self._simulators.append(runner)
        return runner

    def _plain_simulator(self, circuit: Circuit) -> Simulator:
        made = circuit.assembly.maker
        with circuit.locating_mistakes():
            return Simulator(made.model, self.engine, self.jobs, self.progress, made.kinship())

    @property
    def furthest_trial(self) -> int:
        return max((simulator.furthest_trial for simulator in self._simulators), default=0)

    def snapshot(self, states: Sequence[State]) -> xr.Dataset:
        changing = {key for simulator in self._simulators for key in simulator.changing}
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

    def _continued(self, new: State, old: State, variables: Sequence[str]) -> State:
        for name in self.circuit.pathways:
            if not _same_wiring(new.wiring[name], old.wiring[name]):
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


def _same_wiring(one: Wiring | None, other: Wiring | None) -> bool:
    return one is other if one is None or other is None else np.array_equal(one, other)
