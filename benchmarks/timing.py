"""Where each protocol's time goes, by every way of running it, and against stock Brian2.

python benchmarks/timing.py stages|larger|stock [NAME]...

The last table of docs/speed.md takes its columns from these three.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from typing import Any

STAGES = ("import", "model", "step", "save", "draw", "other")
STOCK_SECONDS = 0.1
"""Of native stepping. So much of a protocol's longest phase is run on both engines."""
CALLS = """
import sys, time, triloop
triloop.run(sys.argv[1], out=sys.argv[2] + "/first")
started = time.perf_counter()
triloop.run(sys.argv[1], seed=1)
print(time.perf_counter() - started)
"""


def _timed(owner: Any, name: str, stage: str, spent: Counter[str]) -> None:
    original = getattr(owner, name)

    def timed(*arguments: Any, **options: Any) -> Any:
        started, inner = time.perf_counter(), spent.total()
        try:
            return original(*arguments, **options)
        finally:
            spent[stage] += time.perf_counter() - started - (spent.total() - inner)

    setattr(owner, name, timed)


def one_run(name: str, factor: str) -> None:
    """Through the command line's own code, in a process of its own."""
    spent: Counter[str] = Counter()
    started = time.perf_counter()
    from triloop.core.garbage import collect_rarely

    collect_rarely()  # As the command does before its imports.
    import triloop
    from triloop.cli import commands as cli
    from triloop.core import result
    from triloop.engine import Simulator
    from triloop.engine.native import backend
    from triloop.running import order

    subjects = triloop.get_protocol(name).subjects * int(factor)
    spent["import"] = time.perf_counter() - started
    _timed(order.Order, "request", "model", spent)
    _timed(Simulator, "__init__", "model", spent)
    _timed(backend, "compiled", "compile", spent)
    _timed(Simulator, "run", "step", spent)
    _timed(result.Result, "save", "save", spent)
    _timed(result, "draw_into", "draw", spent)
    with tempfile.TemporaryDirectory() as folder:
        cli.app(["run", name, "--subjects", str(subjects), "--out", folder], standalone_mode=False)
    print(json.dumps(spent))


def timed(*arguments: str) -> tuple[float, str]:
    """Python's seconds with these arguments, and its last line."""
    started = time.perf_counter()
    output = subprocess.check_output([sys.executable, *arguments], text=True)
    return time.perf_counter() - started, output.strip().rpartition("\n")[2]


def measured(name: str, factor: int) -> dict[str, float]:
    whole, line = timed(__file__, "one", name, str(factor))
    spent = json.loads(line)
    return spent | {"other": whole - sum(spent.values()), "whole": whole}


def row(name: str, *seconds: float) -> None:
    print(f"| `{name}` | {' | '.join(f'{cell:.1f}' for cell in seconds)} |", flush=True)


def stages(name: str) -> None:
    """Imports, cold, warm and its stages; then as a script, as a call, and as a second call."""
    from triloop import get_protocol

    script = sys.modules[get_protocol(name).claims.__module__].__file__ or ""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TRILOOP_CACHE"] = f"{folder}/cache"
        cold = measured(name, 1)
        imports = [timed("-c", "import brian2, matplotlib.pyplot")[0]]
        warm = measured(name, 1)
        imports.append(timed("-c", "import brian2, matplotlib.pyplot")[0])
        as_script, _ = timed(script, "--out", f"{folder}/script")
        both, second = timed("-c", CALLS, name, folder)
    ways = as_script, both - float(second), float(second)
    row(name, sum(imports) / 2, cold["whole"], warm["whole"], *(warm[it] for it in STAGES), *ways)


def larger(name: str) -> None:
    """Ten times the subjects from a cold cache: the whole, the compiler, and the stages."""
    with tempfile.TemporaryDirectory() as os.environ["TRILOOP_CACHE"]:
        spent = measured(name, 10)
    row(name, *(spent[stage] for stage in ("whole", "compile", *STAGES)))


def stock(name: str) -> None:
    import triloop
    from triloop.engine import Simulator
    from triloop.experiment.stages import Runner

    runs, run = [], Runner.run

    def noted(self: Any, states: Any, phases: Any) -> Any:
        outcomes = run(self, states, phases)
        runs.append((outcomes[0], self.stages[0].circuit, states[0], phases[0]))
        return outcomes

    Runner.run = noted
    triloop.run(name, subjects=1, quick=True)
    Runner.run = run
    outcome, circuit, state, phase = max(runs, key=lambda it: it[0].seconds)
    trials = max(1, min(outcome.trials, round(outcome.trials * STOCK_SECONDS / outcome.seconds)))
    vary = {key: table[:trials] for key, table in phase.vary.items()}
    phase = replace(phase, trials=trials, vary=vary, until=None)
    own, theirs = (
        Simulator(circuit.assembly.model, engine, jobs=1).run([state], phase)[0].seconds
        for engine in ("native", "standalone")
    )
    print(f"{name}: stock Brian2 takes {theirs / own:.1f} times {1000 * own:.0f} ms", flush=True)


if __name__ == "__main__":
    part, *names = sys.argv[1:]
    if part == "one":
        one_run(*names)
    else:
        from triloop import list_protocols

        for protocol in names or [entry["name"] for entry in list_protocols()]:
            {"stages": stages, "larger": larger, "stock": stock}[part](protocol)
