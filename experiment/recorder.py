"""What a user asks to have recorded in chosen trials, beside an experiment's own recordings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr

from triloop.circuits import Circuit
from triloop.core.errors import InputError, require_known
from triloop.core.limits import COPIES_OF_AN_OUTCOME, require_memory
from triloop.core.spikes import SpikeTable
from triloop.core.state import Array, State
from triloop.core.units import MS, in_recorded_unit
from triloop.engine import Outcome, Phase, Simulator
from triloop.engine.job import bytes_needed

_SPIKES = " spikes"
_VERY_MANY = 10**9
"""A range of so many trials stands for all that the run has."""


@dataclass
class Recorder:
    """A protocol may take copies of a subject through a trial of the same number. The recording
    is from the copy whose state is saved or, for a trial after that, from the first to reach it.
    """

    variables: Sequence[str] = ()
    """Each is "part.variable"."""
    spikes: Mapping[str, Sequence[int] | None] = field(default_factory=dict)
    """Populations, each with its cells or None for all."""
    trials: Sequence[range] = ()
    """In order, and with gaps between them."""

    def __post_init__(self) -> None:
        self._units: dict[str, str] = {}
        self._cells: dict[str, Array] = {}
        self._first: dict[tuple[int, str, int], Any] = {}
        self._dt, self._recorded = 0.0, 0

    def require_found(self, circuit: Circuit) -> None:
        if not self.trials or self._units or self._cells:
            return
        last = circuit.timeline()[-1][1]
        self._units = {
            name: (last if name in last.assembly.variables else circuit).assembly.unit_of(name)
            for name in self.variables
        }
        for name, cells in self.spikes.items():
            require_known("population", name, populations := last.populations)
            size = populations[name].size
            if not populations[name].threshold:
                raise InputError(f"{name} has rate units, so it has no spike times to record.")
            if cells is not None and not (len(cells) and 0 <= min(cells) <= max(cells) < size):
                raise InputError(f"The cells of {name} are numbered from 0 to {size - 1}.")
            self._cells[name] = np.arange(size) if cells is None else np.unique(cells)

    def tapped(self, circuit: Circuit) -> Circuit:
        if not self.variables:
            return circuit
        known = circuit.assembly.variables
        return circuit.with_taps(*(name for name in self.variables if name in known))

    def wants(self, trial: int) -> bool:
        return any(trial in trials for trials in self.trials)

    def cuts(self, done: int, last: int) -> set[int]:
        """The trials after which a phase is cut. Variables are recorded a trial at a time."""
        edges = {edge for it in self.trials for edge in (it.start - 1, it.stop - 1)}
        for it in self.trials if self.variables else ():
            edges.update(range(max(it.start, done), min(it.stop, last)))
        return edges

    def run(
        self, simulator: Simulator, circuit: Circuit, states: list[State], phases: list[Phase]
    ) -> list[Outcome]:
        """Record these trials, and hand back what the phases themselves asked for."""
        outline, taps = simulator.outline, circuit.anatomy.taps
        stored = {name: circuit.assembly.stored_as(name) for name in self.variables if name in taps}
        spiking = dict.fromkeys(name for name in self.spikes if name in outline.spiking)
        self._dt = self._dt or outline.dt

        def cells(name: str, phase: Phase) -> Array | None:
            """Another group may have fewer cells."""
            wanted: list[Any] = [
                self.spikes[name],
                *([phase.spikes[name]] if name in phase.spikes else []),
            ]
            if any(it is None for it in wanted):
                return None
            both = np.concatenate(wanted)
            return np.asarray(both[both < outline.neurons[name]])

        full = [
            replace(
                phase,
                each_step=list(dict.fromkeys([*phase.each_step, *stored.values()])),
                stride=1 if stored else phase.stride,
                elements={k: n for k, n in phase.elements.items() if k not in stored.values()},
                spikes={**phase.spikes, **{name: cells(name, phase) for name in spiking}},
            )
            for phase in phases
        ]
        if stored:
            one_trial = bytes_needed(outline, states[0], replace(full[0], trials=1))
            self._recorded += 1
            count = max(self._recorded, sum(len(it) for it in self.trials if len(it) < _VERY_MANY))
            require_memory(
                COPIES_OF_AN_OUTCOME * one_trial * len(states) * count,
                f"recording {', '.join(self.variables)} in {count:,} trials",
            )
        outcomes = simulator.run(states, full)
        pairs = zip(outcomes, phases, strict=True)
        return [self._taken(*pair, stored, list(spiking), outline.dt) for pair in pairs]

    def _taken(
        self, outcome: Outcome, phase: Phase, stored: dict[str, str], spiking: list[str], dt: float
    ) -> Outcome:
        state, first = outcome.state, outcome.state.trials_done - outcome.trials + 1
        found: dict[tuple[str, int], Any] = {}
        for name, key in stored.items() if outcome.trials else ():
            found[name, first] = outcome.each_step[key][0, : outcome.steps[0]]
        for name in spiking:
            rows = outcome.spikes[name]
            by_trial = np.split(rows, np.searchsorted(rows[:, 0], np.arange(1, outcome.trials)))
            for k, steps in enumerate(outcome.steps):
                found[name + _SPIKES, first + k] = by_trial[k], steps, dt
        for (name, trial), recorded in found.items():
            self._first.setdefault((state.streams.subject, name, trial), recorded)

        def own(rows: Array, key: str) -> Array:
            return rows[..., : phase.elements.get(key)]

        every = slice(phase.stride - 1, None, phase.stride) if stored else slice(None)
        return replace(
            outcome,
            state=replace(state, recorded={**state.recorded, **found}),
            each_trial={key: own(rows, key) for key, rows in outcome.each_trial.items()},
            each_step={key: own(outcome.each_step[key][:, every], key) for key in phase.each_step},
            spikes={name: outcome.spikes[name] for name in phase.spikes},
        )

    def dataset(self, states: Sequence[State], furthest_trial: int) -> xr.Dataset:
        if not self._first:
            raise InputError(
                f"Nothing was recorded: the run has {furthest_trial} trials, and the first to "
                f"record was {self.trials[0].start}."
            )
        found = dict(self._first)
        for subject, state in enumerate(states):
            found |= {(subject, name, n): rows for (name, n), rows in state.recorded.items()}
        parts = [self._spikes(name, found) for name in self.spikes]
        if self.variables:
            of_variables = {key: rows for key, rows in found.items() if key[1] in self.variables}
            parts.append(self._variables(of_variables, len(states), furthest_trial))
        return xr.merge(parts)

    def _variables(
        self, found: Mapping[tuple[int, str, int], Array], subjects: int, last: int
    ) -> xr.Dataset:
        spans = (it if len(it) < _VERY_MANY else range(it.start, last + 1) for it in self.trials)
        trials = {n: k for k, n in enumerate(n for it in spans for n in it)}
        steps = max(map(len, found.values()), default=0)
        variables: dict[str, Any] = {}
        for name, unit in self._units.items():
            own = {key: rows for key, rows in found.items() if key[1] == name}
            width = max((rows.shape[1] for rows in own.values()), default=0)
            table = np.full((subjects, len(trials), steps, width), np.nan)
            for (subject, _, trial), rows in own.items():
                table[subject, trials[trial], : len(rows), : rows.shape[1]] = rows
            values, attrs = in_recorded_unit(table, unit)
            dims = ("subject", "recorded_trial", "recorded_time", f"{name} element")
            variables[name] = (dims, values, attrs or {"units": "1"})
        times = np.round(1000 * self._dt * np.arange(1, steps + 1), 9)
        coords = {"recorded_trial": list(trials), "recorded_time": ("recorded_time", times, MS)}
        return xr.Dataset(variables, coords)

    def _spikes(self, name: str, found: Mapping[tuple[int, str, int], Any]) -> xr.Dataset:
        keys = sorted(key for key in found if key[1] == name + _SPIKES)
        finest = min((found[key][2] for key in keys), default=self._dt)
        records = {
            "subject": [subject for subject, *_ in keys],
            "trial": [trial for *_, trial in keys],
            "start": np.zeros(len(keys)),
            "stop": [round(1000 * found[key][1] * found[key][2], 9) for key in keys],
        }
        spikes = []
        for record, (rows, _, dt) in enumerate(map(found.__getitem__, keys)):
            rows = rows[np.isin(rows[:, 2], self._cells[name])]
            spikes.append(rows * [0, round(dt / finest), 1] + [record, 0, 0])
        return SpikeTable.of(records, spikes, finest, self._cells[name]).to_dataset(name)
