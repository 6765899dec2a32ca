"""Worker processes on this machine."""

import gc
import os
import signal
import threading
import time
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from typing import Any


class LocalPool:
    """It starts afresh when a worker has died."""

    lost: Any = BrokenExecutor

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._pool: Any = None

    def slots(self) -> int:
        return self._workers

    def submit(self, *call: Any) -> Future[Any]:
        from loky import ProcessPoolExecutor

        future: Future[Any]
        with suppress(BrokenExecutor):
            if self._pool is not None:
                future = self._pool.submit(*call)
                return future
        self._pool = ProcessPoolExecutor(self._workers, initializer=_serve, initargs=(os.getpid(),))
        return self.submit(*call)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)


def _serve(parent: int) -> None:
    """The parent answers Ctrl-C. If it is killed it cannot stop its workers, so they watch."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000)
    threading.Thread(target=watch, daemon=True).start()
