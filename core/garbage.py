"""Python's garbage collector, which would take a fifth of a short run.

Importing Brian2 and Matplotlib, and SymPy's algebra, make many objects and little garbage.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def collect_rarely() -> None:
    """For the rest of a process of our own."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """For a while, in a user's process."""
    theirs = gc.get_threshold()
    collect_rarely()
    try:
        yield
    finally:
        # Another thread's run may have set it, and will restore it.
        if theirs[0] != _OBJECTS_BETWEEN_COLLECTIONS:
            gc.set_threshold(*theirs)
