"""What a worker does: run points, unless it can see that they have been run as they are."""

import hashlib
import json
import pickle
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from triloop.core.errors import DivergenceError, InputError, SimulationError
from triloop.running.carrying_out import carry_out, judged, versions
from triloop.running.order import Order
from triloop.running.request import Request
from triloop.sweeping.grid import Grid, Point, order_at, travels

_ONE_AT_A_TIME = threading.Lock()
"""A Dask worker may have several threads, and Brian2 keeps global state."""
_PACKAGES = ("", "core", "engine", "plasticity", "circuits", "experiment", "tasks", "protocols")


@dataclass(frozen=True)
class Done:
    point: Point
    digest: str
    """Of all that decides the outcome. Empty if the point is to be tried again next time."""
    about: dict[str, Any] | None = None
    """None if the stored point is still right."""
    arrays: bytes = b""

    @classmethod
    def failed(cls, point: Point, digest: str, reason: str, bad_input: bool = False) -> "Done":
        return cls(point, digest, {"failure": reason, "bad_input": bad_input})


@dataclass(frozen=True)
class Plan:
    """All that a worker needs, as it may share no disk with the user."""

    order: Order
    files: Mapping[str, bytes]
    basis: str
    """A hash of what all points have in common."""
    package: str

    @classmethod
    def of(cls, order: Order, grid: Grid) -> "Plan":
        values = [*order.overrides.values(), *(v for axis in grid.axes.values() for v in axis)]
        files = {str(value): Path(value).read_bytes() for value in values if travels(value)}
        digest = hashlib.sha256(repr((order.engine, order.subjects, order.record)).encode())
        digest.update(
            repr(
                (order.record_spikes, order.record_trials, order.protocol.name, package_hash())
            ).encode()
        )
        for function in filter(None, (order.protocol.experiment, order.protocol.claims)):
            digest.update(_code_of(function))
        if order.earlier:
            for variable in order.earlier.state.variables.values():
                digest.update(variable.values.tobytes())
        return cls(order, files, digest.hexdigest(), package_hash())


@cache
def package_hash() -> str:
    digest = hashlib.sha256(versions().encode())
    for name in _PACKAGES:
        folder = Path(str(import_module(f"triloop.{name}".strip(".")).__file__)).parent
        for file in sorted(folder.rglob("*")):
            if file.suffix in (".py", ".h", ".j2"):
                digest.update(file.read_bytes())
    return digest.hexdigest()


def _code_of(function: Any) -> bytes:
    """A user's function: its file if it has one, and else its code and the values that it reads."""
    if getattr(function, "__module__", "").startswith("triloop."):
        return f"{function.__module__}.{function.__name__}".encode()
    import cloudpickle

    file = getattr(getattr(function, "__code__", None), "co_filename", "")
    if travels(file):
        return (
            Path(file).read_bytes()
            + repr([c.cell_contents for c in function.__closure__ or ()]).encode()
        )
    return bytes(cloudpickle.dumps(function))


def run_packed(plan: bytes, batch: Sequence[tuple[Point, str]]) -> tuple[list[Done], float]:
    """In another process. `plan` comes from the user's own client, and from no file."""
    with _ONE_AT_A_TIME:
        return run_batch(_unpacked(plan), batch, 1)


@lru_cache(1)
def _unpacked(packed: bytes) -> Plan:
    plan: Plan = pickle.loads(packed)
    if plan.package != package_hash():
        raise SimulationError("A worker has another version of triloop, Brian2 or NumPy.")
    return plan


def run_batch(
    plan: Plan, batch: Sequence[tuple[Point, str]], jobs: int
) -> tuple[list[Done], float]:
    """Each point comes with the digest under which it is stored. Also returns the time taken."""
    started = time.perf_counter()
    with tempfile.TemporaryDirectory(prefix="triloop-") as folder:
        done = [_run(plan, point, stored, jobs, Path(folder)) for point, stored in batch]
    return done, time.perf_counter() - started


def _run(plan: Plan, point: Point, stored: str, jobs: int, folder: Path) -> Done:
    order, digest = order_at(plan.order, point), ""
    named = {key: str(v) for key, v in order.overrides.items() if isinstance(v, str | Path)}
    files = {key: name for key, name in named.items() if name in plan.files}
    copies = {key: _written(folder, name, plan.files[name]) for key, name in files.items()}
    order = replace(order, overrides={**order.overrides, **copies})
    try:
        request = order.request()
        digest = _digest(plan, order, request, str(folder))
        if digest == stored:
            return Done(point, digest)
        finished = carry_out(replace(order, jobs=jobs), request, with_state=False)
        finished = judged(finished, order.protocol)
    except (InputError, DivergenceError) as error:
        reason = str(error)
        for key, name in files.items():
            reason = reason.replace(copies[key], name)
        return Done.failed(point, digest, reason, isinstance(error, InputError))
    about, arrays = _flattened(finished.data)
    return Done(point, digest, about | {"claims": [c.as_json() for c in finished.claims]}, arrays)


def _written(folder: Path, name: str, content: bytes) -> str:
    file = folder / hashlib.sha256(content).hexdigest() / Path(name).name
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(content)
    return str(file)


def _digest(plan: Plan, order: Order, request: Request, folder: str) -> str:
    values = json.dumps(request.circuit.resolved.as_json()).replace(folder, "")
    parts = plan.basis, values, request.circuit.fingerprint(), order.seed, request.changed
    return hashlib.sha256(repr((*parts, request.preset, order.control)).encode()).hexdigest()


def _flattened(data: xr.Dataset) -> tuple[dict[str, Any], bytes]:
    described, chunks = {}, []
    for name, variable in data.variables.items():
        values = variable.values.astype(str) if variable.dtype.hasobject else variable.values
        described[name] = variable.dims, values.shape, values.dtype.str, variable.attrs
        chunks.append(values.tobytes())
    attributes = {key: np.asarray(value).tolist() for key, value in data.attrs.items()}
    about = {"variables": described, "coords": list(data.coords), "attrs": attributes}
    return about, b"".join(chunks)


def arrays_of(about: Mapping[str, Any], arrays: bytes) -> dict[str, Any]:
    found, offset = {}, 0
    for name, (_, shape, dtype, _) in about["variables"].items():
        found[name] = np.ndarray(shape, dtype, arrays, offset)
        offset += found[name].nbytes
    return found
