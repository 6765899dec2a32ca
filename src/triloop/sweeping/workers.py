"""Handing batches of points to this process, to local workers, or to a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from itertools import islice
from typing import Any

from triloop.core.errors import InputError, SimulationError
from triloop.core.workers import LocalPool, may_start_workers
from triloop.sweeping.grid import Point
from triloop.sweeping.points import Done, Plan, run_batch, run_packed

Item = tuple[Point, str]
BATCH_SECONDS = 0.3
MOST_DEATHS = 3
"""A point whose worker dies so often is taken for the cause."""


class _Cluster:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client, KilledWorker
        except ImportError:
            raise InputError("A scheduler needs Dask: pip install 'triloop[dask]'.") from None
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
        self.lost: Any = KilledWorker
        self.submit = self._client.get_executor(pure=False).submit

    def slots(self) -> int:
        # Workers of a batch system come and go.
        return max(1, len(self._client.nthreads()))

    def close(self) -> None:
        self._client.close()


def work_through(
    plan: Plan,
    items: Iterator[Item],
    count: int,
    cores: int,
    scheduler: str | None,
    keep: Callable[[list[Done]], None],
) -> None:
    if scheduler is None and (min(cores, count) == 1 or not may_start_workers()):
        size = 1
        while batch := list(islice(items, size)):
            done, seconds = run_batch(plan, batch, cores)
            keep(done)
            size = _next_size(len(batch), seconds)
        return
    import cloudpickle

    with closing(_Cluster(scheduler) if scheduler else LocalPool(min(cores, count))) as pool:
        _spread(pool, cloudpickle.dumps(plan), items, count, keep)


def _next_size(size: int, seconds: float) -> int:
    """Stored points take no time, so a size grows slowly, in case new ones follow."""
    return max(1, min(2 * size, 16, int(size * BATCH_SECONDS / max(seconds, 1e-9))))


def _spread(
    pool: Any, plan: bytes, items: Iterator[Item], left: int, keep: Callable[[list[Done]], None]
) -> None:
    running: dict[Future[Any], tuple[list[Item], int]] = {}
    again: deque[tuple[list[Item], int]] = deque()
    size = 1
    while True:
        slots = pool.slots()
        # A local worker's death fails all that is running. A suspect therefore runs alone.
        while again and not running:
            batch, deaths = again.popleft()
            running[pool.submit(run_packed, plan, batch)] = batch, deaths
        while not again and len(running) < 2 * slots and not any(d for _, d in running.values()):
            if not (batch := list(islice(items, max(1, min(size, left // (2 * slots)))))):
                break
            left -= len(batch)
            running[pool.submit(run_packed, plan, batch)] = batch, 0
        if not running:
            return
        for future in wait(running, 5, FIRST_COMPLETED).done:
            batch, deaths = running.pop(future)
            if future.cancelled():
                raise SimulationError("The scheduler was lost. Continue with --resume.")
            if not isinstance(future.exception(), pool.lost):
                done, seconds = future.result()
                keep(done)
                size = _next_size(len(batch), seconds)
            elif deaths + 1 < MOST_DEATHS:
                again += [([item], deaths + 1) for item in batch]
            else:
                keep([Done.failed(batch[0][0], "", "Its worker died each time; is memory short?")])
