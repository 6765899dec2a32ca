"""Online backpropagation, one example at a time, beside PyTorch and JAX on one core.

pip install -e ".[benchmark]" && python benchmarks/networks_speed.py
"""

import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from triloop.circuits import Circuit
from triloop.circuits.layered.network import forward_names, layered
from triloop.engine import Phase, Simulator
from triloop.tasks.examples import Examples, Function

RATE = 0.001
REPEATS = 3
# Sizes, the examples of a sweep, and sweeps.
CASES = (((30, 20, 10), 1000, 20), ((784, 1000, 10), 500, 2))

Weights = list[np.ndarray]
"""Each layer's matrix, source by target, and then its biases."""
Run = Callable[[], tuple[float, Weights]]


def keys(circuit: Circuit) -> list[str]:
    return [f"{name}.w" for pair in forward_names(circuit.resolved) for name in pair]


def initial(circuit: Circuit) -> Weights:
    values = circuit.initial_state().values
    return [values[key] for key in keys(circuit)]


def native(circuit: Circuit, examples: Examples, sweeps: int) -> Run:
    simulator, state = Simulator(circuit.assembly.model, jobs=1), circuit.initial_state()
    phase = Phase(sweeps, len(examples) * circuit.resolved.dt, drive=examples.as_drive())

    def run() -> tuple[float, Weights]:
        (outcome,) = simulator.run([state], phase)
        return outcome.seconds, [outcome.state.values[key] for key in keys(circuit)]

    return run


def pytorch(circuit: Circuit, examples: Examples, sweeps: int) -> Run:
    """The gradient is written out and applied in place, which is faster than autograd."""
    import torch

    torch.set_num_threads(1)
    rows = list(zip(torch.tensor(examples.inputs), torch.tensor(examples.targets), strict=True))

    @torch.inference_mode()
    def run() -> tuple[float, Weights]:
        u, a, v, b = weights = [torch.tensor(w) for w in initial(circuit)]
        started = time.perf_counter()
        for x, target in rows * sweeps:
            h = torch.addmv(a, u.T, x).tanh_()
            error = target - torch.addmv(b, v.T, h)
            back = torch.mv(v, error).mul_(1 - h * h)
            v.addr_(h, error, alpha=RATE)
            b.add_(error, alpha=RATE)
            u.addr_(x, back, alpha=RATE)
            a.add_(back, alpha=RATE)
        return time.perf_counter() - started, [w.numpy() for w in weights]

    return run


def jax_scan(circuit: Circuit, examples: Examples, sweeps: int) -> Run:
    # Like the C++, it may use the widest vectors.
    os.environ["XLA_FLAGS"] = "--xla_cpu_prefer_vector_width=512"
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def step(weights: Any, example: Any) -> tuple[Any, None]:
        (u, a, v, b), (x, target) = weights, example
        h = jnp.tanh(x @ u + a)
        error = RATE * (target - (h @ v + b))
        back = (v @ error) * (1 - h * h)
        return [u + jnp.outer(x, back), a + back, v + jnp.outer(h, error), b + error], None

    def train(weights: Any, rows: Any) -> Any:
        return jax.lax.fori_loop(0, sweeps, lambda _, w: jax.lax.scan(step, w, rows)[0], weights)

    arguments = jax.device_put((initial(circuit), (examples.inputs, examples.targets)))
    compiled = jax.jit(train).lower(*arguments).compile()

    def run() -> tuple[float, Weights]:
        started = time.perf_counter()
        weights = jax.block_until_ready(compiled(*arguments))
        return time.perf_counter() - started, list(map(np.asarray, weights))

    return run


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    print("| Network | native (µs an example) | PyTorch / native | JAX / native |")
    for (inputs, hidden, outputs), count, sweeps in CASES:
        circuit = layered(inputs=inputs, hidden=hidden, outputs=outputs, learning_rate=RATE)
        rng = np.random.default_rng(0)
        examples = Function.nonlinear(rng, inputs, outputs).examples(rng, count)
        runs = [peer(circuit, examples, sweeps) for peer in (native, pytorch, jax_scan)]
        # In turns, so that a busy moment cannot fall on one of them alone.
        rounds = [[run() for run in runs] for _ in range(REPEATS)]
        (_, learned), *others = rounds[0]
        for _, weights in others:
            for ours, theirs in zip(learned, weights, strict=True):
                np.testing.assert_allclose(ours, theirs.ravel(), 1e-6, 1e-9, err_msg="other work")
        own, *peers = np.min([[seconds for seconds, _ in turn] for turn in rounds], axis=0)
        cells = [f"{inputs}-{hidden}-{outputs}", f"{1e6 * own / (count * sweeps):.3g}"]
        print(f"| {' | '.join(cells + [f'{peer / own:.2f}' for peer in peers])} |", flush=True)


if __name__ == "__main__":
    main()
