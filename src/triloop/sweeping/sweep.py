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
from triloop.core.result import write_beside_the_data
from triloop.core.sweep_result import SweepResult, sweep_result
from triloop.experiment.protocol import Protocol
from triloop.figures.sweep import draw
from triloop.options import with_options
from triloop.running.order import Order, require_truths
from triloop.sweeping.gathering import gather
from triloop.sweeping.grid import Grid
from triloop.sweeping.points import Done, Plan
from triloop.sweeping.store import STORE_FILE, Store
from triloop.sweeping.workers import work_through

LOADED_UP_TO_BYTES = 100_000_000
_ALIKE = 8


@with_options
@explaining_lack_of_memory()
def sweep(
    protocol: str | os.PathLike[str] | Protocol,
    /,
    vary: Mapping[str, Any],
    *,
    scheduler: str | None = None,
    resume: bool = False,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> SweepResult:
    """Run every combination of some values, and return them as one result.

    Parameters
    ----------
    protocol : str, path or Protocol
        A name from `list_protocols()`, a Python file, or a `Protocol`.
    vary : mapping
        The values of each parameter to vary, or of `seed`, `preset`, `control` or `lesion`.
    scheduler : str, optional
        The address of a Dask scheduler, in place of `jobs` local processes.
    resume : bool
        Run only the points that `out` lacks, or that have changed.
    out : path, optional
        A folder, in which each point is kept as it finishes. A large result is then read from
        disk as it is used.
    progress : callable, optional
        Called with a stage's name, and the share of it that is done or None.
    {options}
    **options
        The protocol's parameters, for all points.

    Returns
    -------
    SweepResult
    """
    require_truths(resume=resume)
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
        _prepare(folder, resume, order.overwrite, stack)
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
        cores = order.jobs or available_cores()
        work_through(Plan.of(order, grid), items, len(grid), cores, scheduler, keep)

        progress("saving", None)
        with staged(folder, overwrite=True) as stage:
            gather(store, grid, stage / DATA_FILE, reused)
            if out is not None:
                with _opened(stage) as data:
                    if failure := write_beside_the_data(sweep_result(data, draw), stage):
                        raise failure
                write_list(stage / DATA_FILE, list_files(stage, folder / DATA_FILE))
        data = _opened(folder)
        if out is None or data.nbytes <= LOADED_UP_TO_BYTES:
            with data:
                data.load()
        return sweep_result(data, draw)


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
