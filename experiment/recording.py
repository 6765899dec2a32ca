"""What a run of trials recorded, as labelled arrays."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from brian2 import Quantity

from triloop.circuits import Circuit
from triloop.core.errors import InputError, require_known
from triloop.core.spikes import SpikeTable
from triloop.core.state import Array, State
from triloop.core.units import HZ, MS, in_recorded_unit
from triloop.engine import Outcome, Phase
from triloop.experiment.measures import Count, Final, Measure, Rate, Spikes, Trace
from triloop.experiment.phases import Block


class Piece(NamedTuple):
    """One block of one member's trials."""

    block: Block
    before: State
    outcome: Outcome


@dataclass(frozen=True)
class Course:
    """All that one subject of one group went through in a run."""

    circuit: Circuit
    dt: float
    """Of the engine's steps, in seconds."""
    pieces: list[Piece]

    @property
    def trials(self) -> int:
        return sum(piece.outcome.trials for piece in self.pieces)


def recorded_variable(measure: Measure) -> str | None:
    if isinstance(measure, Trace | Final):
        return measure.variable
    return None if isinstance(measure, Spikes) else f"{measure.population}.spikes"


def _require_fit(measure: Measure, circuit: Circuit) -> None:
    """Before the run. How many synapses a pathway has is known only from a subject's wiring."""
    name = recorded_variable(measure) or getattr(measure, "population", "")
    if isinstance(measure, Trace | Final):
        in_recorded_unit(np.zeros(0), circuit.assembly.unit_of(name), measure.unit)
    if measure.cells is not None:
        cells = np.asarray(measure.cells)
        if cells.ndim != 1 or cells.dtype.kind not in "iu" or not cells.size or cells.min() < 0:
            raise InputError(f"cells is a list of numbers from 0, got {measure.cells!r:.80}.")
        size = getattr(circuit.populations.get(name.partition(".")[0]), "size", np.inf)
        if cells.max() >= size:
            raise InputError(f"The cells of {name} are numbered from 0 to {size - 1}.")


def phase_that_records(measures: Mapping[str, Measure], circuit: Circuit, **fields: Any) -> Phase:
    each_step, each_trial = [], []
    elements: dict[str, list[int | None]] = {}
    spikes: dict[str, list[Sequence[int] | None]] = {}
    for measure in measures.values():
        _require_fit(measure, circuit)
        if isinstance(measure, Spikes):
            spikes.setdefault(measure.population, []).append(measure.cells)
            continue
        key = circuit.assembly.stored_as(str(recorded_variable(measure)))
        each_step += [key] if isinstance(measure, Trace | Rate) else []
        each_trial += [] if isinstance(measure, Trace) else [key]
        elements.setdefault(key, []).append(None if measure.cells is None else max(measure.cells))
    return Phase(
        0,
        circuit.anatomy.dt,
        each_step=list(dict.fromkeys(each_step)),
        each_trial=list(dict.fromkeys(each_trial)),
        elements={k: 1 + max(map(int, it)) for k, it in elements.items() if None not in it},  # type: ignore[arg-type]
        spikes={
            name: None if any(it is None for it in cells) else np.concatenate(cells)  # type: ignore[arg-type]
            for name, cells in spikes.items()
        },
        **fields,
    )


class Measurements:
    """Courses are ordered by subject and then by group, as the `labels` are."""

    def __init__(
        self,
        labels: Mapping[str, Sequence[Hashable]],
        measures: Mapping[str, Measure],
        every: Quantity,
        courses: Sequence[Course],
    ) -> None:
        self._labels, self._measures, self._courses = labels, measures, courses
        self._every = float(every)
        self._shape = tuple(map(len, labels.values()))
        self._most_trials = max(course.trials for course in courses)

    def __getitem__(self, name: str) -> xr.DataArray:
        require_known("recording", name, self._arrays)
        dims, values, attrs = self._array(name)
        return xr.DataArray(values, self._coords(dims, name), dims, name, attrs)

    @cached_property
    def data(self) -> xr.Dataset:
        """All recordings, by subject, group, `trial` and `time`, with each trial's `kind`.

        NaN pads a shorter schedule, and a trial that is shorter or ends early.
        """
        data = xr.Dataset(
            {name: self[name] for name in self._arrays}, self._coords([*self._labels, "trial"])
        )
        spikes = (it for it in self._measures if it not in self._arrays)
        return xr.merge(
            [data, *(self._spike_table(it).to_dataset(it) for it in spikes)],
            combine_attrs="override",
        )

    @cached_property
    def binned(self) -> xr.Dataset:
        """`data`, with each time in the middle of the interval between two samples.

        A rate then belongs to its time with no lag, and a trace is the mean of two samples.
        """
        binned = self.data.isel(time=slice(1, None))
        for name, measure in self._measures.items():
            if isinstance(measure, Trace):
                earlier = self.data[name].variable.isel(time=slice(-1))
                binned[name] = binned[name].copy(data=((binned[name].variable + earlier) / 2).data)
        middles = np.round(binned.time.values - 500 * self._every, 9)
        return binned.assign_coords(time=("time", middles, MS))

    @property
    def trials(self) -> xr.DataArray:
        """How many trials each subject of each group had."""
        counts = np.reshape([course.trials for course in self._courses], self._shape)
        return xr.DataArray(counts, self._coords(self._labels), list(self._labels))

    @property
    def seconds(self) -> float:
        """The wall time of the stepping alone, summed over the networks."""
        return sum(piece.outcome.seconds for course in self._courses for piece in course.pieces)

    def values(self, name: str) -> Array:
        """One recording without its labels, which is quicker in a long loop.

        Parameters
        ----------
        name : str
            Its key in `record`.
        """
        require_known("recording", name, self._arrays)
        return self._array(name)[1]

    def spikes(self, name: str) -> pd.DataFrame:
        """A row for each spike, with its subject, group, trial, kind, cell and time in ms.

        Parameters
        ----------
        name : str
            The key of a `Spikes` in `record`.
        """
        require_known("recording of spikes", name, self._measures.keys() - self._arrays)
        return self._spike_table(name).to_frame()

    def parameter(self, name: str) -> xr.DataArray:
        """A parameter's value in each trial, as a user may change it from a trial on.

        Parameters
        ----------
        name : str
            A parameter that is a number or a quantity. Its value is given in SI units.
        """
        timelines: dict[int, tuple[Array, Array]] = {}

        def by_trial(course: Course, piece: Piece) -> Array:
            if id(course.circuit) not in timelines:
                firsts, stages = zip(*course.circuit.timeline(), strict=True)
                values = [float(getattr(stage.resolved, name)) for stage in stages]
                timelines[id(course.circuit)] = np.array(firsts), np.array(values)
            starts, table = timelines[id(course.circuit)]
            trials = piece.before.trials_done + 1 + np.arange(piece.outcome.trials)
            return table[np.searchsorted(starts, trials, side="right") - 1]

        dims = [*self._labels, "trial"]
        return xr.DataArray(self._stacked(by_trial), self._coords(dims), dims, name)

    @cached_property
    def _arrays(self) -> list[str]:
        return [name for name, it in self._measures.items() if not isinstance(it, Spikes)]

    @cached_property
    def _made(self) -> dict[str, tuple[list[str], Array, dict[str, str]]]:
        return {}

    def _array(self, name: str) -> tuple[list[str], Array, dict[str, str]]:
        if name not in self._made:
            self._made[name] = self._assembled(self._measures[name])
        return self._made[name]

    def _assembled(self, measure: Measure) -> tuple[list[str], Array, dict[str, str]]:
        assert not isinstance(measure, Spikes)
        variable, circuit = str(recorded_variable(measure)), self._courses[0].circuit
        is_timed = isinstance(measure, Trace | Rate)
        values = self._stacked(lambda *given: self._rows(measure, variable, *given), is_timed)
        dims, part = (
            [*self._labels, "trial", *(["time"] if is_timed else [])],
            variable.split(".")[0],
        )
        attrs = HZ if isinstance(measure, Rate) else {}
        if isinstance(measure, Trace | Final):
            values, attrs = in_recorded_unit(
                values, circuit.assembly.unit_of(variable), measure.unit
            )
        if measure.dim or (isinstance(measure, Trace | Final) and values.shape[-1] > 1):
            kind = "cell" if part in circuit.populations else "synapse"
            return [*dims, measure.dim or f"{part}_{kind}"], values, attrs
        return dims, values[..., 0], attrs

    def _rows(self, measure: Measure, variable: str, course: Course, piece: Piece) -> Array:
        """By trial, by sample if it has those, and by cell."""
        assert not isinstance(measure, Spikes)
        key, outcome = course.circuit.assembly.stored_as(variable), piece.outcome
        rows = (outcome.each_step if isinstance(measure, Trace | Rate) else outcome.each_trial)[key]
        if isinstance(measure, Rate | Count):
            # Cells count their spikes on and on, so a trial starts from the last one's total.
            first = np.resize(np.ravel(piece.before.values.get(key, 0)), (1, rows.shape[-1]))
            totals = np.concatenate([first, outcome.each_trial[key]])
            if isinstance(measure, Count):
                rows = np.diff(totals, axis=0)
            else:
                rows = np.diff(rows, axis=1, prepend=totals[:-1, None])
                rows *= 1000 / round(1000 * self._every, 9)
        if measure.cells is not None:
            if max(measure.cells) >= rows.shape[-1]:
                raise InputError(
                    f"The cells of {variable} are numbered from 0 to {rows.shape[-1] - 1}."
                )
            rows = rows[..., np.asarray(measure.cells)]
        if isinstance(measure, Rate | Count) and not measure.dim:
            rows = (np.mean if isinstance(measure, Rate) else np.sum)(rows, -1, keepdims=True)
        if isinstance(measure, Trace | Rate) and piece.block.phase.trial_ends:
            is_over = np.arange(rows.shape[1]) >= outcome.steps[:, None] // piece.block.phase.stride
            rows = np.where(is_over[..., None], np.nan, rows)
        return rows

    def _stacked(
        self, rows_of: Callable[[Course, Piece], Array], is_timed: bool = False, blank: Any = np.nan
    ) -> Array:
        parts = [[rows_of(course, piece) for piece in course.pieces] for course in self._courses]
        shapes = {rows.shape for own in parts for rows in own}
        if len(shapes) == 1 and max(map(len, parts)) == 1 and len(self._offsets) == 1:
            stacked = parts[0][0] if len(parts) == 1 else np.array([own[0] for own in parts])
            return stacked.reshape(*self._shape, *shapes.pop())
        inner = [max(sizes) for sizes in zip(*shapes, strict=True)][1:]
        inner[:is_timed] = [len(self._times)] if is_timed else []
        dtype = np.result_type(np.array(blank), *{rows.dtype for own in parts for rows in own})
        table = np.full((len(parts), self._most_trials, *inner), blank, dtype)
        for padded, own, course in zip(table, parts, self._courses, strict=True):
            for rows, (trials, piece) in zip(own, _placed(course), strict=True):
                corner = [self._offsets[piece.block.start]] if is_timed else []
                corner += [0] * (rows.ndim - 1 - is_timed)
                places = (slice(k, k + n) for k, n in zip(corner, rows.shape[1:], strict=True))
                padded[(trials, *places)] = rows
        return table.reshape(*self._shape, *table.shape[1:])

    @cached_property
    def _offsets(self) -> dict[float, int]:
        """The first sample of a trial, by the start of its window."""
        starts = {piece.block.start for course in self._courses for piece in course.pieces}
        return {start: round((start - min(starts)) / self._every) for start in starts}

    @cached_property
    def _times(self) -> Array:
        first = min(self._offsets)
        if any(abs(first + k * self._every - it) > 1e-9 for it, k in self._offsets.items()):
            raise InputError("The windows of one run must start a whole number of samples apart.")
        samples = max(
            self._offsets[piece.block.start] + rows.shape[1]
            for course in self._courses
            for piece in course.pieces
            for rows in piece.outcome.each_step.values()
        )
        return np.round(1000 * first + 1000 * self._every * np.arange(1, samples + 1), 9)

    @cached_property
    def _kinds(self) -> xr.Variable:
        """Without the dimensions along which the kinds are alike."""
        table = self._stacked(lambda _, it: it.block.kinds[: it.outcome.trials], blank="")
        kinds = xr.Variable([*self._labels, "trial"], table)
        for dim in self._labels:
            if (kinds == kinds.isel({dim: 0})).all():
                kinds = kinds.isel({dim: 0})
        return kinds

    def _coords(self, dims: Any, name: str | None = None) -> dict[str, Any]:
        coords: dict[str, Any] = {dim: list(labels) for dim, labels in self._labels.items()}
        if "trial" in dims:
            coords |= {"trial": 1 + np.arange(self._most_trials), "kind": self._kinds}
        if "time" in dims:
            coords["time"] = ("time", self._times, MS)
        if name and (cells := self._measures[name].cells) is not None and dims[-1] not in coords:
            coords[dims[-1]] = list(cells)
        return coords

    def _spike_table(self, name: str) -> SpikeTable:
        measure = self._measures[name]
        assert isinstance(measure, Spikes)
        size = max(it.circuit.populations[measure.population].size for it in self._courses)
        cells = np.arange(size) if measure.cells is None else np.unique(measure.cells)
        dt = min(course.dt for course in self._courses)
        records, spikes, count = [], [], 0
        for labels, course in zip(product(*self._labels.values()), self._courses, strict=True):
            for trials, (block, _, outcome) in _placed(course):
                start = round(1000 * block.start, 9)
                own = {
                    "trial": 1 + np.arange(trials.start, trials.stop),
                    "kind": block.kinds[: outcome.trials],
                    "start": start,
                    "stop": np.round(start + 1000 * course.dt * outcome.steps, 9),
                }
                records.append(pd.DataFrame(dict(zip(self._labels, labels, strict=True)) | own))
                rows = outcome.spikes[measure.population]
                rows = rows[np.isin(rows[:, 2], cells)]
                spikes.append(rows * [1, round(course.dt / dt), 1] + [count, 0, 0])
                count += outcome.trials
        return SpikeTable.of(pd.concat(records, ignore_index=True), spikes, dt, cells)


def _placed(course: Course) -> Iterator[tuple[slice, Piece]]:
    done = 0
    for piece in course.pieces:
        yield slice(done, done := done + piece.outcome.trials), piece
