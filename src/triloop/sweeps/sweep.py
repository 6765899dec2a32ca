"""Running a sweep, from Python."""

import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import xarray as xr

from triloop.core.errors import InputError, SimulationError
from triloop.core.folder import DATA_FILE, FILES, list_files, require_usable, staged, write_list
from triloop.core.limits import available_cores, explaining_lack_of_memory
from triloop.core.paths import user_path
from triloop.core.progress import Progress, reporting_to
from triloop.core.protocol import Protocol
from triloop.core.result import Result, write_beside_the_data
from triloop.figures.sweep import draw
from triloop.order import Order, require_truths, require_whole_numbers
from triloop.sweeps.gathering import gather
from triloop.sweeps.grid import Grid
from triloop.sweeps.points import Done, Plan
from triloop.sweeps.store import STORE_FILE, Store
from triloop.sweeps.tables import claims_of, write_tables
from triloop.sweeps.workers import work_through

LOADED_UP_TO_BYTES = 100_000_000
_ALIKE = 8


@explaining_lack_of_memory()
def sweep(
    protocol: str | os.PathLike[str] | Protocol,
    /,
    vary: Mapping[str, Any],
    *,
    scheduler: str | None = None,
    resume: bool = False,
    jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Result:
    """Run every combination of the values in `vary`, and return them as one result.

    `options` are those of `run`. The points go to `jobs` local processes, or to the Dask
    `scheduler` at that address. With `out`, each is kept as it finishes, and `resume` runs only
    those that are missing or have changed. A large result is then read from disk as it is used.
    """
    require_whole_numbers(jobs=jobs)
    require_truths(resume=resume, overwrite=overwrite)
    progress = reporting_to(progress)
    order = Order.of(protocol, **options)
    grid = Grid.of(order, vary)
    for key in ("seed", "preset", "control"):
        if key in grid.axes and options.get(key) is not None:
            raise InputError(f"{key} is both set and varied.")
    if "lesion" not in grid.axes:
        order.interventions.require_something_to_begin()
    if resume and out is None:
        raise InputError("resume needs out, the folder of the sweep to continue.")
    with ExitStack() as stack:
        if out is None:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="triloop-")))
        else:
            folder = user_path(out, "out")
        _prepare(folder, resume, overwrite, stack)
        store = stack.enter_context(Store.opened(folder / STORE_FILE))
        finished = reused = 0
        first: list[Done] = []

        def keep(points: list[Done]) -> None:
            nonlocal finished, reused
            store.keep(points)
            if finished < _ALIKE:
                first.extend(points)
                _require_no_common_mistake(first[:_ALIKE])
            finished += len(points)
            reused += sum(point.about is None for point in points)
            progress("sweeping", finished / len(grid))

        progress("sweeping", 0.0)
        items = ((point, store.digest(point) if resume else "") for point in grid)
        cores = jobs or available_cores()
        work_through(Plan.of(order, grid), items, len(grid), cores, scheduler, keep)

        progress("saving", None)
        with staged(folder, overwrite=True) as stage:
            gather(store, grid, stage / DATA_FILE, reused)
            if out is not None:
                with _opened(stage) as data:
                    write_beside_the_data(stage, _result(data))
                write_list(stage / DATA_FILE, list_files(stage, folder / DATA_FILE))
        data = _opened(folder)
        if out is None or data.nbytes <= LOADED_UP_TO_BYTES:
            with data:
                data.load()
        return _result(data)


def _require_no_common_mistake(first: list[Done]) -> None:
    """A mistake in an equation or a name need not be made once for every point."""
    abouts = [done.about or {} for done in first]
    reason = abouts[0].get("failure", "")
    is_common = len(abouts) == _ALIKE and all(it.get("failure") == reason for it in abouts)
    if is_common and reason.startswith(("Unknown", "In the equations")):
        raise InputError(reason)


def _prepare(folder: Path, resume: bool, overwrite: bool, stack: ExitStack) -> None:
    begun = (folder / STORE_FILE).is_file()
    if begun and not (resume or overwrite):
        raise InputError(
            f"{folder} holds a sweep. Continue it with --resume, or replace it with --overwrite."
        )
    require_usable(folder, overwrite or begun)
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SimulationError(f"Could not make {folder}: {error.strerror}.") from error

    def leave_nothing_after_bad_input(kind: Any, *_: Any) -> None:
        if kind and issubclass(kind, InputError) and not begun:
            (folder / STORE_FILE).unlink(missing_ok=True)
            if is_new:
                folder.rmdir()

    stack.push(leave_nothing_after_bad_input)


def _opened(folder: Path) -> xr.Dataset:
    data = xr.open_dataset(
        folder / DATA_FILE, engine="h5netcdf", decode_timedelta=False, cache=False
    )
    for name in ("claims", FILES):
        data.attrs.pop(name, None)
    return data


def _result(data: xr.Dataset) -> Result:
    return Result(data, list(claims_of(data)), xr.Dataset(), draw, [write_tables])
