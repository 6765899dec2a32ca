"""Well-known networks as plain Brian2. Each returns a network, its spike monitor and a duration."""

from typing import Any

import numpy as np
from brian2 import (
    Hz,
    Network,
    NeuronGroup,
    PoissonGroup,
    PoissonInput,
    PopulationRateMonitor,
    SpikeMonitor,
    StateMonitor,
    Synapses,
    ms,
    mV,
    nS,
    pF,
    second,
)

Built = tuple[Network, SpikeMonitor, Any]
RNG = np.random.default_rng(3000)


def _connect(synapses: Synapses, chance: float) -> None:
    """Drawn here, so that every device gets the same network."""
    sources, targets = len(synapses.source), len(synapses.target)
    pairs = RNG.geometric(chance, int(1.1 * chance * sources * targets)).cumsum() - 1
    i, j = np.divmod(pairs[pairs < sources * targets], targets)
    synapses.connect(i=i, j=j)


def _random_network(cells: NeuronGroup, excite: str, inhibit: str) -> list[Any]:
    """Four in five cells excite, and each cell has about 80 inputs."""
    edge, made = len(cells) * 4 // 5, []
    for sources, effect in (cells[:edge], excite), (cells[edge:], inhibit):
        made.append(Synapses(sources, cells, on_pre=effect))
        _connect(made[-1], 80 / len(cells))
    return [cells, *made]


def cuba(size: int = 4000, duration: Any = 10 * second) -> Built:
    """Brette et al. (2007), benchmark 2."""
    equations = """
    dv/dt = (excitation + inhibition + rest - v) / (20*ms) : volt (unless refractory)
    dexcitation/dt = -excitation / (5*ms) : volt
    dinhibition/dt = -inhibition / (10*ms) : volt"""
    firing = {"threshold": "v > -50*mV", "reset": "v = -60*mV", "refractory": 5 * ms}
    cells = NeuronGroup(size, equations, method="exact", namespace={"rest": -49 * mV}, **firing)
    cells.v = RNG.uniform(-60, -50, size) * mV
    spikes = SpikeMonitor(cells)
    parts = _random_network(cells, "excitation += 1.62*mV", "inhibition -= 9*mV")
    return Network(*parts, spikes), spikes, duration


def cobahh(size: int = 4000, duration: Any = 1 * second) -> Built:
    """Brette et al. (2007), benchmark 3."""
    equations = """
    dv/dt = (leak*(-60*mV - v) - ge*v + gi*(-80*mV - v) + sodium*m**3*h*(50*mV - v)
             + potassium*n**4*(-90*mV - v)) / capacity : volt
    dm/dt = (1.28/exprel((13*mV - v + vt)/(4*mV))*(1 - m)
             - 1.4/exprel((v - vt - 40*mV)/(5*mV))*m) / ms : 1
    dn/dt = (0.16/exprel((15*mV - v + vt)/(5*mV))*(1 - n)
             - 0.5*exp((10*mV - v + vt)/(40*mV))*n) / ms : 1
    dh/dt = (0.128*exp((17*mV - v + vt)/(18*mV))*(1 - h)
             - 4/(1 + exp((40*mV - v + vt)/(5*mV)))*h) / ms : 1
    dge/dt = -ge / (5*ms) : siemens
    dgi/dt = -gi / (10*ms) : siemens"""
    constants = {"leak": 10 * nS, "sodium": 20_000 * nS, "potassium": 6000 * nS}
    constants |= {"capacity": 200 * pF, "vt": -63 * mV}
    firing = {"threshold": "v > -20*mV", "refractory": 3 * ms}
    cells = NeuronGroup(size, equations, method="exponential_euler", namespace=constants, **firing)
    cells.v = RNG.normal(-65, 5, size) * mV
    cells.ge, cells.gi = RNG.normal(40, 15, size) * nS, RNG.normal(200, 120, size) * nS
    spikes, traces = SpikeMonitor(cells), StateMonitor(cells, "v", [1, 10, 100])
    parts = _random_network(cells, "ge += 6*nS", "gi += 67*nS")
    return Network(*parts, spikes, traces), spikes, duration


def brunel_hakim(size: int = 5000, duration: Any = 3 * second) -> Built:
    """Brunel & Hakim (1999): inhibitory cells with noise, which oscillate together."""
    equations = "dv/dt = (25*mV - v + mV*sqrt(20*ms)*xi) / (20*ms) : volt"
    firing = {"threshold": "v > 20*mV", "reset": "v = 10*mV", "refractory": 2 * ms}
    cells = NeuronGroup(size, equations, method="euler", **firing)
    cells.v = 10 * mV
    synapses = Synapses(cells, cells, on_pre="v -= 0.1*mV", delay=2 * ms)
    _connect(synapses, 1000 / size)
    spikes = SpikeMonitor(cells)
    return Network(cells, synapses, spikes, PopulationRateMonitor(cells)), spikes, duration


_TRACES = """
w : 1
dpre_trace/dt = -pre_trace / (20*ms) : 1 (event-driven)
dpost_trace/dt = -post_trace / (20*ms) : 1 (event-driven)"""


def song_abbott(size: int = 1000, duration: Any = 30 * second) -> Built:
    """Song, Miller & Abbott (2000): Poisson inputs compete for one cell."""
    equations = "dv/dt = (-g*v - 74*mV - v) / (10*ms) : volt\ndg/dt = -g / (5*ms) : 1"
    cell = NeuronGroup(1, equations, threshold="v > -54*mV", reset="v = -60*mV", method="euler")
    inputs = PoissonGroup(size, 15 * Hz)
    synapses = Synapses(
        inputs,
        cell,
        _TRACES,
        on_pre="g += w\npre_trace += 1e-4\nw = clip(w + post_trace, 0, 0.01)",
        on_post="post_trace -= 1.05e-4\nw = clip(w + pre_trace, 0, 0.01)",
    )
    synapses.connect()
    synapses.w = "0.01 * rand()"
    spikes, weights = SpikeMonitor(cell), StateMonitor(synapses, "w", [0, 1])
    return Network(cell, inputs, synapses, spikes, weights), spikes, duration


def brunel_stdp(size: int = 10_000, duration: Any = 1 * second) -> Built:
    """Brunel (2000), with weight-dependent STDP between its excitatory cells."""
    equations = "dv/dt = -v / (20*ms) : volt (unless refractory)"
    firing = {"threshold": "v > 20*mV", "reset": "v = 0*mV", "refractory": 2 * ms}
    cells = NeuronGroup(size, equations, method="euler", **firing)
    excitatory, inhibitory = cells[: size * 4 // 5], cells[size * 4 // 5 :]
    plastic = Synapses(
        excitatory,
        excitatory,
        _TRACES,
        on_pre="v += w*mV\npre_trace += 1\nw = clip(w - 0.0202*w*post_trace, 0, 0.3)",
        on_post="post_trace += 1\nw = clip(w + 0.01*(0.3 - w)*pre_trace, 0, 0.3)",
        delay=1.5 * ms,
    )
    fixed = [
        Synapses(excitatory, inhibitory, on_pre="v += 0.1*mV", delay=1.5 * ms),
        Synapses(inhibitory, cells, on_pre="v -= 0.5*mV", delay=1.5 * ms),
    ]
    for synapses in (plastic, *fixed):
        _connect(synapses, 1000 / size)
    plastic.w = 0.1
    spikes, drive = SpikeMonitor(cells), PoissonInput(cells, "v", 1000, 20 * Hz, 0.1 * mV)
    return Network(cells, plastic, *fixed, drive, spikes), spikes, duration


MODELS = {it.__name__: it for it in (cuba, cobahh, brunel_hakim, song_abbott, brunel_stdp)}
