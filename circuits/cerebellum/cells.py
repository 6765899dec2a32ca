"""The cerebellum's cell types.

A cell's `drive` is its net input, as the rate at which an integrator without leak would fire.
A rate unit fires at its drive. An integrate-and-fire cell gets the current that carries it from
reset to threshold so many times a second, on top of the one that balances its mean leak.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from brian2 import Quantity, mV, nS, pF

from triloop.circuits.cerebellum.parameters import CerebellumParameters
from triloop.circuits.population import Population
from triloop.core.state import Array, Streams

INTEGRATE_AND_FIRE = """
dv/dt = (g_leak*(E_leak - v) + current) * (1/C) : volt
current = holding + charge*drive : amp
"""
# Keeping the overshoot makes the rate independent of the time step.
RESET = "v -= v_threshold - v_reset"

# `spikes` counts as it does in a spiking cell, so that one analysis serves both.
RATE_UNIT = "activity : 1\ndspikes/dt = activity*Hz : 1"
RATE_STEP = "activity = clip(drive/Hz, 0, inf)"

DRIVE = "bias + excitation - inhibition + stimulus*100*Hz"

MOSSY_DRIVE = "drive = rest + gain*(input + stimulus) : Hz"
MOSSY_SPIKING = "dphase/dt = clip(drive, 0*Hz, 1/dt) : 1"
MOSSY_RESET = "phase -= 1 + jitter * (2*rand() - 1)"

# Mossy input also opens a slow current, to which the cell adapts. After a step of input that
# current rises and falls once, and peaks near 1/speed. That time differs from cell to cell.
GRANULE = """
drive = tonic + fast_gain*excitation + slow_gain*slow - inhibition + stimulus*100*Hz : Hz
dslow/dt = speed * (excitation - adaptation - damping*slow) : Hz
dadaptation/dt = speed * slow : Hz
speed : Hz (constant)
"""
GRANULE_RESTS = "slow -= rested*slow\nadaptation += rested*(resting_input - adaptation)"

# A Purkinje cell's dendrite. Its spike is the complex spike, which the climbing fibre sets off.
# `complex_time` adds up their durations.
DENDRITE = """
dexcitation/dt = (strength*parallel/{per} + stimulus*100*Hz - excitation) / tau_parallel : Hz
duration = burst : second
climbing : 1
complex_time : second
"""
DENDRITE_RESET = "climbing = 0\ncomplex_time += duration"

# `swing` is a nucleus cell's input above rest, as a share of rest. Its excitability amplifies it.
NUCLEUS = "dswing/dt = ((bias + excitation - inhibition)/resting - 1 - swing) / tau_inhibition : 1"

# An olive cell fires at random. The nucleus inhibits it slowly, through two filters.
OLIVE = """
hazard = unopposed + gain*(openness*error + stimulus) - inhibition : Hz
dinhibition/dt = (released - inhibition) / tau_released : Hz
burst : second
"""
OLIVE_RESET = "burst = mean_burst * (1 + spread*(0.8*readiness + 0.2*(2*rand() - 1)))"

# What gap junctions make the olive cells of a microzone share: two slow, independent noises.
# One decides whether errors get through, and the other how long a burst is.
COUPLING = "gate : 1\ncharge : 1\nopenness : 1\nreadiness : 1"
# The gate is open a third of the time, and `openness` has a mean of 1. The noises are statements
# because Brian2 draws two xi in an order that changes from one process to the next.
COUPLING_STEP = """
gate += (stimulus - gate)*dt/tau + sqrt(2*dt/tau)*randn()
charge += -charge*dt/tau + sqrt(2*dt/tau)*randn()
openness = 1 + synchrony*(0.5 + 1.5*tanh(8*(gate - 0.433)))
readiness = tanh(charge)
"""

# A microzone's mean rate in the nucleus, above rest and as a share of rest.
OUTPUT = """
dlevel/dt = (arriving/({per}*rest) - 1 + stimulus - level) / tau_level : 1
"""


@dataclass(frozen=True)
class Membrane:
    C: Quantity
    g_leak: Quantity
    E_leak: Quantity
    v_threshold: Quantity
    v_reset: Quantity

    def parameters(self) -> dict[str, Quantity]:
        return vars(self) | {
            "holding": self.g_leak * ((self.v_threshold + self.v_reset) / 2 - self.E_leak),
            "charge": self.C * (self.v_threshold - self.v_reset),
        }


# The membranes are from Yamazaki & Nagao (2012), except for the interneuron and the resets.
MEMBRANES = {
    "granule": Membrane(3.1 * pF, 0.43 * nS, -58 * mV, -35 * mV, -58 * mV),
    "golgi": Membrane(28 * pF, 2.34 * nS, -55 * mV, -52 * mV, -72 * mV),
    "interneuron": Membrane(15 * pF, 0.3 * nS, -68 * mV, -55 * mV, -70 * mV),
    "purkinje": Membrane(106 * pF, 2.32 * nS, -68 * mV, -55 * mV, -70 * mV),
    "nucleus": Membrane(122.3 * pF, 1.64 * nS, -56 * mV, -38.8 * mV, -70 * mV),
}


def synaptic(p: CerebellumParameters, **time_constants: Quantity) -> dict[str, Any]:
    """The equations, ports and parameters of variables that low-pass filter a cell's inputs.

    A spike adds to such a variable. A rate enters by the port that has its name and "_input".
    """
    spiking = p.cells == "spiking"
    lines = [
        f"d{name}/dt = ({'' if spiking else f'{name}_input '}-{name}) * (1/tau_{name}) : Hz"
        for name in time_constants
    ]
    return {
        "equations": "\n".join(lines),
        "ports": {"stimulus": "1"}
        | {f"{name}_input": "Hz" for name in time_constants if not spiking},
        "parameters": {f"tau_{name}": tau for name, tau in time_constants.items()},
    }


def population(name: str, size: int, *pieces: dict[str, Any]) -> Population:
    """A population from pieces, each a dict of its arguments. Equations and mappings are joined."""
    joined: dict[str, Any] = {"equations": "\n".join(it.get("equations", "") for it in pieces)}
    for piece in pieces:
        for key, value in piece.items():
            if key != "equations":
                joined[key] = joined.get(key, {}) | value if isinstance(value, dict) else value
    return Population(name, size, **joined)


def _firing(p: CerebellumParameters, name: str, size: int) -> dict[str, Any]:
    """The piece of a population that turns `drive` into a rate or into spikes."""
    if p.cells == "rate":
        return {"equations": RATE_UNIT, "output": "activity", "each_step": RATE_STEP}
    if name == "mossy":
        return {
            "equations": MOSSY_SPIKING,
            "threshold": "phase >= 1",
            "reset": MOSSY_RESET,
            "parameters": {"jitter": p.mossy_jitter},
            "initial": {"phase": lambda streams: streams("mossy phases").random(size)},
        }
    cell = MEMBRANES[name]

    def voltages(streams: Streams) -> Array:
        return streams(f"{name} voltages").uniform(
            float(cell.v_reset), float(cell.v_threshold), size
        )

    return {
        "equations": INTEGRATE_AND_FIRE,
        "threshold": "v > v_threshold",
        "reset": RESET,
        "parameters": cell.parameters(),
        "initial": {"v": voltages},
    }


def neurons(
    p: CerebellumParameters,
    name: str,
    bias: Quantity,
    *more: dict[str, Any],
    drive: str = DRIVE,
    **taus: Quantity,
) -> Population:
    """A population with one cell for each `bias`, which is that cell's drive without input."""
    own = {"equations": f"drive = {drive} : Hz\nbias : Hz (constant)", "initial": {"bias": bias}}
    return population(name, len(bias), _firing(p, name, len(bias)), own, *more, synaptic(p, **taus))


def mossy(p: CerebellumParameters) -> Population:
    own = {
        "equations": MOSSY_DRIVE,
        "ports": {"input": "1", "stimulus": "1"},
        "parameters": {"rest": p.mossy_rate, "gain": p.mossy_gain},
    }
    return population("mossy", p.mossy_fibres, own, _firing(p, "mossy", p.mossy_fibres))


def granule(p: CerebellumParameters) -> Population:
    def speeds(streams: Streams) -> Array:
        """The slow currents' speeds, evenly spaced on a logarithmic scale.

        The wiring is random, so the speeds need not be shuffled.
        """
        return 1 / np.geomspace(
            float(p.tau_slow_shortest), float(p.tau_slow_longest), p.granule_cells
        )

    own = {
        "equations": GRANULE,
        "parameters": {
            "fast_gain": p.fast_gain,
            "slow_gain": p.slow_gain,
            "damping": p.slow_damping,
            "tonic": p.granule_bias,
            "resting_input": p.mossy_rate,
            "rested": float(p.rest_between_trials),
        },
        "initial": {"speed": speeds} | dict.fromkeys(("excitation", "adaptation"), p.mossy_rate),
        "before_trial": GRANULE_RESTS,
    }
    inputs = synaptic(p, excitation=p.tau_synapse, inhibition=p.tau_golgi)
    size = p.granule_cells
    return population("granule", size, _firing(p, "granule", size), own, inputs)


def _gathering(p: CerebellumParameters, equations: str, name: str) -> dict[str, Any]:
    """The piece of a population that reads the input `name`: a step's spikes, or else a port."""
    if p.cells == "rate":
        return {"equations": equations.format(per="second"), "ports": {name: "1"}}
    return {"equations": f"{equations.format(per='dt')}{name} : 1", "each_step": f"{name} = 0"}


def dendrite(p: CerebellumParameters) -> Population:
    own = {
        "ports": {"burst": "second", "stimulus": "1"},
        "parameters": {
            "tau_parallel": p.tau_synapse,
            "strength": p.parallel_gain / p.granule_cells,
        },
        "threshold": "climbing > 0.5",
        "reset": DENDRITE_RESET,
    }
    return population("dendrite", p.purkinje_cells, _gathering(p, DENDRITE, "parallel"), own)


def nucleus(p: CerebellumParameters, bias: Quantity) -> Population:
    own = {
        "equations": NUCLEUS,
        "ports": {"amplified": "1"},
        "parameters": {"resting": p.nucleus_rate},
    }
    taus = dict.fromkeys(("excitation", "inhibition"), p.tau_synapse)
    return neurons(p, "nucleus", bias, own, drive=f"{DRIVE} + resting*amplified", **taus)


def olive(p: CerebellumParameters) -> Population:
    resting_inhibition = p.nucleus_olive_gain * p.nucleus_rate
    # The hazard is above the rate, to make up for the time that the cell is refractory.
    hazard = p.olive_rate / (1 - p.olive_rate * p.olive_refractory)
    own = {
        "equations": OLIVE,
        "threshold": "rand() < hazard*dt",
        "reset": OLIVE_RESET,
        "refractory": "dead_time",
        "ports": {"error": "1", "openness": "1", "readiness": "1"},
        "parameters": {
            "unopposed": hazard + resting_inhibition,
            "gain": p.olive_gain,
            "dead_time": p.olive_refractory,
            "mean_burst": p.complex_duration,
            "spread": p.duration_spread,
        },
        "initial": dict.fromkeys(("released", "inhibition"), resting_inhibition),
    }
    return population("olive", p.purkinje_cells, own, synaptic(p, released=p.tau_nucleus_olive))


def coupling(p: CerebellumParameters) -> Population:
    parameters = {"tau": p.tau_olive_state, "synchrony": p.olive_synchrony}
    return Population(
        "coupling",
        p.microzones,
        COUPLING,
        ports={"stimulus": "1"},
        parameters=parameters,
        each_step=COUPLING_STEP,
    )


def output(p: CerebellumParameters) -> Population:
    own = {
        "output": "level",
        "ports": {"stimulus": "1"},
        "parameters": {"rest": p.nucleus_rate, "tau_level": p.tau_synapse},
    }
    return population("output", p.microzones, _gathering(p, OUTPUT, "arriving"), own)
