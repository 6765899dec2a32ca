"""Recording any variable, at every time step of chosen trials."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr

from triloop.circuits import Circuit
from triloop.core.errors import InputError
from triloop.core.limits import COPIES_OF_AN_OUTCOME, require_memory
from triloop.core.state import Array, State
from triloop.engine import Outcome, Phase, Simulator
from triloop.engine.job import bytes_needed


@dataclass
class Recorder:
    """A protocol may take copies of a subject through a trial of the same number. The recording
    is from the copy whose state is saved or, for a trial after that, from the first to reach it.
    """

    variables: Sequence[str] = ()
    """Each is "part.variable"."""
    trials: Sequence[int] = ()
    _units: dict[str, str] = field(default_factory=dict)
    _first: dict[tuple[int, str, int], Array] = field(default_factory=dict)
    _step_ms: float = 0.0

    def require_found(self, circuit: Circuit) -> None:
        last = circuit.timeline()[-1][1].assembly
        self._units = {
            name: (last if name in last.variables else circuit.assembly).unit_of(name)
            for name in self.variables
        }

    def tapped(self, circuit: Circuit) -> Circuit:
        if not self.variables:
            return circuit
        known = circuit.assembly.variables
        return circuit.with_taps(*(name for name in self.variables if name in known))

    def run(
        self, simulator: Simulator, circuit: Circuit, states: list[State], phases: list[Phase]
    ) -> list[Outcome]:
        """Record one trial, and hand back what the phases themselves asked for."""
        stored = {name: circuit.assembly.stored_as(name) for name in circuit.anatomy.taps}
        self._step_ms = self._step_ms or 1000 * simulator.outline.dt
        full = [
            replace(
                phase,
                each_step=list(dict.fromkeys([*phase.each_step, *stored.values()])),
                stride=1,
                elements={k: n for k, n in phase.elements.items() if k not in stored.values()},
            )
            for phase in phases
        ]
        one_trial = bytes_needed(simulator.outline, states[0], replace(full[0], trials=1))
        require_memory(
            COPIES_OF_AN_OUTCOME * one_trial * len(states) * len(self.trials),
            f"recording {', '.join(self.variables)} in {len(self.trials):,} trials",
        )
        outcomes = simulator.run(states, full)
        return [self._taken(*pair, stored) for pair in zip(outcomes, phases, strict=True)]

    def _taken(self, outcome: Outcome, phase: Phase, stored: dict[str, str]) -> Outcome:
        state, found = outcome.state, {}
        for name, key in stored.items() if outcome.trials else ():
            found[name, state.trials_done] = rows = outcome.each_step[key][0]
            self._first.setdefault((state.streams.subject, name, state.trials_done), rows)

        def own(rows: Array, key: str) -> Array:
            return rows[..., : phase.elements.get(key)]

        every = slice(phase.stride - 1, None, phase.stride)
        return replace(
            outcome,
            state=replace(state, recorded={**state.recorded, **found}),
            each_trial={key: own(rows, key) for key, rows in outcome.each_trial.items()},
            each_step={key: own(outcome.each_step[key][:, every], key) for key in phase.each_step},
        )

    def dataset(self, states: Sequence[State], furthest_trial: int) -> xr.Dataset:
        if not self._first:
            raise InputError(
                f"Nothing was recorded: the run has {furthest_trial} trials, and the first to "
                f"record was {min(self.trials)}."
            )
        found = dict(self._first)
        for subject, state in enumerate(states):
            found |= {(subject, name, n): rows for (name, n), rows in state.recorded.items()}
        steps = max(map(len, found.values()))
        variables: dict[str, Any] = {}
        for name, unit in self._units.items():
            own = {key: rows for key, rows in found.items() if key[1] == name}
            width = max((rows.shape[1] for rows in own.values()), default=0)
            table = np.full((len(states), len(self.trials), steps, width), np.nan)
            for (subject, _, trial), rows in own.items():
                table[subject, self.trials.index(trial), : len(rows), : rows.shape[1]] = rows
            scale, unit = {"second": (1000, "ms"), "hertz": (1, "Hz")}.get(unit, (1, unit))
            dims = ("subject", "recorded_trial", "recorded_time", f"{name} element")
            variables[name] = (dims, scale * table, {"units": unit})
        times = np.round(self._step_ms * np.arange(1, steps + 1), 9)
        coords = {
            "recorded_trial": list(self.trials),
            "recorded_time": ("recorded_time", times, {"units": "ms"}),
        }
        return xr.Dataset(variables, coords)
