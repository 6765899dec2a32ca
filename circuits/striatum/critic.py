"""The ventral-striatal critic, and the dopamine neurons that teach it.

    cue → memory → cortex → critic → value ───────────→ (+γ)
            ⊣                 ↑        └→ pallidum ───→ (−)  dopamine → release
          reward ─────────────│───────────────────────→ (+)               │
                              └───────────────────────────────────────────┘

The critic reaches the dopamine cells twice: at once, and one step of time later with the
opposite sign. With the reward, their input is r + γV(t) − V(t − step), the prediction error.
Their firing above or below baseline changes the synapses from cortex to the critic.
"""

from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
from brian2 import Quantity

from triloop.circuits.anatomy import Anatomy, Pathway, Wire, ports
from triloop.circuits.circuit import Circuit
from triloop.circuits.population import Population
from triloop.circuits.striatum.parameters import PRESETS, StriatumParameters
from triloop.circuits.wiring import pairs
from triloop.core.errors import require_known
from triloop.plasticity import td_lambda

REWARD = """
dr/dt = (present - r) / tau : 1
present = stimulus : 1
"""

# A cue latches its unit on. Any reward ends the memory, and so the count of time.
MEMORY = "held = clip(held + int(stimulus > 0.5), 0, 1) * int(inhibition <= 0)"

# Each cell is active until it is spent, which readies the next. `delayed` is its activity one
# td_step ago: that is the state which the present error is about.
TIME_CELLS = """
x = clip(held * (ready - spent) + stimulus, 0, 1)
active_for += x * dt
age += dt * int(active_for > 0*second)
delayed = int(age > lag + dt/2 and age < lag + active_for + dt/2)
spent = int(active_for > resolution - dt/2)
"""

# Critic and dopamine cells: `activity` is the firing rate in units of the cell's gain.
ACTIVITY = "activity = clip(rest + excitation - inhibition + stimulus, 0, inf)"
SPIKING = "dv/dt = gain * activity : 1"
RESET = "v -= 1 + jitter * (2*rand() - 1)"

# The mean activity of a group of cells above rest, as their targets see it.
POOL = """
dlevel/dt = (excitation + arrived/dt + stimulus - rest - level) / tau : 1
arrived : second
"""


def striatum(preset: str = next(iter(PRESETS)), **parameters: Any) -> Circuit[StriatumParameters]:
    """Make the ventral-striatal critic, with the dopamine cells that signal its prediction error.

    A cue is a stimulus to `memory`, and a reward a stimulus to `reward`. The prediction is
    `value.level`, and its error `release.level`. With `features`, the input is instead a stimulus
    to `cortex`.

    Parameters
    ----------
    preset : {"rate", "spiking"}, default "rate"
        The set of parameters to start from.
    **parameters
        Fields of `StriatumParameters` that override the preset's.
    """
    require_known("preset", preset, PRESETS)
    return Circuit(StriatumParameters(**(PRESETS[preset] | parameters)), anatomy)


def anatomy(p: StriatumParameters) -> Anatomy:
    cortex, within_cortex = _features(p) if p.features else _time_cells(p)
    critic, value, onto_value = _cells(p, "critic", "value", p.tau_synapse)
    dopamine, release, onto_release = _cells(p, "dopamine", "release", p.tau_release)
    relays = round(float(p.td_step / p.dt))
    reward = Population("reward", 1, REWARD, "r", ports(), {"tau": p.tau_synapse})
    # The pallidum is a chain that hands its input on by one unit each time step.
    pallidum = Population(
        "pallidum",
        relays,
        "p : 1",
        "p",
        ports("excitation"),
        each_step="p = excitation + stimulus",
    )
    rule = td_lambda(
        rate=p.learning_rate,
        decay=p.discount * p.trace_decay,
        step=p.td_step,
        traces=p.traces,
        pre="delayed",
    )
    last_relay = np.full(dopamine.size, relays - 1), np.arange(dopamine.size)
    pathways = (
        *within_cortex,
        Pathway("corticostriatal", "cortex", "critic.excitation", 0.0, rule=rule),
        onto_value,
        Pathway("direct", "value", "dopamine.excitation", p.discount),
        Pathway("striatopallidal", "value", "pallidum.excitation", 1.0, pairs([0], [0])),
        Pathway("relay", "pallidum", "pallidum.excitation", 1.0, _onto_next(np.arange(relays - 1))),
        Pathway("delayed_inhibition", "pallidum", "dopamine.inhibition", 1.0, pairs(*last_relay)),
        Pathway("reward_dopamine", "reward", "dopamine.excitation", 1.0),
        onto_release,
    )
    populations = (reward, *cortex, pallidum, critic, value, dopamine, release)
    return Anatomy(
        p.dt, populations, pathways, (Wire("release.level", "corticostriatal.dopamine"),)
    )


def _onto_next(sources: Any) -> Any:
    return pairs(sources, sources + 1)


def _time_cells(p: StriatumParameters) -> tuple[tuple[Population, ...], tuple[Pathway, ...]]:
    """For each cue, a memory unit and a chain of cells that are active one after the other."""
    cues, length = len(p.cues), max(1, ceil(p.time_span / p.time_resolution - 1e-9))
    cell = np.arange(cues * length).reshape(cues, length)
    memory = Population(
        "memory",
        cues,
        "held : 1",
        "held",
        ports("inhibition"),
        each_step=MEMORY,
        before_trial="held = 0",
    )
    cortex = Population(
        "cortex",
        cell.size,
        """
        x : 1
        delayed : 1
        spent : 1
        active_for : second
        age : second
        resolution : second (shared, constant)
        """,
        output="x",
        ports=ports("held", "ready"),
        parameters={"lag": p.td_step + _synaptic_lag(p)},
        initial={"resolution": p.time_resolution},
        each_step=TIME_CELLS,
        before_trial="spent = 0\nactive_for = 0*second\nage = 0*second",
    )
    own_cue = np.repeat(np.arange(cues), length)
    return (memory, cortex), (
        Pathway(
            "reward_memory",
            "reward",
            "memory.inhibition",
            1.0,
            transmits="present",
            all_or_none=True,
        ),
        Pathway("memory_cortex", "memory", "cortex.held", 1.0, pairs(own_cue, cell.ravel())),
        Pathway("start", "memory", "cortex.ready", 1.0, pairs(np.arange(cues), cell[:, 0])),
        Pathway(
            "sequence",
            "cortex",
            "cortex.ready",
            1.0,
            _onto_next(cell[:, :-1].ravel()),
            transmits="spent",
        ),
    )


def _synaptic_lag(p: StriatumParameters) -> Quantity:
    """The lag from the critic's input to the release of dopamine.

    If the time cells did not wait for it too, the first would take credit for the tail of the burst
    that its own cue caused.
    """
    return p.tau_synapse + p.tau_release - (2 * p.dt if p.cells == "rate" else 0 * p.dt)


def _features(p: StriatumParameters) -> tuple[tuple[Population, ...], tuple[Pathway, ...]]:
    step = "delayed = x\nx = excitation + stimulus"
    return (
        Population(
            "cortex", p.features, "x : 1\ndelayed : 1", "x", ports("excitation"), each_step=step
        ),
    ), ()


def _cells(
    p: StriatumParameters, name: str, pool: str, tau: Quantity
) -> tuple[Population, Population, Pathway]:
    """A group of cells, the pool of their output, and the pathway between the two."""
    gain = getattr(p, f"{name}_gain")
    rest = float(getattr(p, f"{name}_baseline") / gain)
    pooled = Population(
        pool,
        1,
        POOL,
        "level",
        ports("excitation"),
        {"tau": tau, "rest": rest},
        each_step="arrived = 0*second",
    )
    inputs, constants = ports("excitation", "inhibition"), {"rest": rest, "gain": gain}
    cells = Population(name, 1, "activity : 1", "activity", inputs, constants, each_step=ACTIVITY)
    if p.cells == "rate":
        return cells, pooled, Pathway(f"{name}_{pool}", name, f"{pool}.excitation", 1.0)
    size = getattr(p, f"{name}_cells")
    cells = made_to_spike(
        replace(cells, size=size, initial={"activity": rest}), gain, p.spike_jitter
    )
    return cells, pooled, Pathway(f"{name}_{pool}", name, f"{pool}.arrived", 1 / (size * gain))


def made_to_spike(cells: Population, gain: Quantity, jitter: float) -> Population:
    """Turn rate units into cells that fire at `gain` times their activity."""
    return replace(
        cells,
        equations=f"{cells.equations}\n{SPIKING}",
        parameters={**cells.parameters, "gain": gain, "jitter": jitter},
        initial={
            "v": lambda streams: streams(f"{cells.name} phases").random(cells.size),
            **cells.initial,
        },
        threshold="v >= 1",
        reset=RESET,
    )
