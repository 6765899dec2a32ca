"""The spiking cerebellum on four simulators in one run, and at three sizes on the native engine."""

import argparse
import multiprocessing
import os
import resource
import sys
from functools import partial

from brian2 import ms, prefs, second
from cerebellum_peers import CELLS, HALF_TRIAL_MS, Measured, Workload, on_annarchy, on_nest

from triloop.circuits.cerebellum.microcircuit import cerebellum
from triloop.engine import Phase, Simulator
from triloop.protocols.cerebellum.common import cue_pattern
from triloop.protocols.cerebellum.eyeblink import EyeblinkParameters

SIZES = (10_000, 100_000, 1_000_000)
FOR_ALL_FOUR = {"slow_damping": 2.5, "slow_gain": 12.0, "rest_between_trials": False}
"""NEST's currents are sums of exponentials, which the slow current is only if overdamped."""


def workload(trials: int, cores: int, **parameters: object) -> Workload:
    usual = EyeblinkParameters()
    cue = cue_pattern(usual.mossy_fibres, usual.cue_share)
    circuit = cerebellum(**parameters).stimulate("mossy.input", cue, HALF_TRIAL_MS * ms)
    return Workload(circuit, circuit.initial_state(), cue, trials, cores)


def on_engine(engine: str, work: Workload) -> Measured:
    prefs.devices.cpp_standalone.openmp_threads = work.cores if work.cores > 1 else 0
    simulator = Simulator(work.circuit.assembly.model, engine, jobs=work.cores)
    (outcome,) = simulator.run([work.state], Phase(work.trials, 1 * second))
    counts = outcome.state.values
    return outcome.seconds, {name: counts[f"{name}.spikes"].mean() / work.trials for name in CELLS}


def _rates(rates: dict[str, float]) -> str:
    return " | ".join(f"{rates[name]:.1f}" for name in CELLS)


def compare(trials: int, cores: int) -> None:
    work = workload(trials, cores, **FOR_ALL_FOUR)
    # NEST cannot start with its slow currents adapted, so none does.
    work = Workload(**vars(work) | {"state": work.state.with_values({"granule.adaptation": 0.0})})
    simulators = {
        "native": partial(on_engine, "native"),
        "stock Brian2": partial(on_engine, "standalone"),
        "ANNarchy": on_annarchy,
        "NEST": on_nest,
    }
    print(f"| {trials} s on {cores} cores | Stepping | Ratio | {' | '.join(CELLS)} (Hz) |")
    native = None
    for name, simulate in simulators.items():
        seconds, rates = simulate(work)
        native = native or seconds
        print(
            f"| {name} | {seconds:.2f} s | {seconds / native:.1f} | {_rates(rates)} |", flush=True
        )


def at_size(cells: int, trials: int, cores: int) -> None:
    seconds, rates = on_engine("native", workload(trials, cores, granule_cells=cells))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )
    print(f"| {cells:,} | {trials / seconds:.3g} | {peak:,.0f} MB | {_rates(rates)} |", flush=True)


def scale(trials: int, cores: int) -> None:
    print(
        f"| Granule cells | Simulated / wall time | Peak memory | {' | '.join(CELLS)} (Hz) |",
        flush=True,
    )
    for cells in SIZES:
        # A process for each, so that the peak is its own.
        arguments = (cells, max(2, trials * SIZES[0] // cells), cores)
        process = multiprocessing.get_context("spawn").Process(target=at_size, args=arguments)
        process.start()
        process.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=20, help="simulated, at 10,000 cells")
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--only", choices=("scale", "compare"))
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.cores])
    # Sizes first: a child's peak memory starts from its parent's.
    for part in (scale, compare):
        if options.only in (None, part.__name__):
            part(options.seconds, options.cores)


if __name__ == "__main__":
    main()
