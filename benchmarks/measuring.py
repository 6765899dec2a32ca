"""Measuring a whole command, and a protocol's claims."""

import subprocess
import sys
import time
from typing import Any

import triloop

# A child inherits its parent's peak memory, so a small process stands between.
_REPORT_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def command(*words: str) -> tuple[float, float]:
    """Seconds and peak megabytes of `triloop` with these words."""
    whole = [sys.executable, "-c", _REPORT_PEAK, sys.executable, "-m", "triloop", *words]
    started = time.perf_counter()
    peak = int(subprocess.check_output(whole))
    return time.perf_counter() - started, peak / (1e6 if sys.platform == "darwin" else 1e3)


def claims_of(name: str, **options: Any) -> Any:
    """Print what a run measured, and return its data."""
    result = triloop.run(name, **options)
    cells = [
        f"{c.name} {c.measured or 0:.3g}{'' if c.holds else f' ({c.holds})'}" for c in result.claims
    ]
    print(name, options, *cells, *result.notes, sep="; ", flush=True)
    return result.data
