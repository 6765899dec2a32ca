"""CUBA and COBAHH on other simulators and on the device, each on one core, in one run.

Each draws its own wiring, with the same chance. All have a time step of 0.1 ms and record spikes.
NEST solves the Hodgkin-Huxley cells with its adaptive method, the only one that it has for them.
"""

import os
import tempfile
import time
from collections.abc import Callable

import numpy as np
from device import measured

CELLS, EXCITATORY, CHANCE = 4000, 3200, 0.02
DURATION_MS = {"cuba": 10_000.0, "cobahh": 1000.0}
RNG = np.random.default_rng(3000)
Measured = tuple[float, float]
"""Seconds of stepping, and the number of spikes."""


def first_values(model: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The potential in mV, and the two conductances in nS."""
    if model == "cuba":
        return RNG.uniform(-60, -50, CELLS), np.zeros(CELLS), np.zeros(CELLS)
    return RNG.normal(-65, 5, CELLS), RNG.normal(40, 15, CELLS), RNG.normal(200, 120, CELLS)


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def on_annarchy(model: str) -> Measured:
    import ANNarchy as ann

    decay = "5.0*dg_exc/dt = -g_exc : exponential\n10.0*dg_inh/dt = -g_inh : exponential"
    leaky = "20.0*dv/dt = -49.0 - v + g_exc - g_inh : exponential"
    channels = """
    am = 0.32*(-50.0 - v)/(exp((-50.0 - v)/4.0) - 1.0)
    bm = 0.28*(v + 23.0)/(exp((v + 23.0)/5.0) - 1.0)
    an = 0.032*(-48.0 - v)/(exp((-48.0 - v)/5.0) - 1.0)
    bn = 0.5*exp((-53.0 - v)/40.0)
    ah = 0.128*exp((-46.0 - v)/18.0)
    bh = 4.0/(1.0 + exp((-23.0 - v)/5.0))
    na = 20000.0*m*m*m*h
    k = 6000.0*n*n*n*n
    total = 10.0 + g_exc + g_inh + na + k
    goal = (-600.0 - 80.0*g_inh + 50.0*na - 90.0*k)/total
    before = v
    v = goal + (v - goal)*exp(-dt*total/200.0)
    dm/dt = am*(1.0 - m) - bm*m : exponential
    dn/dt = an*(1.0 - n) - bn*n : exponential
    dh/dt = ah*(1.0 - h) - bh*h : exponential"""
    if model == "cuba":
        firing = {"spike": "v > -50.0", "reset": "v = -60.0", "refractory": 5.0}
        neuron, weights = ann.Neuron(equations=f"{leaky}\n{decay}", **firing), (1.62, 9.0)
    else:
        crossing = "(v > -20.0) and (before <= -20.0)"
        neuron, weights = ann.Neuron(equations=f"{channels}\n{decay}", spike=crossing), (6.0, 67.0)
    network = ann.Network(dt=0.1)
    cells = network.create(CELLS, neuron)
    cells.v, cells.g_exc, cells.g_inh = first_values(model)
    sides = cells[:EXCITATORY], cells[EXCITATORY:]
    for sources, target, weight in zip(sides, ("exc", "inh"), weights, strict=True):
        network.connect(sources, cells, target).fixed_probability(CHANCE, weights=weight)
    monitor = network.monitor(cells, "spike")
    with tempfile.TemporaryDirectory(dir=".") as folder:
        network.compile(directory=folder, silent=True)
        seconds = timed(lambda: network.simulate(DURATION_MS[model]))
        return seconds, sum(map(len, monitor.get("spike").values()))


def on_nest(model: str) -> Measured:
    os.environ["PYNEST_QUIET"] = "1"
    import nest

    nest.ResetKernel()
    nest.verbosity = nest.VerbosityLevel.ERROR
    nest.set(resolution=0.1, local_num_threads=1)
    shared = {"C_m": 200.0, "tau_syn_ex": 5.0, "tau_syn_in": 10.0}
    v, excitation, inhibition = first_values(model)
    if model == "cuba":
        own = {"E_L": -49.0, "V_th": -50.0, "V_reset": -60.0, "t_ref": 5.0, "tau_m": 20.0}
        cells, weights = nest.Create("iaf_psc_exp", CELLS, shared | own), (16.2, -90.0)
    else:
        cells, weights = nest.Create("hh_cond_exp_traub", CELLS, shared | {"t_ref": 3.0}), (6, -67)
        # It cannot set the conductances, so a first volley brings them.
        volley = nest.Create("spike_generator", params={"spike_times": [0.1]})
        for values in abs(excitation), -abs(inhibition):
            nest.Connect(volley, cells, syn_spec={"weight": values[:, None], "delay": 0.1})
    cells.set(V_m=v.tolist())
    for sources, weight in zip((cells[:EXCITATORY], cells[EXCITATORY:]), weights, strict=True):
        rule = {"rule": "pairwise_bernoulli", "p": CHANCE}
        nest.Connect(sources, cells, rule, {"weight": float(weight), "delay": 0.1})
    nest.Connect(cells, recorder := nest.Create("spike_recorder"))
    nest.Prepare()
    seconds = timed(lambda: nest.Run(DURATION_MS[model]))
    nest.Cleanup()
    return seconds, recorder.n_events


def on_brainpy(model: str) -> Measured:
    """Its event-driven sparse product, with the cells' exponential Euler step written out."""
    import brainpy as bp
    import brainpy.math as bm
    import jax

    bm.enable_x64()
    dt = 0.1
    v, ge, gi = map(bm.Variable, first_values(model))
    m, n, h, silent = (bm.Variable(np.zeros(CELLS)) for _ in range(4))
    fired = bm.Variable(np.zeros(CELLS, bool))
    weights = (1.62, 9.0) if model == "cuba" else (6.0, 67.0)
    excite, inhibit = (
        bp.dnn.EventCSRLinear(bp.conn.FixedProb(CHANCE, pre=size, post=CELLS), weight)
        for size, weight in zip((EXCITATORY, CELLS - EXCITATORY), weights, strict=True)
    )

    def relax(x: bm.Variable, goal: bm.Array, rate: bm.Array) -> None:
        x.value = goal + (x - goal) * bm.exp(-dt * rate)

    def leaky() -> None:
        free = -49 + ge - gi + (v - (-49 + ge - gi)) * np.exp(-dt / 20)
        fired.value = (silent <= 0) & (free > -50)
        v.value = bm.where(fired | (silent > 0), -60.0, free)
        silent.value = bm.where(fired, 49, silent - 1)

    def channels() -> None:
        u, sodium, potassium = v.value + 63, 20_000 * m**3 * h, 6000 * n**4
        for gate, opening, closing in (
            (m, 0.32 * (13 - u) / bm.expm1((13 - u) / 4), 0.28 * (u - 40) / bm.expm1((u - 40) / 5)),
            (n, 0.032 * (15 - u) / bm.expm1((15 - u) / 5), 0.5 * bm.exp((10 - u) / 40)),
            (h, 0.128 * bm.exp((17 - u) / 18), 4 / (1 + bm.exp((40 - u) / 5))),
        ):
            relax(gate, opening / (opening + closing), opening + closing)
        total = 10 + ge + gi + sodium + potassium
        relax(v, (-600 - 80 * gi + 50 * sodium - 90 * potassium) / total, total / 200)
        fired.value = (v > -20) & (u <= 43)

    def step(_: int) -> bm.Array:
        (leaky if model == "cuba" else channels)()
        ge.value = ge * np.exp(-dt / 5) + excite(fired[:EXCITATORY])
        gi.value = gi * np.exp(-dt / 10) + inhibit(fired[EXCITATORY:])
        return fired.sum()

    run = bm.jit(lambda: bm.for_loop(step, np.arange(round(DURATION_MS[model] / dt))).sum())
    jax.block_until_ready(run())
    counts = []
    return timed(lambda: counts.append(float(run()))), counts[0]


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    print("| Model | Simulator | Stepping | Ratio | Rate |")
    for model, duration in DURATION_MS.items():
        ours = measured("triloop", model)
        print(f"| {model} | triloop | {ours['stepping']:.2f} s | 1 | {ours['rate']:.1f} Hz |")
        for name, run in ("ANNarchy", on_annarchy), ("NEST", on_nest), ("BrainPy", on_brainpy):
            seconds, spikes = run(model)
            ratio, rate = seconds / ours["stepping"], 1000 * spikes / CELLS / duration
            print(
                f"| {model} | {name} | {seconds:.2f} s | {ratio:.1f} | {rate:.1f} Hz |", flush=True
            )


if __name__ == "__main__":
    main()
