"""What a sweep adds to the stepping of 10,000 short points, and what a second core gives."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import xarray as xr
from measuring import command

POINT = ("conditioning", "--subjects", "1", "--set", "dt=2.5ms")


def sweep(rows: int, jobs: int) -> tuple[float, float, float]:
    """Seconds in all, seconds of stepping, and peak megabytes, for 100 points a row."""
    rates, discounts = np.linspace(0.05, 0.2, 100), np.linspace(0.9, 0.99, rows)
    vary = [
        f"{key}={','.join(map(str, values))}"
        for key, values in (("discount", discounts), ("learning_rate", rates))
    ]
    with tempfile.TemporaryDirectory() as folder:
        words = ("--vary", vary[0], "--vary", vary[1], "--jobs", str(jobs), "--out", folder)
        seconds, memory = command("sweep", *POINT, *words)
        with xr.open_dataset(Path(folder) / "result.nc", decode_timedelta=False) as data:
            stepping = data.simulation_seconds
    print(
        f"{100 * rows:,} points of {10 * stepping / rows:.0f} ms, {jobs} jobs: {seconds:.1f} s, "
        f"on each core {seconds * jobs / stepping:.2f} times its stepping; {memory:.0f} MB",
        flush=True,
    )
    return seconds, stepping, memory


if __name__ == "__main__":
    rows = int(sys.argv[1]) if sys.argv[1:] else 100
    few = max(1, rows // 10)
    one, two = sweep(few, 1)[0] / few, sweep(rows, 2)[0] / rows
    print(f"Two cores give {one / two:.2f} times the throughput of one.")
