"""The Brian2 device beside stock standalone, on one core: seconds of stepping, and firing rates.

python benchmarks/device.py [MODEL ...]
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from typing import Any

import brian2
import numpy as np
from brian_models import MODELS

import triloop.device  # noqa: F401 - registers the device


def one(device: str, model: str, options: dict[str, Any]) -> None:
    """In a process of its own, as a user's script is."""
    if options.pop("pinned", False):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as folder:
        brian2.prefs.devices.cpp_standalone.extra_make_args_unix = ["-j2"]
        brian2.prefs.core.default_float_dtype = np.dtype(options.pop("dtype", "float64")).type
        own = (
            {"threads": options.pop("threads", 1)} if device == "triloop" else {"directory": folder}
        )
        if device != "runtime":
            brian2.set_device(device, **own)
        brian2.seed(3000)
        further, recorded = options.pop("further", 0), options.pop("recorded", 0)
        if "duration" in options:
            options["duration"] *= brian2.second
        network, spikes, duration = MODELS[model](**options)
        if recorded:
            network.add(brian2.StateMonitor(spikes.source, "v", range(recorded)))
        network.run(duration, namespace={})
        found = {
            "stepping": brian2.get_device()._last_run_time,
            "rate": spikes.num_spikes / len(spikes.source) / float(duration),
            "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        }
        began = time.perf_counter()
        for _ in range(further):
            network.run(brian2.defaultclock.dt, namespace={})
        print(json.dumps(found | {"further": (time.perf_counter() - began) / max(further, 1)}))


def measured(device: str, model: str, cache: str | None = None, **options: Any) -> dict[str, float]:
    command = [sys.executable, __file__, "--one", device, model, json.dumps(options)]
    environment = os.environ | ({"TRILOOP_CACHE": cache} if cache else {})
    began = time.perf_counter()
    output = subprocess.check_output(command, text=True, env=environment)
    return json.loads(output.splitlines()[-1]) | {"whole": time.perf_counter() - began}


def main(names: list[str]) -> None:
    print("| Model | Stock | triloop | Ratio | Stock's rate | triloop's |")
    for name in names or MODELS:
        stock, ours = (measured(device, name) for device in ("cpp_standalone", "triloop"))
        times = stock["stepping"], ours["stepping"], stock["stepping"] / ours["stepping"]
        row = "| {} | {:.2f} | {:.3f} | {:.1f} | {:.1f} | {:.1f} |"
        print(row.format(name, *times, stock["rate"], ours["rate"]), flush=True)
    if names:
        return
    for pinned, cores in (True, "one core"), (False, "all cores"):
        with tempfile.TemporaryDirectory() as cold:
            stock, ours = (
                measured(it, "cuba", cold, duration=1, pinned=pinned)["whole"]
                for it in ("cpp_standalone", "triloop")
            )
        print(f"A whole script, cold, on {cores}: {stock:.1f} s stock, {ours:.1f} s triloop")
    for device in ("runtime", "triloop"):
        further = measured(device, "cuba", duration=0.01, further=20)["further"]
        print(f"A further run of one step, {device}: {1000 * further:.0f} ms")
    for options in (
        {},
        {"size": 40_000},
        {"size": 400_000},
        {"size": 400_000, "threads": 2},
        {"dtype": "float32"},
        {"size": 400_000, "dtype": "float32"},
        {"recorded": 1000},
        {"recorded": 4000},
    ):
        ours = measured("triloop", "cuba", duration=1, **options)
        row = "CUBA for 1 s with {}: {stepping:.3f} s, {megabytes:.0f} MB, {rate:.1f} Hz"
        print(row.format(options, **ours))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        one(sys.argv[2], sys.argv[3], json.loads(sys.argv[4]))
    else:
        main(sys.argv[1:])
