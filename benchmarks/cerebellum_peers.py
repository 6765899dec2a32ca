"""The spiking cerebellum on ANNarchy and on NEST, with the wiring and weights of a given state.

Both are spared some work. Neither has the olive's shared state, so a complex spike's duration is
drawn for each cell. NEST has no such rule and no such olive among its models: its weights are
fixed, its olive is Poisson, and its mossy spikes are made beforehand. Its cells also lose their
overshoot at a reset, and so fire a little less.
"""

import os
import tempfile
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from triloop.circuits import Circuit
from triloop.circuits.cerebellum.cells import MEMBRANES
from triloop.core.state import Array, State

CELLS = ("mossy", "granule", "golgi", "interneuron", "purkinje", "nucleus", "olive")
HALF_TRIAL_MS = 500.0

Measured = tuple[float, dict[str, float]]
"""Seconds of stepping, and the mean rate of each kind of cell."""


@dataclass(frozen=True)
class Workload:
    """Trials of one second, with a cue in the second half of each."""

    circuit: Circuit
    state: State
    cue: Array
    trials: int
    cores: int

    @property
    def p(self) -> Any:
        return self.circuit.resolved

    def size(self, name: str) -> int:
        return self.circuit.populations[name].size

    def values(self, name: str, variable: str) -> Array:
        return np.broadcast_to(self.state.values[f"{name}.{variable}"], self.size(name)).astype(
            float
        )

    def synapses(self, name: str) -> tuple[str, str, Array, Array, Array]:
        """The two populations, and each synapse's source, target and weight."""
        pathway = self.circuit.pathways[name]
        sides = pathway.source, pathway.target_population
        every_pair = np.indices([self.size(side) for side in sides]).reshape(2, -1)
        sources, targets = self.state.wiring[name] or every_pair
        weights = np.broadcast_to(self.state.values[f"{name}.w"], sources.shape).astype(float)
        return *sides, sources, targets, weights


EXCITATORY = (
    "mossy_granule",
    "mossy_golgi",
    "granule_golgi",
    "granule_interneuron",
    "mossy_nucleus",
)
INHIBITORY = ("golgi_granule", "interneuron_purkinje", "purkinje_nucleus")


def _annarchy_neurons(work: Workload) -> dict[str, Any]:
    """Times are in ms, rates in Hz and voltages in volts."""
    import ANNarchy as ann

    p = work.p
    fast, trace = 1000 * float(p.tau_synapse), 1000 * float(p.tau_eligibility)
    slow_inhibition = 1000 * float(p.tau_nucleus_olive)

    def cell(name: str, drive: str, more: str, own: str = "bias", reset: str = "") -> Any:
        m = {key: float(value) for key, value in MEMBRANES[name].parameters().items()}
        current = f"{m['g_leak'] / m['C']}*({m['E_leak']} - v) + {m['holding'] / m['C']}"
        gap = m["v_threshold"] - m["v_reset"]
        return ann.Neuron(
            parameters=f"{own} = 0.0",
            equations=f"dv/dt = 0.001*({current} + {gap}*({drive}))\n{more}\ncount = count",
            spike=f"v > {m['v_threshold']}",
            reset=f"v -= {gap}\ncount += 1\n{reset}",
        )

    excitation, inhibition = (f"dg_{it}/dt = -g_{it}*{1 / fast}" for it in ("exc", "inh"))
    granule = f"""{excitation}
        dg_inh/dt = -g_inh*{0.001 / float(p.tau_golgi)}
        dslow/dt = 0.001*speed*(g_exc - adaptation - {p.slow_damping}*slow)
        dadaptation/dt = 0.001*speed*slow
        dprecursor/dt = -precursor*{1 / trace}
        deligibility/dt = (precursor - eligibility)*{1 / trace}"""
    rest, growth = float(p.nucleus_rate), float(p.excitability_rate) / 1000
    strength = 1000 * p.parallel_gain / p.granule_cells
    nucleus = f"""{excitation}\n{inhibition}
        dswing/dt = ((bias + g_exc - g_inh)/{rest} - 1 - swing)/{fast}
        dburst/dt = (swing - burst)/{1000 * float(p.tau_burst)}
        dboost/dt = {growth}*pos(burst - {p.burst_threshold})*({p.excitability_max} - boost)"""
    unopposed = float(work.circuit.populations["olive"].parameters["unopposed"])
    return {
        "mossy": ann.Neuron(
            parameters="rate = 0.0",
            equations="dphase/dt = 0.001*rate\njitter = Uniform(-1.0, 1.0)\ncount = count",
            spike="phase >= 1",
            reset=f"phase -= 1 + {p.mossy_jitter}*jitter\ncount += 1",
        ),
        "granule": cell(
            "granule",
            f"{float(p.granule_bias)} + {p.fast_gain}*g_exc + {p.slow_gain}*slow - g_inh",
            granule,
            "speed",
            f"precursor += {1000 / trace}",
        ),
        "golgi": cell("golgi", "bias + g_exc", excitation),
        "interneuron": cell("interneuron", "bias + g_exc", excitation),
        "dendrite": ann.Neuron(
            equations=f"""
            dexcitation/dt = ({strength}*g_exc/dt - excitation)/{fast}
            lasting = 1 + {p.duration_spread}*Uniform(-1.0, 1.0)
            arrived = g_climbing""",
            spike="arrived > 0.5",
        ),
        "purkinje": cell("purkinje", "bias + g_exc - g_inh", inhibition),
        "nucleus": cell("nucleus", f"bias + g_exc - g_inh + {rest}*boost*swing", nucleus),
        "olive": ann.Neuron(
            equations=f"""
            dinhibition/dt = (g_inh - inhibition)/{slow_inhibition}
            dg_inh/dt = -g_inh/{slow_inhibition}
            chance = Uniform(0.0, 1.0)
            free = if t - last > {1000 * float(p.olive_refractory)}: 1.0 else: 0.0
            last = last
            count = count""",
            spike=f"chance < 0.001*dt*free*({unopposed} - inhibition)",
            reset="count += 1\nlast = t",
        ),
    }


def on_annarchy(work: Workload) -> Measured:
    import ANNarchy as ann
    from scipy.sparse import csr_matrix

    p = work.p
    network = ann.Network(dt=1000 * float(p.dt))
    network.config(num_threads=work.cores)
    groups = {
        name: network.create(work.size(name), model)
        for name, model in _annarchy_neurons(work).items()
    }
    for key in work.state.values:
        name, _, variable = key.partition(".")
        if name in groups and variable in ("v", "bias", "speed", "phase", "adaptation"):
            setattr(groups[name], variable, work.values(name, variable))
    rate = p.learning_rate / 100
    rule = ann.Synapse(
        pre_spike=f"g_target += w\nw = clip(w + {rate * float(p.olive_rate)}, 0.0, {p.w_max})",
        post_spike=f"w = clip(w - {rate}*pre.eligibility*post.lasting, 0.0, {p.w_max})",
    )
    ports = dict.fromkeys((*EXCITATORY, "parallel_fibres"), "exc") | {"climbing_fibres": "climbing"}
    for name, port in (
        ports | dict.fromkeys((*INHIBITORY, "pause", "nucleus_olive"), "inh")
    ).items():
        source, target, sources, targets, weights = work.synapses(name)
        model = rule if name == "parallel_fibres" else None
        matrix = csr_matrix((weights, (sources, targets)), (work.size(source), work.size(target)))
        network.connect(groups[source], groups[target], port, synapse=model).from_sparse(matrix)
    to_soma = ann.Synapse(psp="w * pre.excitation")
    network.connect(groups["dendrite"], groups["purkinje"], "exc", synapse=to_soma).one_to_one(1.0)
    with tempfile.TemporaryDirectory(dir=".") as folder:
        network.compile(directory=folder, silent=True)
        seconds = 0.0
        for half in range(2 * work.trials):
            groups["mossy"].rate = float(p.mossy_rate) + half % 2 * float(p.mossy_gain) * work.cue
            started = time.perf_counter()
            network.simulate(HALF_TRIAL_MS)
            seconds += time.perf_counter() - started
        return seconds, {name: groups[name].count.mean() / work.trials for name in CELLS}


def _mossy_spike_times(work: Workload) -> list[Array]:
    """In ms. A spike is due whenever the integral of the rate has grown by a jittered 1."""
    p, rng = work.p, np.random.default_rng(0)
    step = 1000 * float(p.dt)
    times = step * np.arange(1, round(1000 * work.trials / step))
    cued = (times // HALF_TRIAL_MS) % 2
    trains = []
    for drive, phase in zip(work.cue, work.values("mossy", "phase"), strict=True):
        integral = (
            phase
            + np.cumsum(float(p.mossy_rate) + cued * drive * float(p.mossy_gain)) * step / 1000
        )
        due = np.cumsum(1 + p.mossy_jitter * rng.uniform(-1, 1, 2 * int(integral[-1])))
        trains.append(times[np.searchsorted(integral, due[due < integral[-1]])])
    return trains


def on_nest(work: Workload) -> Measured:
    os.environ["PYNEST_QUIET"] = "1"
    import nest

    p = work.p
    nest.verbosity = nest.VerbosityLevel.ERROR
    nest.set(resolution=1000 * float(p.dt), local_num_threads=work.cores)
    fast = 1000 * float(p.tau_synapse)
    # An overdamped slow current is the difference of two exponentials, with these rates in Hz.
    ratio = p.slow_damping / 2 + np.sqrt(p.slow_damping**2 / 4 - 1)
    speed = work.values("granule", "speed")
    decays = np.array([ratio * speed, speed / ratio])
    shares = p.slow_gain * decays * [[1], [-1]] / (ratio - 1 / ratio) / (1000 / fast - decays)

    groups, picoamps = {}, {}
    for name, membrane in MEMBRANES.items():
        m = {key: float(value) for key, value in membrane.parameters().items()}
        picoamps[name] = 1e12 * m["charge"]
        constants = {"C_m": 1e12 * m["C"], "tau_m": 1000 * m["C"] / m["g_leak"], "t_ref": 0.0}
        for ours, theirs in ("E_leak", "E_L"), ("v_threshold", "V_th"), ("v_reset", "V_reset"):
            constants[theirs] = 1000 * m[ours]
        if name == "granule":
            cells, bias = (
                nest.Create("iaf_psc_exp_multisynapse", speed.size, constants),
                float(p.granule_bias),
            )
            cells.set(
                [
                    {"tau_syn": [fast, 1000 * float(p.tau_golgi), *taus]}
                    for taus in (1000 / decays.T).tolist()
                ]
            )
        else:
            constants |= {"tau_syn_ex": fast, "tau_syn_in": fast}
            cells, bias = (
                nest.Create("iaf_psc_exp", work.size(name), constants),
                work.values(name, "bias"),
            )
        currents = np.full(len(cells), 1e12 * m["holding"]) + picoamps[name] * bias
        cells.set(I_e=currents.tolist(), V_m=(1000 * work.values(name, "v")).tolist())
        groups[name] = cells
    groups |= {name: nest.Create("parrot_neuron", work.size(name)) for name in ("mossy", "olive")}
    trains = nest.Create("spike_generator", work.size("mossy"))
    trains.set([{"spike_times": times} for times in _mossy_spike_times(work)])
    nest.Connect(trains, groups["mossy"], "one_to_one")
    nest.Connect(
        nest.Create("poisson_generator", params={"rate": float(p.olive_rate)}), groups["olive"]
    )

    def connect(
        name: str, factor: Any, sides: tuple[str, str] | None = None, receptor: int = 0
    ) -> None:
        source, target, sources, targets, weights = work.synapses(name)
        source, target = sides or (source, target)
        factors = np.broadcast_to(factor, work.size(target))[targets]
        synapses = {
            "weight": picoamps[target] * factors * weights,
            "receptor_type": np.full(sources.size, receptor),
        }
        first = [groups[side][0].global_id for side in (source, target)]
        nest.Connect(
            first[0] + sources.astype(int), first[1] + targets.astype(int), "one_to_one", synapses
        )

    connect("mossy_granule", p.fast_gain - shares.sum(0), receptor=1)
    connect("golgi_granule", -1, receptor=2)
    for receptor, share in enumerate(shares, 3):
        connect("mossy_granule", share, receptor=receptor)
    for name in (*EXCITATORY[1:], *INHIBITORY[1:]):
        connect(name, 1 if name in EXCITATORY else -1)
    connect(
        "parallel_fibres", p.parallel_gain / p.granule_cells * 1000 / fast, ("granule", "purkinje")
    )
    connect("pause", -1, ("olive", "purkinje"))
    recorders = {name: nest.Create("spike_recorder") for name in CELLS}
    for name, recorder in recorders.items():
        nest.Connect(groups[name], recorder)
    nest.Prepare()
    started = time.perf_counter()
    nest.Run(1000.0 * work.trials)
    seconds = time.perf_counter() - started
    nest.Cleanup()
    return seconds, {
        name: recorders[name].n_events / work.size(name) / work.trials for name in CELLS
    }
