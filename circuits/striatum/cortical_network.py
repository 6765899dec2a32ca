"""A random spiking network whose excitatory synapses learn by dopamine-modulated STDP.

Izhikevich (2007), Cerebral Cortex 17: 2443-2452.
"""

import numpy as np
from brian2 import Hz, ms, second

from triloop.circuits.anatomy import Anatomy, Pathway, Wire
from triloop.circuits.population import Population
from triloop.core.errors import InputError
from triloop.core.limits import require_memory
from triloop.core.parameters import Parameters, parameter, require_step_within_time_constants
from triloop.core.state import Array, Streams, Wiring
from triloop.core.units import Duration, Frequency, Number
from triloop.plasticity import dopamine_stdp

PAPER = "Izhikevich (2007)"

NEURON = """
v : 1
u : 1
synaptic : 1
recovery_rate : 1 (constant)
recovery_jump : 1 (constant)
"""

# The paper's own scheme: v takes two half steps, for stability, and then u takes one.
STEP = """
current = thalamic*(rand() - 0.5)*sqrt(ms/dt) + synaptic*ms/dt + stimulus
v += 0.5*dt/ms * ((0.04*v + 5)*v + 140 - u + current)
v += 0.5*dt/ms * ((0.04*v + 5)*v + 140 - u + current)
u += dt/ms * recovery_rate * (0.2*v - u)
synaptic = 0
"""

DOPAMINE = """
dlevel/dt = (tonic + stimulus - level) / tau : 1
"""


class NetworkParameters(Parameters):
    dt: Duration = parameter(1 * ms, "time step of the neurons", PAPER)
    excitatory_cells: int = parameter(
        800, "number of excitatory, regular-spiking cells", PAPER, ge=2
    )
    inhibitory_cells: int = parameter(200, "number of inhibitory, fast-spiking cells", PAPER, ge=1)
    synapses_per_cell: int = parameter(
        100, "number of synapses from each cell onto random targets", PAPER, ge=1
    )
    thalamic: Number = parameter(
        13.0, "width of the uniform random thalamic input to each cell", PAPER, ge=0
    )
    initial_weight: Number = parameter(
        1.0, "initial weight of all excitatory synapses but the chosen one, in mV", PAPER, ge=0
    )
    w_max: Number = parameter(4.0, "largest excitatory weight, in mV", PAPER, gt=0)
    potentiation: Number = parameter(
        0.1, "eligibility that a pre-post pair of spikes adds", PAPER, ge=0
    )
    depression: Number = parameter(
        0.15, "eligibility that a post-pre pair of spikes takes away", PAPER, ge=0
    )
    tau_pairing: Duration = parameter(20 * ms, "time constant of the STDP window", PAPER)
    tau_eligibility: Duration = parameter(
        1 * second, "time constant of the eligibility trace", PAPER
    )
    tau_dopamine: Duration = parameter(200 * ms, "time constant of dopamine's reuptake", PAPER)
    tonic_dopamine: Number = parameter(0.002, "level of dopamine without reward", PAPER, ge=0)
    learning_rate: Frequency = parameter(
        100 * Hz, "learning rate: dw/dt for a dopamine level and an eligibility of 1", PAPER
    )
    plasticity_dt: Duration = parameter(10 * ms, "time step of weights and eligibility", PAPER)

    def check(self) -> None:
        require_step_within_time_constants(self, self.dt)
        if self.dt > 1 * ms or self.plasticity_dt > self.tau_dopamine / 4:
            raise InputError(
                "The neurons need dt of 1ms or less, and the weights a plasticity_dt of at most "
                "a quarter of tau_dopamine."
            )
        synapses = (self.excitatory_cells + self.inhibitory_cells) * self.synapses_per_cell
        require_memory(100 * synapses, f"{synapses:,} synapses")


def excitatory_wiring(p: NetworkParameters, streams: Streams) -> Wiring:
    """Draw the excitatory synapses. The first, from cell 0 to cell 1, is the one rewarded."""
    sources = np.repeat(np.arange(p.excitatory_cells), p.synapses_per_cell)
    cells = p.excitatory_cells + p.inhibitory_cells
    targets = streams("excitatory").integers(cells, size=sources.size)
    targets[0] = 1
    return sources, targets


def anatomy(p: NetworkParameters) -> Anatomy:
    excitatory = np.arange(p.excitatory_cells + p.inhibitory_cells) < p.excitatory_cells
    cortex = Population(
        "cortex",
        excitatory.size,
        NEURON,
        ports={"stimulus": "1"},
        parameters={"thalamic": p.thalamic},
        initial={
            "v": -65,
            "u": -13,
            "recovery_rate": np.where(excitatory, 0.02, 0.1),
            "recovery_jump": np.where(excitatory, 8, 2),
        },
        each_step=STEP,
        threshold="v >= 30",
        reset="v = -65\nu += recovery_jump",
    )
    dopamine = Population(
        "dopamine",
        1,
        DOPAMINE,
        output="level",
        ports={"stimulus": "1"},
        parameters={"tau": p.tau_dopamine, "tonic": p.tonic_dopamine},
        initial={"level": p.tonic_dopamine},
    )
    rule = dopamine_stdp(
        rate=p.learning_rate,
        potentiation=p.potentiation,
        depression=p.depression,
        tau_pairing=p.tau_pairing,
        tau_eligibility=p.tau_eligibility,
        w_max=p.w_max,
        dt=p.plasticity_dt,
    )

    def initial_weights(streams: Streams) -> Array:
        return p.initial_weight * (np.arange(p.excitatory_cells * p.synapses_per_cell) > 0)

    def inhibitory_wiring(streams: Streams) -> Wiring:
        sources = np.repeat(np.flatnonzero(~excitatory), p.synapses_per_cell)
        return sources, streams("inhibitory").integers(p.excitatory_cells, size=sources.size)

    pathways = (
        Pathway(
            "excitatory",
            "cortex",
            "cortex.synaptic",
            initial_weights,
            lambda streams: excitatory_wiring(p, streams),
            rule,
        ),
        Pathway("inhibitory", "cortex", "cortex.synaptic", -1.0, inhibitory_wiring),
    )
    return Anatomy(
        p.dt, (cortex, dopamine), pathways, (Wire("dopamine.level", "excitatory.dopamine"),)
    )
