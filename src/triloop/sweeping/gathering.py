"""From the stored points to one NetCDF file, holding only a few of them in memory at a time."""

import json
import math
import shutil
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import h5netcdf
import h5py
import numpy as np
import xarray as xr

from triloop.core.errors import InputError, SimulationError
from triloop.core.state import Array
from triloop.core.sweep_result import CLAIM_COLUMNS
from triloop.sweeping.grid import Grid, as_text
from triloop.sweeping.points import arrays_of
from triloop.sweeping.store import Store

_BYTES_AT_A_TIME = 2**24


@dataclass
class _Survey:
    """What the points have between them."""

    sizes: dict[str, int] = field(default_factory=dict)
    variables: dict[str, tuple[list[str], Any, dict[str, Any]]] = field(default_factory=dict)
    shared: dict[str, Array | None] = field(default_factory=dict)
    """Each coordinate, if every point's is the start of the longest."""
    attrs: dict[str, Any] = field(default_factory=dict)
    claims: dict[str, dict[str, Any]] = field(default_factory=dict)
    failures: list[dict[str, Any]] = field(default_factory=list)
    parameters: dict[str, Any] | None = None
    seconds: float = 0.0

    def add(self, about: dict[str, Any], arrays: bytes) -> None:
        if "failure" in about:
            self.failures.append(about)
            return
        values = arrays_of(about, arrays)
        for name, (dims, shape, dtype, attrs) in about["variables"].items():
            kind = str if "U" in dtype else np.float32 if "f4" in dtype else float
            self.variables.setdefault(name, (dims, kind, attrs))
            self.sizes |= {
                d: max(n, self.sizes.get(d, 0)) for d, n in zip(dims, shape, strict=True)
            }
        for name in about["coords"]:
            if (known := self.shared.get(name, values[name])) is not None:
                short, long = sorted((known, values[name]), key=np.size)
                fits = long.ndim == 1 and np.array_equal(short, long[: short.size])
                self.shared[name] = long.copy() if fits else None
        for claim in about["claims"]:
            self.claims.setdefault(claim["name"], claim)
        own = json.loads(about["attrs"]["parameters"])
        self.parameters = _in_common(self.parameters, own)
        self.attrs = _in_common(self.attrs or None, about["attrs"])
        self.seconds += about["attrs"]["simulation_seconds"]


def _in_common(so_far: dict[str, Any] | None, own: dict[str, Any]) -> dict[str, Any]:
    return own if so_far is None else {k: v for k, v in so_far.items() if own.get(k) == v}


def gather(store: Store, grid: Grid, file: Path, reused: int) -> None:
    survey = _Survey()
    for point in grid:
        survey.add(*store.read(point))
    if len(survey.failures) == len(grid):
        first = survey.failures[0]
        error = InputError if first["bad_input"] else SimulationError
        raise error(f"Every point of the sweep failed. The first: {first['failure']}")

    # HDF5 crashes if a disk fills up under it.
    numbers = sum(
        math.prod(survey.sizes[d] for d in dims) for dims, *_ in survey.variables.values()
    )
    needed = len(grid) * (9 * numbers + 1000) + 10**6
    if shutil.disk_usage(file.parent).free < needed:
        raise SimulationError(
            f"The result needs {needed / 1e6:,.0f} MB of disk. Make room, and use --resume."
        )

    def outer(name: str) -> str:
        """The varied keys have the first call on a name."""
        return f"{name}_in_run" if name in (*grid.axes, "claim", "failure") else name

    shared = {name: values for name, values in survey.shared.items() if values is not None}
    coords: dict[str, Any] = {key: (key, *grid.coordinate(key)) for key in grid.axes}
    coords["claim"] = np.array(list(survey.claims), str)
    for name, values in shared.items():
        dims, _, attrs = survey.variables.pop(name)
        coords[outer(name)] = (outer(dims[0]), values, attrs)
    xr.Dataset(coords=coords, attrs=_attributes(survey, grid, reused)).to_netcdf(
        file, engine="h5netcdf"
    )
    xr.Dataset().to_netcdf(file, "a", group="state", engine="h5netcdf")

    survey.sizes["claim"] = len(survey.claims)
    columns: dict[str, Any] = {
        name: (
            f"{name}_values" if name in survey.sizes else outer(name),
            list(map(outer, dims)),
            *rest,
        )
        for name, (dims, *rest) in survey.variables.items()
    }
    columns |= {f" {c}": (f"claim_{c}", ["claim"], float, {}) for c in CLAIM_COLUMNS}
    columns[" failure"] = ("failure", [], str, {})
    with h5netcdf.File(file, "a") as written:
        for dim, size in survey.sizes.items():
            if outer(dim) not in written.dimensions and dim != "claim":
                written.dimensions[outer(dim)] = size
        made = {}
        for key, (name, dims, kind, attrs) in columns.items():
            dtype = h5py.string_dtype() if kind is str else kind
            made[key] = written.create_variable(name, (*grid.axes, *dims), dtype)
            made[key].attrs.update(attrs)
        _fill(made, store, grid, list(survey.claims))


def _fill(variables: dict[str, Any], store: Store, grid: Grid, claims: list[str]) -> None:
    """Neighbours along the last varied key are written together."""
    inner = {key: variable.shape[len(grid.shape) :] for key, variable in variables.items()}
    blank = {
        key: "" if variable.dtype is str or variable.dtype == object else np.nan
        for key, variable in variables.items()
    }
    together = max(1, _BYTES_AT_A_TIME // int(8 * sum(map(np.prod, inner.values()))))
    placed = zip(np.ndindex(grid.shape), grid, strict=True)
    for (row, block), points in groupby(placed, lambda it: (it[0][:-1], it[0][-1] // together)):
        found = [_columns(*store.read(point), claims) for _, point in points]
        for key, variable in variables.items():
            table = np.full(
                (len(found), *inner[key]), blank[key], object if blank[key] == "" else float
            )
            for k, own in enumerate(found):
                if key in own:
                    table[k, ...][tuple(slice(n) for n in np.shape(own[key]))] = own[key]
            if table.size:
                variable[(*row, slice(block * together, block * together + len(found)))] = table


def _columns(about: dict[str, Any], arrays: bytes, claims: list[str]) -> dict[str, Any]:
    if "failure" in about:
        return {" failure": about["failure"]}
    table = np.full((len(CLAIM_COLUMNS), len(claims)), np.nan)
    for claim in about["claims"]:
        values = claim["measured"], *(claim["interval"] or (None, None)), claim["n"], claim["holds"]
        table[:, claims.index(claim["name"])] = np.array(values, float)
    own = {
        n: v.astype(object) if v.dtype.kind == "U" else v
        for n, v in arrays_of(about, arrays).items()
    }
    return own | {f" {name}": row for name, row in zip(CLAIM_COLUMNS, table, strict=True)}


def _attributes(survey: _Survey, grid: Grid, reused: int) -> dict[str, Any]:
    notes = [f"{reused:,} of {len(grid):,} points were kept from before."] if reused else []
    if survey.failures:
        first = survey.failures[0]["failure"]
        notes.append(f"{len(survey.failures):,} of {len(grid):,} points failed. The first: {first}")
    unless_shared = {"preset": "varied", "seed": "varied", "control": "varied", "changed": "[]"}
    return (
        unless_shared
        | survey.attrs
        | {
            "varied": json.dumps(
                {key: list(map(as_text, axis)) for key, axis in grid.axes.items()}
            ),
            "parameters": json.dumps(survey.parameters),
            "simulation_seconds": survey.seconds,
            "notes": json.dumps(notes),
            "figure": "sweep",
            "claims": "[]",
            "claim_texts": json.dumps(
                {
                    name: {key: claim[key] for key in ("source", "expected", "kind", "control")}
                    for name, claim in survey.claims.items()
                }
            ),
        }
    )
