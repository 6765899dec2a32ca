"""Where each protocol's time goes, and its stepping against stock Brian2.

python benchmarks/timing.py stages|larger|stock [NAME]...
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

STAGES = ("import", "model", "compile", "step", "save", "draw", "other")
STOCK_SECONDS = 0.1
"""Of native stepping. So much of a protocol's longest phase is run on both engines."""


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
    import triloop
    from triloop import cli, order
    from triloop.core.result import Result
    from triloop.engine import Simulator
    from triloop.engine.native import backend

    subjects = triloop.get_protocol(name).subjects * int(factor)
    spent["import"] = time.perf_counter() - started
    _timed(order.Order, "request", "model", spent)
    _timed(Simulator, "__init__", "model", spent)
    _timed(backend, "compiled", "compile", spent)
    _timed(Simulator, "run", "step", spent)
    _timed(Result, "save", "save", spent)
    _timed(Result, "save_figure", "draw", spent)
    with tempfile.TemporaryDirectory() as folder:
        cli.app(["run", name, "--subjects", str(subjects), "--out", folder], standalone_mode=False)
    print(json.dumps(spent))


def measured(name: str, factor: int) -> dict[str, float]:
    started = time.perf_counter()
    output = subprocess.check_output([sys.executable, __file__, "one", name, str(factor)])
    spent, whole = json.loads(output.splitlines()[-1]), time.perf_counter() - started
    return spent | {"other": whole - sum(spent.values()), "whole": whole}


def stages(name: str) -> None:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TRILOOP_CACHE"] = cache
        cold = measured(name, 1)
    del os.environ["TRILOOP_CACHE"]
    warm = cold["whole"] - cold["compile"]
    cells = (f"{cold[stage]:.1f}" for stage in STAGES)
    print(f"| `{name}` | {warm:.1f} | {' | '.join(cells)} |", flush=True)


def larger(name: str) -> None:
    spent = measured(name, 10)
    cells = (f"{spent[stage]:.1f}" for stage in STAGES)
    print(f"| `{name}`, 10 times | {spent['whole']:.1f} | {' | '.join(cells)} |", flush=True)


def stock(name: str) -> None:
    import triloop
    from triloop.engine import Phase, Simulator
    from triloop.protocols.runner import Runner

    runs, run = [], Runner.run

    def noted(self: Any, states: Any, phases: Any) -> Any:
        outcomes = run(self, states, phases)
        phase = phases if isinstance(phases, Phase) else phases[0]
        runs.append((outcomes[0], self._stages[0].circuit, states[0], phase))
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
