"""The native engine beside its peers, on one core and in one run.

pip install -e ".[benchmark]" && python benchmarks/speed.py
"""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from brian2 import ms, second
from measuring import command

import triloop
from triloop.circuits import Circuit
from triloop.circuits.acdc.loop import clusters
from triloop.core.packing import aligned_zeros
from triloop.engine import Phase, Simulator
from triloop.engine.compiler import find_compiler
from triloop.running.request import resolve
from triloop.tasks.acdc import with_teacher

TRIALS = 1700
TARGETS = np.array([200.0, 250, 400, 700, 750, 900])
DECAY = 1e-3
HEBBIAN_WITH_DECAY = (
    "dw/dt = trace * (potentiation*post*(w_max - w) - depression*(1 - post) - decay*w) : 1"
)


@dataclass(frozen=True)
class Case:
    name: str
    edit: Callable[[Circuit], Circuit] = lambda circuit: circuit
    nonlinearity: str = "paper"
    decay: float = 0.0
    units: int = 200
    sampled_trials: int = 100
    """The dense peers cost the same in every trial, so their time is scaled up from these."""

    def circuit(self) -> Circuit:
        protocol = triloop.get_protocol("acdc-learn")
        return with_teacher(self.edit(resolve(protocol, {"units": self.units}, "paper").circuit))


CASES = (
    Case("published model"),
    Case(
        "another rectifier",
        lambda c: c.with_equation("cortex", "rate = clip(4*u, 0, 1) : 1"),
        "rectified",
    ),
    Case(
        "presynaptic weight decay",
        lambda c: c.with_equation("recurrent", HEBBIAN_WITH_DECAY, decay=DECAY / ms),
        decay=DECAY,
    ),
    Case("1,000 units", units=1000, sampled_trials=5),
    Case(
        "logistic, never silent",
        lambda c: c.with_equation("cortex", "rate = 0.001 + 0.999/(1 + exp(-20*(u - 0.2))) : 1"),
        "logistic",
    ),
)


def run_engine(circuit: Circuit, engine: str, trials: int) -> tuple[float, np.ndarray]:
    simulator = Simulator(circuit.assembly.model, engine)
    (outcome,) = simulator.run([circuit.initial_state()], Phase(trials, 1 * second))
    return outcome.seconds * TRIALS / trials, outcome.state.values["go_action.w"]


def initial_arrays(circuit: Circuit) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    state = circuit.initial_state()
    members = clusters(circuit.resolved, state.streams)
    cluster_of = np.full(circuit.resolved.units, -1, np.int32)
    cluster_of[members] = np.arange(len(members))[:, None]
    return cluster_of, state.values["cortex_go.w"].copy(), state.values["go_action.w"].copy()


def run_jax(case: Case) -> tuple[float, np.ndarray]:
    # Like the C++, it may use the widest vectors. That makes it 1.4 times faster here.
    os.environ["XLA_FLAGS"] = "--xla_cpu_prefer_vector_width=512"
    from jax_acdc import trainer

    cluster_of, w_go, j_ag = initial_arrays(case.circuit())
    train = trainer(case.sampled_trials, case.nonlinearity, case.decay, cluster_of, TARGETS)
    compiled = train.lower(w_go, j_ag).compile()
    seconds = []
    for _ in range(2):
        started = time.perf_counter()
        final = np.asarray(compiled(w_go, j_ag))
        seconds.append(time.perf_counter() - started)
    return min(seconds) * TRIALS / case.sampled_trials, final


def run_handwritten(case: Case, folder: Path) -> tuple[float, np.ndarray]:
    source, binary = Path(__file__).with_name("handwritten.cpp"), folder / f"hand{case.units}.so"
    flags = ["-O3", "-march=native", "-mprefer-vector-width=512", "-ffast-math", "-fPIC"]
    # Linked without -ffast-math, which would change the rounding mode of this whole process.
    for options in (
        [*flags, f"-DUNITS={case.units}", "-c", source, "-o", folder / "hand.o"],
        ["-shared", folder / "hand.o", "-o", binary],
    ):
        subprocess.run([*find_compiler(), *options], check=True)
    cluster_of, w_go, j_ag = initial_arrays(case.circuit())
    arrays = (
        cluster_of,
        TARGETS,
        aligned_zeros(case.units**2, float),
        w_go,
        j_ag,
        np.zeros(6 * TRIALS),
    )
    train = ctypes.CDLL(str(binary)).train
    started = time.perf_counter()
    train(TRIALS, *(ctypes.c_void_p(array.ctypes.data) for array in arrays))
    return time.perf_counter() - started, j_ag


def stepping(folder: Path) -> None:
    print("| Model | native (s) | stock / native | JAX / native | native / hand-written |")
    for case in CASES:
        circuit = case.circuit()
        native, learned = min((run_engine(circuit, "native", TRIALS) for _ in range(2)), key=first)
        _, sampled = run_engine(circuit, "native", case.sampled_trials)
        cells = [case.name, f"{native:.2f}"]
        for seconds, weights in (
            run_engine(circuit, "standalone", case.sampled_trials),
            run_jax(case),
        ):
            np.testing.assert_allclose(weights, sampled, rtol=1e-6, err_msg="not the same work")
            cells.append(f"{seconds / native:.1f}")
        if case.nonlinearity == "paper" and not case.decay:
            seconds, weights = min((run_handwritten(case, folder) for _ in range(2)), key=first)
            np.testing.assert_allclose(weights, learned, rtol=1e-6, err_msg="not the same work")
            cells.append(f"{native / seconds:.2f}")
        print(f"| {' | '.join(cells)} |", flush=True)


def first(pair: tuple[float, np.ndarray]) -> float:
    return pair[0]


def cold_build(engine: str) -> None:
    """In a process of its own: from the equations to the end of one trial."""
    circuit = CASES[0].circuit()
    started = time.perf_counter()
    run_engine(circuit, engine, 1)
    print(f"cold build, {engine}: {time.perf_counter() - started:.1f} s", flush=True)


def whole_commands(folder: Path) -> None:
    paper = ["--preset", "paper", "--set"]
    for name, options in {
        "default, cold": [],
        "default, warm": [],
        "paper, 4 subjects": [*paper, f"trials={TRIALS}"],
        "paper, 1 subject": [*paper, f"trials={TRIALS}", "--subjects", "1"],
        "paper, 1 subject, ten times the trials": [
            *paper,
            f"trials={10 * TRIALS}",
            "--subjects",
            "1",
        ],
    }.items():
        seconds, memory = command(
            "run", "acdc-learn", *options, "--out", str(folder / "run"), "--overwrite"
        )
        print(f"whole command, {name}: {seconds:.1f} s, {memory:.0f} MB", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        os.environ["TRILOOP_CACHE"] = name
        # Builds and whole commands may use all cores, as they do for a user.
        for engine in ("native", "standalone"):
            subprocess.run([sys.executable, __file__, engine], check=True)
        whole_commands(Path(name))
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        stepping(Path(name))


if __name__ == "__main__":
    cold_build(sys.argv[1]) if sys.argv[1:] else main()
