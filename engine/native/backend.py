"""Runs subjects on threads of one compiled library, in place on their NumPy arrays."""

import ctypes
import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from triloop.core.errors import DivergenceError, SimulationError
from triloop.core.progress import Progress
from triloop.engine.job import Job, Layout
from triloop.engine.native.cache import compiled
from triloop.engine.native.calling import Call, Caller
from triloop.engine.native.carrying import Pending
from triloop.engine.native.translation import Translation
from triloop.engine.phase import Outcome

_SECONDS_BETWEEN_REPORTS = 0.1


class NativeBackend:
    def __init__(self, translation: Translation) -> None:
        self._program, self._source = translation.program, translation.source
        self._library: Any = None

    def follow(self, translation: Translation) -> None:
        """Run this from now on. The library is kept if the code is the same."""
        self._library = self._library if translation.source == self._source else None
        self._program, self._source = translation.program, translation.source

    def run(self, jobs: Sequence[Job], cores: int, progress: Progress) -> list[Outcome]:
        workers = min(cores, len(jobs))
        if self._library is None:
            library = compiled(
                self._source.text, lambda: progress("compiling", None), self._source.flags
            )
            self._library = ctypes.CDLL(str(library))
            self._library.triloop_run.restype = self._library.triloop_free.restype = None
        callers: dict[Layout, Caller] = {}
        for job in jobs:
            if job.layout not in callers:
                callers[job.layout] = Caller(
                    self._program, self._source.slots, job, cores // workers
                )
        calls = [callers[job.layout].call(job) for job in jobs]
        try:
            self._make(calls, jobs, workers, progress)
            return [self._outcome(*pair) for pair in zip(jobs, calls, strict=True)]
        finally:
            for log in (log for call in calls for log in call.logs):
                self._library.triloop_free(log.rows)

    def _make(
        self, calls: Sequence[Call], jobs: Sequence[Job], workers: int, progress: Progress
    ) -> None:
        waiting, stop = iter(calls), threading.Event()

        def work() -> None:
            for call in waiting:
                if stop.is_set():
                    return
                self._library.triloop_run(ctypes.byref(call))
                if call.diverged >= 0:
                    cancel()

        def cancel() -> None:
            """After Ctrl-C or a failure, every thread leaves at its next step."""
            stop.set()
            for call in calls:
                call.cancelled = 1

        label = jobs[0].phase.label
        all_steps = max(1, sum(job.phase.trials * job.steps for job in jobs))
        progress(label, 0.0)
        with ThreadPoolExecutor(workers) as pool:
            try:
                futures = [pool.submit(work) for _ in range(workers)]
                while wait(futures, _SECONDS_BETWEEN_REPORTS, FIRST_EXCEPTION).not_done:
                    progress(label, sum(call.steps_done for call in calls) / all_steps)
            except BaseException:
                cancel()
                raise
        for future in futures:
            future.result()

    def _outcome(self, job: Job, call: Call) -> Outcome:
        if (strayed := call.scratch["strayed"]).any():
            name = self._program.computed_indices[strayed.argmax()]
            raise SimulationError(f"The index {name} pointed to a unit that does not exist.")
        if call.diverged >= 0:
            trial = job.start.trials_done + call.trials_done
            name = next(key for key in job.checked if not np.isfinite(job.values[key]).all())
            raise DivergenceError.of(name, trial)
        pending = Pending.after(call.inputs, call.scratch, call.backlogs)
        spikes = {name: log.copied() for name, log in zip(job.chosen_cells, call.logs, strict=True)}
        return job.outcome(call.trials_done, call.seconds, spikes, pending)
