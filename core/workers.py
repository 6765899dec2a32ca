"""Worker processes on this machine."""

import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from typing import Any

from triloop.core.garbage import collect_rarely

# With every core taken, the threads of NumPy's matrix products would wait for each other.
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"), "1")


def may_start_workers() -> bool:
    """A worker of `multiprocessing.Pool` is a daemon, which can have no processes of its own."""
    return not multiprocessing.current_process().daemon


class LocalPool:
    """It starts afresh when a worker has died. In a daemon, it makes each call itself."""

    lost: Any = BrokenExecutor

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._pool: Any = None

    def slots(self) -> int:
        return self._workers

    def submit(self, *call: Any) -> Future[Any]:
        future: Future[Any]
        if not may_start_workers():
            future = Future()
            try:
                future.set_result(call[0](*call[1:]))
            except Exception as error:
                future.set_exception(error)
            return future
        with suppress(BrokenExecutor):
            if self._pool is not None:
                future = self._pool.submit(*call)
                return future
        from loky import ProcessPoolExecutor

        self._pool = ProcessPoolExecutor(
            self._workers, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD
        )
        return self.submit(*call)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None


def _serve(parent: int) -> None:
    """The parent answers Ctrl-C. If it is killed it cannot stop its workers, so they watch."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_rarely()
    threading.Thread(target=watch, daemon=True).start()
