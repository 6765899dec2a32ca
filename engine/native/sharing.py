"""How the units of a large group are shared among threads. It mirrors team.h."""

import numpy as np

from triloop.core.state import Array

UNITS_WORTH_A_THREAD, MOST_THREADS = 16384, 64


def parts_for(units: int, threads: int) -> int:
    return max(1, min(units // UNITS_WORTH_A_THREAD, threads, MOST_THREADS))


def part_of(unit: Array, units: int, parts: int) -> Array:
    return np.searchsorted(units * np.arange(1, parts) // parts & ~63, unit, side="right")
