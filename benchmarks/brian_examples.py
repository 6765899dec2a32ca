"""The examples of Brian2's source archive on the triloop device.

python benchmarks/brian_examples.py whole FOLDER [PATTERN]
python benchmarks/brian_examples.py timed FOLDER [PATTERN]

`whole` runs each script to its end. `timed` lengthens a script's first run until stock standalone
steps for a second or more on one core, makes it on the device too, and compares what the monitors
hold. A script that standalone cannot run is compared with Brian2's runtime mode. The variable SEED
gives other inputs and noise.
"""

import json
import math
import os
import re
import runpy
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import brian2
import numpy as np

import triloop.device  # noqa: F401 - registers the device

SECONDS_ALLOWED = {"whole": 600, "timed": 90}
MOST_LENGTHENING = 100_000
FOUND = "found.json"


def summary(objects: list[Any]) -> dict[str, tuple[float, float]]:
    """For each monitor a mean, and the difference in it that still counts as agreement."""
    found = {}
    for monitor in objects:
        if isinstance(monitor, brian2.EventMonitor):
            count = float(np.sum(monitor.count[:]))
            found[monitor.name] = count, 0.1 * count + 4 * count**0.5
        for name in getattr(monitor, "recorded_variables", ()):
            values = np.asarray(getattr(monitor, name), float)
            if values.size:
                margin = 0.25 * values.std() + 0.02 * abs(values.mean())
                found[f"{monitor.name}.{name}"] = values.mean(), margin
    return found


def one(script: str, device: str, factor: float) -> None:
    """In a process of its own. With a factor, it ends after the script's first run."""
    options = {"triloop": {"threads": 1}, "cpp_standalone": {"directory": "standalone"}}
    brian2.set_device(device, **options.get(device, {}))
    brian2.prefs.devices.cpp_standalone.extra_make_args_unix = ["-j2"]
    brian2.seed(seed := int(os.environ.get("SEED", 1)))
    # Standalone leaves NumPy unseeded, with which scripts make their inputs.
    np.random.seed(seed)
    # Some scripts choose a device themselves.
    brian2.set_device = lambda *_, **__: None
    usual = brian2.Network.run

    def first_run(net: Any, duration: Any, *_: Any, level: int = 0, **given: Any) -> None:
        if not duration:
            return
        brian2.prefs.devices.cpp_standalone.openmp_threads = 0
        # A script's implicit network forgets them after the run.
        objects = list(net.sorted_objects)
        usual(net, duration * factor, namespace=given.get("namespace"), level=level + 1)
        seconds = brian2.get_device()._last_run_time
        found = {"seconds": seconds, "means": summary(objects)}
        Path(own := f"{os.getpid()}.json").write_text(json.dumps(found))
        Path(own).replace(FOUND)
        os._exit(0)

    if factor:
        brian2.Network.run = first_run
    sys.argv = [script]
    sys.path.insert(0, str(Path(script).parent))
    runpy.run_path(script, run_name="__main__")


def measured(script: Path, device: str, factor: float) -> dict[str, Any]:
    deadline = time.monotonic() + SECONDS_ALLOWED["timed" if factor else "whole"]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        for style in script.parent.glob("*.mplstyle"):
            shutil.copy(style, folder)
        process = subprocess.Popen(
            [sys.executable, __file__, "one", str(script), device, str(factor)],
            cwd=folder,
            env=os.environ | {"MPLBACKEND": "Agg"},
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        found = Path(folder, FOUND)
        while (status := process.poll()) is None and not found.exists():
            if time.monotonic() > deadline:
                break
            time.sleep(0.1)
        # With the workers that some scripts start.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        if found.exists():
            return dict(json.loads(found.read_text()))
        log.seek(0)
        errors = re.findall(r"^[\w.]*(?:Error|Exception|Unsupported).*", log.read(), re.M)
    if status is None:
        return {"error": "too long"}
    return {"error": "".join(errors[-1:])[:160] or "?"} if status else {}


def timed(script: Path) -> tuple[float | None, str]:
    ours = measured(script, "triloop", factor := 1.0)
    if "seconds" not in ours:
        return None, ours.get("error", "no run")
    # Standalone would leave the Python out without a word.
    has_python = re.search("network_operation|NetworkOperation", script.read_text())
    peer = "runtime" if has_python else "cpp_standalone"
    # From a guess at the ratio, as each try on standalone takes a build.
    longer = 1 if has_python else 0.3 / ours["seconds"]
    while True:
        factor = min(factor * max(math.ceil(longer), 1), MOST_LENGTHENING)
        stock = measured(script, peer, factor)
        if peer != "runtime" and "NotImplementedError" in stock.get("error", ""):
            peer, factor, longer = "runtime", 1, 1
        elif stock.get("seconds", 1) >= 1 or factor == MOST_LENGTHENING:
            break
        else:
            longer = 1.3 / stock["seconds"]
    ours = ours if factor == 1 else measured(script, "triloop", factor)
    if "seconds" not in stock or "seconds" not in ours:
        return None, f"stock: {stock.get('error')}; triloop: {ours.get('error')}"
    differing = [
        f"{name} {mean:.4g} against {ours['means'][name][0]:.4g}"
        for name, (mean, margin) in stock["means"].items()
        if abs(ours["means"][name][0] - mean) > margin
    ]
    ratio, verdict = stock["seconds"] / ours["seconds"], "; ".join(differing) or "agrees"
    verdict = verdict if stock["means"] else "no monitor"
    row = f"{stock['seconds']:.2f} s | {ours['seconds']:.2f} s | {ratio:.1f} | {verdict}"
    return (None, f"{row}, against runtime mode") if peer == "runtime" else (ratio, row)


def main(kind: str, folder: str, pattern: str = "") -> None:
    ratios = []
    for script in sorted(Path(folder).resolve().rglob("*.py")):
        if not re.search(pattern, str(script)):
            continue
        if kind == "whole":
            row = measured(script, "triloop", 0).get("error", "runs")
        else:
            ratio, row = timed(script)
            ratios += [ratio] if ratio else []
        print(f"| {script.stem} | {row} |", flush=True)
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"{len(ratios)} timed: geometric mean {mean:.1f}, lowest {min(ratios):.1f}")


if __name__ == "__main__":
    if sys.argv[1] == "one":
        one(sys.argv[2], sys.argv[3], float(sys.argv[4]))
    else:
        main(*sys.argv[1:])
