"""From a schedule of trials to the phases that the engine runs."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from typing import Any

import numpy as np
from brian2 import Quantity, second

from triloop.circuits import Circuit
from triloop.core.errors import InputError, require_known
from triloop.core.state import Array, State
from triloop.engine import Phase
from triloop.engine.outline import Outline
from triloop.experiment.trials import ByTrial, Pulse, Trial, distinct

_TO_THE_END = 1e9
"""Seconds."""


@dataclass(frozen=True)
class Needs:
    """What trials and recordings need of a circuit, beyond its own parts."""

    pulses: tuple[tuple[str, int], ...] = ()
    """Each port, with the number of a pulse to it within a trial."""
    streams: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    """Those to record that follow from others."""

    def with_those_of(self, trials: Iterable[Trial], recorded: Iterable[str] = ()) -> "Needs":
        trials = list(trials)
        found = (
            [*self.pulses, *(slot for trial in trials for slot in _slots(trial.pulses))],
            [*self.streams, *(stream.target for trial in trials for stream in trial.streams)],
            [*self.variables, *recorded],
        )
        pulses, streams, variables = (tuple(dict.fromkeys(it)) for it in found)
        return Needs(pulses, streams, variables)  # type: ignore[arg-type]

    def require_possible_in(self, circuit: Circuit) -> None:
        for port, _ in self.pulses:
            require_known("port", port, circuit.ports)
        for target in (it for it in self.streams if it not in circuit.ports):
            require_known("variable", target, circuit.assembly.variables)
            if not circuit.assembly.is_stored(target):
                raise InputError(f"{target} follows from other variables, so it takes no stream.")

    def met_in(self, circuit: Circuit) -> Circuit:
        for slot in self.pulses:
            circuit = circuit.stimulate(slot[0], 0.0, name=self.name_of(slot))
        if undriven := [it for it in self.streams if it not in circuit.assembly.maker.driven]:
            circuit = circuit.with_driven(*undriven)
        return circuit.with_taps(*self.variables) if self.variables else circuit

    def name_of(self, slot: tuple[str, int]) -> str:
        return f"pulse{1 + self.pulses.index(slot)}"


def _slots(pulses: Sequence[Pulse]) -> Iterable[tuple[str, int]]:
    counts: Counter[str] = Counter()
    for pulse in pulses:
        counts[pulse.port] += 1
        yield pulse.port, counts[pulse.port]


@dataclass(frozen=True)
class Block:
    """Consecutive trials that differ only in numbers, and so make one phase."""

    phase: Phase
    start: float
    """Of each trial's window, in seconds."""
    kinds: Array
    learning: Array | None
    """By trial, or one value for all. None if all learn in full."""

    def phase_for(self, state: State, switches: Iterable[str]) -> Phase:
        """A trial scales the rate of learning that the subject has."""
        if self.learning is None:
            return self.phase
        given = {**self.phase.set, **self.phase.vary}
        own = {it: np.ravel(given.get(it, state.values.get(it, 1.0))) for it in switches}
        rates = {switch: self.learning * rate for switch, rate in own.items()}
        fixed = {switch: rate for switch, rate in rates.items() if rate.size == 1}
        vary = {key: it for key, it in {**self.phase.vary, **rates}.items() if key not in fixed}
        return replace(self.phase, set={**self.phase.set, **fixed}, vary=vary)


@dataclass(frozen=True)
class Planner:
    """For a circuit in which the `needs` are met."""

    circuit: Circuit
    outline: Outline
    needs: Needs
    like: Phase
    """What to record, and when to stop."""

    def blocks(self, trials: Sequence[Trial]) -> list[Block]:
        if not trials:
            raise InputError("A schedule needs a trial. For none at all, give trial * 0.")
        # A block of no trials still gives the recordings their shapes.
        trials = [trial for trial in trials if len(trial)] or trials[:1]
        shapes = {id(trial): _shape(trial) for trial in trials}
        return [self._block(list(run)) for _, run in groupby(trials, lambda it: shapes[id(it)])]

    def _block(self, trials: list[Trial]) -> Block:
        first, step = trials[0], float(self.circuit.anatomy.dt)
        start, stop = first.window or (0.0, step * max(len(it.values) for it in first.streams))
        if self.like.each_step and self.like.stride * self.outline.dt > stop - start + 1e-12:
            raise InputError(f"every is longer than the trial {first.kind!r:.40}.")
        unique = distinct(trials)
        ends = accumulate(trial.cycle for trial in unique)
        rows = {
            id(it): np.arange(len(it)) % max(it.cycle, 1) + (end - it.cycle)
            for it, end in zip(unique, ends, strict=True)
        }
        order = np.concatenate([rows[id(trial)] for trial in trials])

        def column(name: str, values: list[Any]) -> Array:
            """A row for each trial, or a single row if they are all alike."""
            tables = [_rows(value, it.cycle) for value, it in zip(values, unique, strict=True)]
            table, width = tables[0], max(table.shape[1] for table in tables)
            if {table.shape[1] for table in tables} - {1, width}:
                raise InputError(f"The trials give {name} different numbers of values.")
            if len(tables) > 1:
                table = np.concatenate([np.broadcast_to(it, (len(it), width)) for it in tables])
            is_uniform = len(table) == 1 or (len(table) and (table == table[0]).all())
            return table[:1] if is_uniform else table[order]

        settings = [self._settings(trial, start, stop) for trial in unique]
        fixed, vary = {}, {}
        for key in dict.fromkeys(key for own in settings for key in own):
            # A trial that lacks a pulse has its amplitude at zero, whatever its times.
            usual = (
                0.0 if key.endswith("_amplitude") else next(s[key] for s in settings if key in s)
            )
            usual = 0.0 if isinstance(usual, ByTrial) else usual
            table = column(key, [own.get(key, usual) for own in settings])
            variable = self.outline.variables.get(key)
            if len(table) == 1 and (variable is None or variable.constant):
                fixed[key] = table[0]
            else:
                vary[key] = np.broadcast_to(table, (order.size, table.shape[1]))
        learning = column("learning", [trial.learning for trial in unique])[:, 0]
        phase = replace(
            self.like,
            trials=order.size,
            duration=(stop - start) * second,
            set=fixed,
            vary=vary,
            drive=self._drive(first, stop - start),
            trial_ends=first.ends,
        )
        kinds = column("kind", [it.kind for it in unique])[:, 0]
        kinds = kinds if kinds.size == order.size else np.broadcast_to(kinds, order.size)
        return Block(phase, start, kinds, None if (learning == 1).all() else 1.0 * learning)

    def _settings(self, trial: Trial, start: float, stop: float) -> dict[str, Any]:
        found = dict(trial.set)
        for pulse, slot in zip(trial.pulses, _slots(trial.pulses), strict=True):
            part = pulse.port.partition(".")[0]
            onset = _in_seconds(pulse.start, 0.0) - start
            length = _in_seconds(pulse.duration, _TO_THE_END)
            step = self.circuit.populations[part].dt or self.circuit.anatomy.dt
            if np.any((onset < -1e-12) | (onset > stop - start - float(step) / 2)):
                raise InputError(
                    f"The pulse to {pulse.target} starts outside its trial, which lasts from "
                    f"{1000 * start:g}ms to {1000 * stop:g}ms."
                )
            if np.any((length != 0) & (length < float(step) * (1 - 1e-6))):
                raise InputError(f"The pulse to {pulse.target} is shorter than a step of {step}.")
            size, amplitude = self.circuit.populations[part].size, pulse.amplitude
            given = (
                np.shape(amplitude.values)[1:]
                if isinstance(amplitude, ByTrial)
                else np.shape(amplitude)
            )
            if given not in ((), (1,), (size,)):
                raise InputError(
                    f"The pulse to {pulse.target} needs one amplitude, or one for each of its "
                    f"{size} units; got the shape {given}."
                )
            name = f"{part}.{self.needs.name_of(slot)}"
            found[f"{name}_amplitude"] = pulse.amplitude
            for edge, time in ("start", onset), ("stop", onset + length):
                found[f"{name}_{edge}"] = ByTrial(time) if time.ndim else time
        for key, value in found.items():
            self._require_unit(key, value.values if isinstance(value, ByTrial) else value)
        return found

    def _drive(self, trial: Trial, seconds: float) -> Mapping[str, Array]:
        steps = round(seconds / self.outline.dt)
        hold, drive = round(float(self.circuit.anatomy.dt) / self.outline.dt), {}
        for stream in trial.streams:
            self._require_unit(self.outline.driven[stream.target], stream.values)
            rows = np.asarray(stream.values).reshape(len(stream.values), -1)
            rows = rows if hold == 1 else np.repeat(rows, hold, axis=0)
            if len(rows) > steps or stream.target in drive:
                raise InputError(
                    f"The stream to {stream.target} is given twice, or outlasts its trial."
                )
            missing = steps - len(rows)
            drive[stream.target] = np.pad(rows, ((0, missing), (0, 0))) if missing else rows
        return drive

    def _require_unit(self, key: str, value: Any) -> None:
        if isinstance(value, Quantity) and not value.is_dimensionless:
            require_known("variable", key, self.circuit.assembly.variables)
            self.circuit.assembly.require_unit(key, value)


def _shape(trial: Trial) -> object:
    streams = [(it.target, id(it.values)) for it in trial.streams]
    return trial.window, trial.ends, streams, trial.set.keys()


def _in_seconds(time: Any, default: float) -> Array:
    time = time.values if isinstance(time, ByTrial) else time
    return np.asarray(default if time is None else time, float)


def _rows(value: Any, count: int) -> Array:
    if isinstance(value, ByTrial):
        table = np.asarray(value.values)
        return table.reshape(count, table.size // count if count else 1)
    row = np.asarray(value).reshape(1, -1)
    return row if count == 1 else np.broadcast_to(row, (count, row.size))
