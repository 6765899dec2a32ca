"""What all the cohorts of one run share: its seed and engine, its simulators and its notes."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import xarray as xr

from triloop.circuits import Circuit
from triloop.core.errors import InputError
from triloop.core.progress import Progress, no_progress
from triloop.core.result import Result
from triloop.core.snapshot import Snapshot
from triloop.core.state import State, Streams
from triloop.engine import Simulator
from triloop.experiment.continuing import (
    Parts,
    carried_over,
    notes_on_edits,
    require_to_fit,
    saved_parts,
)
from triloop.experiment.phases import Needs
from triloop.experiment.recorder import Recorder
from triloop.experiment.stages import Runner

Change = Callable[[Circuit], Circuit]
Renewal = Literal["each run", "with the seed", "never"]


@dataclass(frozen=True)
class Kept:
    """The networks that a result saves."""

    circuit: Circuit
    states: Sequence[State]
    name: str = "the first group"
    schedule_restarts: bool = False
    without: Collection[str] = ()


@dataclass(eq=False)
class Session:
    circuit: Circuit
    """With the user's adaptations and lesions, and without the task."""
    seed: int
    subjects: int
    engine: str = "native"
    jobs: int | None = None
    progress: Progress = no_progress
    saved: Result | None = None
    """The run to continue from."""
    repeats_experiment: bool = False
    """Whether the run to continue from was of this same experiment."""
    recorder: Recorder = field(default_factory=Recorder)

    def __post_init__(self) -> None:
        self.kept: Kept | None = None
        self.latest: Kept | None = None
        """Where the last run of trials left the main group."""
        self.own_notes: list[str] = []
        self.has_fresh_groups = False
        self._runners: list[Runner] = []
        # Circuits are told apart by identity. Each entry holds its circuit, and so its id.
        self._changed: dict[tuple[int, Change], tuple[Circuit, Circuit]] = {}
        self._first: dict[tuple[int, bool], tuple[Circuit, list[State]]] = {}
        self._needs: dict[int, tuple[Circuit, Needs, Runner | None]] = {}
        self._edits: list[str] | None = None
        """Notes on how the first circuit that was continued differs from the saved one."""

    @property
    def wiring_seed(self) -> int:
        """A continued run's own seed draws only its noise."""
        return int(self.saved.state.seed) if self.saved else self.seed

    def streams(self, subject: int, renewed: Renewal) -> Streams:
        seeds = {
            "each run": self._fresh_seed,
            "with the seed": self.seed,
            "never": self.wiring_seed,
        }
        if renewed not in seeds:
            raise InputError(f"renewed is one of {', '.join(map(repr, seeds))}; got {renewed!r}.")
        return Streams(seeds[renewed], subject)

    def changed(self, circuit: Circuit, change: Change) -> Circuit:
        if (key := (id(circuit), change)) not in self._changed:
            if not isinstance(made := change(circuit), Circuit):
                raise InputError(f"A change must return a circuit, but returned {made!r:.80}.")
            self._changed[key] = circuit, made
        return self._changed[key][1]

    def first_states(self, circuit: Circuit, is_fresh: bool) -> list[State]:
        """Each subject as the run begins. Fresh ones have had no training, but take up the saved
        count of trials, so that a change from a trial on reaches all groups together."""
        if (key := (id(circuit), is_fresh and self.saved is not None)) not in self._first:
            circuit.assembly.require_fits(self.subjects)
            states = [circuit.initial_state(self.wiring_seed, k) for k in range(self.subjects)]
            if self.saved:
                states = self._afresh(states) if is_fresh else self._continued(circuit, states)
            self._first[key] = circuit, states
        return self._first[key][1]

    def expect(self, circuit: Circuit, more: Callable[[Needs], Needs]) -> Needs:
        """A circuit's needs only grow, so that it is compiled again only for a new one."""
        _, needs, runner = self._needs.get(id(circuit), (circuit, Needs(), None))
        grown = more(needs)
        if grown != needs:
            grown.require_possible_in(circuit)
        self._needs[id(circuit)] = circuit, grown, runner if grown == needs else None
        return grown

    def runner(self, circuit: Circuit) -> Runner:
        _, needs, runner = self._needs[id(circuit)]
        if runner is None:
            runner = Runner(needs.met_in(circuit), self.wiring_seed, self.recorder, self._simulator)
            self._needs[id(circuit)] = circuit, needs, runner
            self._runners.append(runner)
        return runner

    @property
    def simulation_seconds(self) -> float:
        return sum(runner.seconds for runner in self._runners)

    @property
    def furthest_trial(self) -> int:
        return max((runner.furthest_trial for runner in self._runners), default=0)

    def require_windows_reached(self) -> None:
        """Only the experiment knows how long its trials are, so this waits for the run."""
        longest: dict[tuple[str, str, float], float] = {}
        for stage in (stage for runner in self._runners for stage in runner.stages):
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
        """The experiment's own, and those on what was continued and on the user's changes."""
        notes, kept = [*(self._edits or ()), *self.own_notes], self.to_save
        if self.saved and self.has_fresh_groups:
            again = (
                " The schedule started again, with fresh draws." if kept.schedule_restarts else ""
            )
            notes.append(f"Only {kept.name} was continued. The others started afresh.{again}")
        groups: dict[str, dict[str, None]] = {}
        for circuit in (stage.circuit for it in self._runners for stage in it.stages):
            for change in circuit.anatomy.left_out if circuit.variant else ():
                assert circuit.variant
                groups.setdefault(change, {})[circuit.variant.name] = None
        notes += [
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

    @property
    def to_save(self) -> Kept:
        return (
            self.kept or self.latest or Kept(self.circuit, self.first_states(self.circuit, False))
        )

    def snapshot(self) -> xr.Dataset:
        kept, states = self.to_save, self.to_save.states
        # A weight that was saved stays so, even if its rule has since been removed.
        changing = {key for runner in self._runners for key in runner.changing}
        changing |= set(json.loads(self.saved.state.attrs["variables"]) if self.saved else ())
        changing = {key for key in changing if key.partition(".")[0] not in kept.without}
        if len({frozenset(state.values) for state in states if self.circuit.later}) > 1:
            states = list(map(self.runner(kept.circuit).completed, states))
        own, whole = self.circuit.outline_of_parts(), kept.circuit.outline_of_parts()
        in_task = {k: it for k, it in whole.items() if k not in kept.without and own.get(k) != it}
        saved = Snapshot(states, self.circuit.structure()).to_dataset(changing, self.wiring_seed)
        return saved.assign_attrs(parts=json.dumps(own), parts_in_task=json.dumps(in_task))

    @cached_property
    def _fresh_seed(self) -> int:
        if not self.saved:
            return self.seed
        return Streams(self.seed).key(f"after {int(self.saved.state.trials_done[0])} trials")

    @cached_property
    def _snapshot(self) -> Snapshot:
        assert self.saved
        snapshot = Snapshot.from_dataset(self.saved.state)
        if self.subjects > (saved := len(snapshot.states)):
            raise InputError(
                f"Cannot continue {self.subjects} subjects: the saved run has {saved}."
            )
        return snapshot

    def _afresh(self, states: list[State]) -> list[State]:
        return [
            replace(new, streams=self.streams(k, "each run"), trials_done=old.trials_done)
            for k, (new, old) in enumerate(zip(states, self._snapshot.states, strict=False))
        ]

    def _continued(self, circuit: Circuit, states: list[State]) -> list[State]:
        """A task's part may differ between experiments, unless it has state of its own."""
        assert self.saved
        snapshot, own = self._snapshot, self.circuit.outline_of_parts()
        had, new = saved_parts(self.saved.state, self.circuit), circuit.outline_of_parts()
        in_task = json.loads(self.saved.state.attrs.get("parts_in_task", "{}"))
        old = {**had, **in_task}
        bound = {*own, *(key.partition(".")[0] for key in snapshot.states[0].values)}
        require_to_fit(old, new, bound)
        if self._edits is None:
            compared: tuple[Parts, Parts] = had, own
            if in_task and self.repeats_experiment:
                compared = _only(old, bound), _only(new, bound)
            self._edits = list(notes_on_edits(*compared))
        pathways = [name for name in circuit.pathways if name in bound]
        return [
            replace(
                carried_over(old_state, state, pathways), streams=self.streams(k, "with the seed")
            )
            for k, (state, old_state) in enumerate(zip(states, snapshot.states, strict=False))
        ]

    def _simulator(self, circuit: Circuit) -> Simulator:
        made = circuit.assembly.maker
        with circuit.locating_mistakes():
            how = self.engine, self.jobs, self.progress, made.cache_key()
            return Simulator(made.model, *how, frozen=True)


def _only(parts: Parts, names: Collection[str]) -> Parts:
    return {name: part for name, part in parts.items() if name in names}


def constant_parameters(circuit: Circuit) -> Any:
    """The resolved parameters, of which those that change from a trial on cannot be read."""
    if not circuit.later:
        return circuit.resolved
    first, *later = (stage.resolved.as_json() for _, stage in circuit.timeline())
    changing = {name for values in later for name in first if values[name] != first[name]}
    return _Constant(circuit.resolved, changing) if changing else circuit.resolved


@dataclass(frozen=True)
class _Constant:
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
