"""The distal-reward network on four simulators, each on one core, in one run.

ANNarchy and NEST get the same wiring, cells and rule, but only tonic dopamine: leaving out the
reward loop spares them work.
"""

import os
import tempfile
import time

import numpy as np
from brian2 import second

import triloop
from triloop.core.state import State
from triloop.engine import Phase, Simulator
from triloop.protocols.striatum.distal_reward import with_rewarder
from triloop.running.request import resolve

SECONDS = 100
CELLS, EXCITATORY = 1000, 800
CIRCUIT = with_rewarder(resolve(triloop.get_protocol("distal-reward"), {}).circuit)

Measured = tuple[float, float, float]
"""Seconds of stepping, the mean firing rate, and the mean excitatory weight at the end."""


def on_engine(engine: str, state: State) -> Measured:
    (outcome,) = Simulator(CIRCUIT.assembly.model, engine).run([state], Phase(1, SECONDS * second))
    values = outcome.state.values
    return outcome.seconds, values["cortex.spikes"].mean() / SECONDS, values["excitatory.w"].mean()


def on_annarchy(state: State) -> Measured:
    import ANNarchy as ann
    from scipy.sparse import coo_matrix

    neuron = ann.Neuron(
        parameters="a = 0.02\nd = 8.0",
        equations="""
        I = Uniform(-6.5, 6.5) + g_exc + g_inh
        half = v + 0.5*((0.04*v + 5)*v + 140 - u + I)
        v = half + 0.5*((0.04*half + 5)*half + 140 - u + I) : init = -65
        u = u + a*(0.2*v - u) : init = -13
        trace = 0.95*trace
        count = count
        """,
        spike="v >= 30",
        reset="v = -65\nu += d\ntrace = 1\ncount += 1",
    )
    synapse = ann.Synapse(
        parameters="dopamine = 0.002 : projection",
        equations="w = clip(w + dopamine*c, 0.0, 4.0)\nc = 0.99*c",
        pre_spike="g_target += w\nc -= 0.15*post.trace",
        post_spike="c += 0.1*pre.trace",
    )
    network = ann.Network(dt=1.0)
    cells = network.create(CELLS, neuron)
    cells.a, cells.d = state.values["cortex.recovery_rate"], state.values["cortex.recovery_jump"]
    projections = {}
    for name, target, model, weight in (
        ("excitatory", "exc", synapse, 1),
        ("inhibitory", "inh", None, -1),
    ):
        # It keeps one synapse for each pair of cells, so it has 5% fewer.
        matrix = coo_matrix(
            (np.ones(len(state.wiring[name][0])), state.wiring[name]), (CELLS, CELLS)
        )
        matrix = matrix.tocsr()
        matrix.data[:] = weight
        projections[name] = network.connect(cells, cells, target, synapse=model)
        projections[name].from_sparse(matrix)
    with tempfile.TemporaryDirectory(dir=".") as folder:
        network.compile(directory=folder, silent=True)
        projections["excitatory"].enable_learning(period=10.0)
        started = time.perf_counter()
        network.simulate(1000.0 * SECONDS)
        seconds = time.perf_counter() - started
        return (
            seconds,
            cells.count.mean() / SECONDS,
            np.concatenate(projections["excitatory"].w).mean(),
        )


def on_nest(state: State) -> Measured:
    os.environ["PYNEST_QUIET"] = "1"
    import nest

    nest.verbosity = nest.VerbosityLevel.ERROR
    nest.set(resolution=1.0, local_num_threads=1)
    constants = {"V_m": -65.0, "U_m": -13.0, "consistent_integration": False, "tau_minus": 20.0}
    cells = nest.Create("izhikevich", CELLS, constants)
    cells.set(a=state.values["cortex.recovery_rate"].tolist())
    cells.set(d=state.values["cortex.recovery_jump"].astype(float).tolist())
    # Its noise is Gaussian. The uniform input's SD of 3.75 would give 1.9 Hz, and so more work.
    nest.Connect(nest.Create("noise_generator", params={"std": 3.52, "dt": 1.0}), cells)
    # Its default of updating every synapse in every step would cost it most of its time.
    transmitter = nest.Create("volume_transmitter", params={"deliver_interval": 1000})
    rule = {
        "A_plus": 0.1,
        "A_minus": 0.15,
        "tau_c": 1000.0,
        "tau_n": 200.0,
        "b": -0.0002,
        "Wmax": 4.0,
    }
    nest.SetDefaults("stdp_dopamine_synapse", rule | {"volume_transmitter": transmitter})
    for name, model, weight in (
        ("excitatory", "stdp_dopamine_synapse", 1),
        ("inhibitory", "static_synapse", -1),
    ):
        sources, targets = (side + 1 for side in state.wiring[name])
        synapses = {"synapse_model": model, "weight": np.full(sources.size, float(weight))}
        nest.Connect(sources, targets, "one_to_one", synapses)
    recorder = nest.Create("spike_recorder")
    nest.Connect(cells, recorder)
    nest.Prepare()
    started = time.perf_counter()
    nest.Run(1000.0 * SECONDS)
    seconds = time.perf_counter() - started
    nest.Cleanup()
    weights = nest.GetConnections(synapse_model="stdp_dopamine_synapse").weight
    return seconds, recorder.n_events / CELLS / SECONDS, float(np.mean(weights))


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    state = CIRCUIT.initial_state()
    found = {
        "native": on_engine("native", state),
        "stock Brian2": on_engine("standalone", state),
        "ANNarchy": on_annarchy(state),
        "NEST": on_nest(state),
    }
    print(f"| {SECONDS} s of the network | Stepping | Ratio | Rate | Mean weight |")
    for name, (seconds, rate, weight) in found.items():
        ratio = seconds / found["native"][0]
        print(f"| {name} | {seconds:.2f} s | {ratio:.1f} | {rate:.2f} Hz | {weight:.3f} |")


if __name__ == "__main__":
    main()
