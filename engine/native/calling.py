"""Handing a job's arrays to the compiled program. The structures mirror runtime.h."""

import ctypes
from collections.abc import Mapping, Sequence
from ctypes import c_double, c_int64, c_void_p
from itertools import groupby
from typing import Any

import numpy as np

from triloop.core.errors import InputError
from triloop.core.packing import Packed, address
from triloop.core.state import Array
from triloop.engine.job import Job
from triloop.engine.native.carrying import take_over
from triloop.engine.native.inputs import Inputs, give_backlogs
from triloop.engine.native.ir import Program

_TABLES = ("vary", "drive", "each_trial", "each_step")


class SpikeLog(ctypes.Structure):
    _fields_ = (
        ("source", c_void_p),
        ("chosen", c_void_p),
        *((name, c_int64) for name in ("period", "most", "count", "capacity")),
        ("rows", ctypes.POINTER(c_int64)),
    )

    def copied(self) -> Array:
        if not self.most:
            raise MemoryError
        if not self.count:
            return np.zeros((0, 3), np.int64)
        return np.ctypeslib.as_array(self.rows, (self.count, 3)).copy()


class Call(ctypes.Structure):
    _fields_ = (
        ("slot", c_void_p),
        ("values", c_void_p),
        *((name, c_int64) for name in ("first_trial", "trials", "steps", "stride")),
        ("longest_period", c_int64),
        ("threads", c_int64),
        ("dt", c_double),
        ("tables", c_void_p),
        *((name, c_int64) for name in _TABLES),
        ("checked", c_void_p),
        ("checked_count", c_int64),
        ("until", c_void_p),
        ("trial_ends", c_void_p),
        ("spike_logs", c_void_p),
        ("spike_log_count", c_int64),
        ("steps_taken", c_void_p),
        *((name, c_int64) for name in ("cancelled", "steps_done", "trials_done", "diverged")),
        ("seconds", c_double),
    )
    inputs: Inputs
    scratch: Packed
    backlogs: Mapping[str, Array]
    logs: Sequence[SpikeLog]
    kept: tuple[object, ...]
    """Keeps alive what the pointers refer to."""


def _span(start: int, end: int, dtype: np.dtype) -> Array:
    return np.array([start, (end - start) // dtype.itemsize, dtype.itemsize], np.int64)


class Caller:
    """Makes the calls of all jobs that have one layout."""

    def __init__(self, program: Program, slots: Sequence[str], job: Job, threads: int) -> None:
        model = job.layout.outline
        self._inputs = inputs = Inputs(model, program, job.wiring, job.values, threads)
        places = {**job.values.places, **inputs.scratch.places}
        self._offsets = np.array(
            [places[key][0] if key in places else address(inputs.shared[key]) for key in slots]
        )
        self._in_values = np.array([key in job.values for key in slots], np.int64)
        self._in_scratch = np.array([key in inputs.scratch for key in slots], np.int64)
        self._spans = {key: _span(*place) for key, place in job.values.places.items()}
        checked = sorted(
            (job.values.places[key] for key in job.layout.checked), key=lambda it: it[:2]
        )
        runs = [list(run) for _, run in groupby(checked, lambda place: place[2].itemsize)]
        self._checked = np.array([_span(run[0][0], *run[-1][1:]) for run in runs], np.int64)
        self._timing = {"longest_period": model.periods[-1], "dt": model.dt}

    def call(self, job: Job) -> Call:
        scratch = self._inputs.scratch_for(job.values, job.start.streams, job.vary)
        backlogs = take_over(job.start.pending, self._inputs, scratch)
        give_backlogs(scratch, backlogs)
        phase, values = job.phase, address(job.values.buffer)
        slot = self._offsets + self._in_values * values + self._in_scratch * address(scratch.buffer)
        groups: list[Mapping[str, Array]] = [getattr(job, name) for name in _TABLES]
        tables = np.array(
            [
                (values + job.values.places[key][0], address(rows), rows.shape[-1] * rows.itemsize)
                for group in groups
                for key, rows in group.items()
            ],
            np.int64,
        )
        logs: Any = (SpikeLog * len(job.chosen_cells))(
            *(self._spike_log(job, scratch, group) for group in job.chosen_cells)
        )
        call = Call(
            slot=address(slot),
            values=values,
            first_trial=job.start.trials_done,
            trials=phase.trials,
            steps=job.steps,
            stride=phase.stride,
            tables=address(tables),
            **dict(zip(_TABLES, map(len, groups), strict=True)),
            checked=address(self._checked),
            checked_count=len(self._checked),
            until=phase.until and address(self._spans[phase.until]),
            trial_ends=phase.trial_ends and address(self._spans[phase.trial_ends]),
            spike_logs=ctypes.addressof(logs),
            spike_log_count=len(logs),
            steps_taken=address(job.steps_taken),
            diverged=-1,
            threads=self._inputs.threads,
            **self._timing,
        )
        call.scratch, call.kept = scratch, (slot, tables, self)
        call.inputs, call.backlogs, call.logs = self._inputs, backlogs, logs
        return call

    def _spike_log(self, job: Job, scratch: Packed, group: str) -> SpikeLog:
        if (source := scratch.get(f"{group}.spike events")) is None:
            raise InputError(f"{group} is inactive, so it has no spikes to record.")
        period = self._inputs.outline.spiking[group]
        return SpikeLog(address(source), address(job.chosen_cells[group]), period, job.most_spikes)
