"""Brian2's own engines, driven trial by trial. They are the oracle for the native one."""

import shlex
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from brian2 import CodeRunner
from brian2.devices.cpp_standalone.device import CPPStandaloneDevice
from brian2.devices.device import Device

from triloop.core.errors import DivergenceError, SimulationError
from triloop.core.limits import available_cores
from triloop.core.progress import Progress
from triloop.core.state import Array
from triloop.core.workers import LocalPool
from triloop.engine.borrowing import lent_to
from triloop.engine.compiler import find_compiler, run_tool
from triloop.engine.devices import NumpyDevice, preferring, using
from triloop.engine.job import Job
from triloop.engine.model import Model, explaining_mistakes
from triloop.engine.phase import Outcome
from triloop.engine.templating import TEMPLATES

# Its workers serve all phases, as each of them takes seconds to import Brian2.
_pool = cache(LocalPool)


@dataclass(frozen=True)
class _StockBackend:
    build: Callable[[], Model]
    makes_anew: bool
    """Or else `build` hands over the same objects each time, which cannot go to other processes."""

    def run(self, jobs: Sequence[Job], cores: int, progress: Progress) -> list[Outcome]:
        label, workers = jobs[0].phase.label, min(cores, len(jobs)) if self.makes_anew else 1
        outcomes: list[Outcome] = []

        def report(share_of_job: float) -> None:
            progress(label, (len(outcomes) + share_of_job) / len(jobs))

        report(0)
        if workers == 1:
            for job in jobs:
                outcomes.append(self.run_job(job, report))
            return outcomes
        # Processes, because Brian2's active device is global.
        pool = _pool(workers)
        try:
            for future in [pool.submit(self.run_job, job, lambda _: None) for job in jobs]:
                outcomes.append(future.result())
                report(0)
        except BaseException:
            pool.close()
            raise
        return outcomes

    def run_job(self, job: Job, report: Callable[[float], None]) -> Outcome:
        raise NotImplementedError

    @contextmanager
    def _model_on(self, device: Device) -> Iterator[Model]:
        with using(device):
            model = self.build()
            with preferring(model.preferences), lent_to(device, model):
                yield model

    def _loaded(self, model: Model, job: Job) -> tuple[list[CodeRunner], list[CodeRunner]]:
        """Put the model in the job's state, and return its trial code, ready to run."""
        model.load(job.as_state())
        for name in model.groups.keys() - model.synapses.keys():
            variables = model.groups[name].variables
            # Otherwise Brian2's NumPy code for writing through an index does not run.
            for index in set(variables.indices.values()) - {"_idx", "0"}:
                variables[index].unique = True
        before, after = model.trial_runners()
        for runner in (*before, *after):
            with explaining_mistakes(runner.group.name):
                runner.before_run(model.namespace)
        return before, after


def _noise_seed(job: Job) -> int:
    return job.start.streams.key(f"noise from trial {job.start.trials_done}") % 2**32


class NumpyBackend(_StockBackend):
    """Brian2's runtime. It needs no compiler."""

    def run_job(self, job: Job, report: Callable[[float], None]) -> Outcome:
        users_random_state = np.random.get_state()
        try:
            # Divergence is reported by variable and trial instead.
            with self._model_on(NumpyDevice()) as model, np.errstate(all="ignore"):
                return self._step_through(model, job, report)
        finally:
            np.random.set_state(users_random_state)

    def _step_through(self, model: Model, job: Job, report: Callable[[float], None]) -> Outcome:
        before, after = self._loaded(model, job)
        model.prepare()
        schedule = [(o, model.period(o.clock)) for o in model.network.sorted_objects if o.active]
        live = {key: variable.get_value() for key, variable in model.variables.items()}
        phase, trials, slowest = job.phase, 0, model.period(model.clocks[-1])
        np.random.seed(_noise_seed(job))
        spikes: dict[str, list[tuple[int, int, int]]] = {name: [] for name in job.chosen_cells}
        started = time.perf_counter()
        for trial in range(phase.trials):
            for key, table in job.vary.items():
                live[key][:] = table[trial]
            _set_time(model, 0)
            _run_all(before)
            for step in range(1, job.steps + 1):
                for key, table in job.drive.items():
                    live[key][:] = table[step - 1]
                _run_all([obj for obj, period in schedule if (step - 1) % period == 0])
                for name, chosen in job.chosen_cells.items():
                    if (step - 1) % job.layout.outline.spiking[name] == 0:
                        fired = model.groups[name].spikes
                        spikes[name] += [(trial, step - 1, cell) for cell in fired[chosen[fired]]]
                _set_time(model, step)
                if step % phase.stride == 0:
                    for key, rows in job.each_step.items():
                        rows[trial, step // phase.stride - 1] = live[key][: rows.shape[-1]]
                if phase.trial_ends and step % slowest == 0 and live[phase.trial_ends].all():
                    job.steps_taken[trial] = step
                    break
            _run_all(after)
            trials += 1
            for key in job.checked:
                if not np.isfinite(live[key]).all():
                    raise DivergenceError.of(key, job.start.trials_done + trials)
            for key, rows in job.each_trial.items():
                rows[trial] = live[key][: rows.shape[-1]]
            report(trials / phase.trials)
            if phase.until and live[phase.until].all():
                break
        for key in job.changing:
            job.values[key][:] = live[key]
        logs = {name: np.array(it, np.int64).reshape(-1, 3) for name, it in spikes.items()}
        return job.outcome(trials, time.perf_counter() - started, logs)


def _run_all(objects: Sequence[Any]) -> None:
    for obj in objects:
        obj.run()


def _set_time(model: Model, step: int) -> None:
    for clock in model.clocks:
        next_tick = -(-step // model.period(clock))
        clock.variables["timestep"].set_value(next_tick)
        clock.variables["t"].set_value(next_tick * clock.dt_)


class StandaloneBackend(_StockBackend):
    """Brian2's stock C++, with one `run` call inside a loop over trials."""

    def run_job(self, job: Job, report: Callable[[float], None]) -> Outcome:
        compiler = shlex.join(find_compiler())
        with tempfile.TemporaryDirectory(prefix="triloop-") as name:
            folder = Path(name)
            self._write_project(job, folder)
            run_tool(
                ["make", f"-j{available_cores()}", f"CXX={compiler}"],
                folder,
                "Brian2's C++ did not compile",
            )
            for kind, tables in ("vary", job.vary), ("drive", job.drive):
                for key, table in tables.items():
                    table.tofile(folder / f"{kind}.{key}")
            run_tool(["./main"], folder, "Brian2's program failed")
            return _read_outcome(job, folder)

    def _write_project(self, job: Job, folder: Path) -> None:
        device = CPPStandaloneDevice()
        with self._model_on(device) as model:
            before, after = self._loaded(model, job)
            device.seed(_noise_seed(job))
            arrays = {
                key: f"&{device.get_array_name(variable, access_data=False)}[0]"
                for key, variable in model.variables.items()
            }
            arrays |= {
                name: device.get_array_name(model.groups[name].variables["_spikespace"])
                for name in job.chosen_cells
            }
            loop: Any = TEMPLATES.get_template("trial_loop.cpp.j2").make_module(
                {"job": job, "arrays": arrays, "model": model}
            )
            device.headers += ["<chrono>", "<cmath>", "<cstdio>"]
            device.insert_code("main", loop.open_trial())
            _run_all(before)
            device.insert_code("before_network_run", loop.before_run())
            with explaining_mistakes("the model"):
                model.network.run(job.steps * model.clock.dt, namespace=model.namespace)
            _run_all(after)
            device.insert_code("main", loop.close_trial())
            device.build(str(folder), compile=False, run=False)


def _read_outcome(job: Job, folder: Path) -> Outcome:
    # Brian2's program exits with status 0 when it is interrupted.
    if not (folder / "completed").exists():
        raise SimulationError("Brian2's program was stopped before its last trial.")
    trials, diverged, seconds = (folder / "completed").read_text().split()
    if int(diverged) >= 0:
        raise DivergenceError.of(job.checked[int(diverged)], job.start.trials_done + int(trials))
    filled = {f"final.{key}": job.values[key] for key in job.changing}
    filled["steps"] = job.steps_taken
    filled |= {f"trial.{key}": rows[: int(trials)] for key, rows in job.each_trial.items()}
    filled |= {f"step.{key}": rows[: int(trials)] for key, rows in job.each_step.items()}
    for file, array in filled.items():
        # A last trial that ended early leaves its file short.
        written = np.fromfile(folder / file, array.dtype)
        array.reshape(-1)[: written.size] = written
    spikes: dict[str, Array] = {}
    for name, chosen in job.chosen_cells.items():
        rows = np.fromfile(folder / f"spikes.{name}", np.int64).reshape(-1, 3)
        spikes[name] = rows[chosen[rows[:, 2]]]
    return job.outcome(int(trials), float(seconds), spikes)
