"""The dorsal striatum, which acts, beside the critic that teaches it.

    cortex ─┬→ critic ⇢ dopamine ⇢ receptors
            │                         ↓
            ├──────────────────────→ go ───→ dorsolateral ─→ (1 − w) ┐
            └──────────────────────→ nogo ─⊣                         ├ thalamus → selection → motor
    the planner ───────────────────────────→ dorsomedial ──→ (w) ────┘

Thalamic units race to fire, at rates that are exponential in their drive, and the first
inhibits the rest. Each therefore wins with the softmax of the drives.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from triloop.circuits.action import planner
from triloop.circuits.action.parameters import PRESETS, ActorParameters
from triloop.circuits.anatomy import Anatomy, Pathway, Wire, ports
from triloop.circuits.circuit import Circuit
from triloop.circuits.population import Population
from triloop.circuits.striatum.critic import anatomy as critic_anatomy
from triloop.circuits.striatum.critic import made_to_spike
from triloop.circuits.wiring import pairs
from triloop.core.errors import require_known
from triloop.plasticity.choice import action_values, policy_gradient

# `chosen` and `chance` are those of the last decision, which the present error is about.
CHANNELS = """
activity = clip(excitation + stimulus, lowest, inf)
chosen = won
chance = expected
"""

DORSOLATERAL = """
preference = (excitation - inhibition + counted) / 2 + stimulus
counted = 0
"""

# The logarithm of a unit's waiting time is Gumbel noise less its drive.
THALAMUS = """
drive = (1 + urgency) * ((1 - w_plan) * habit_gain * habit + w_plan * plan_gain * plan + stimulus)
lead = drive - log(-log(clip(rand(), 1e-300, 1)))
"""

SELECTION = """
chosen = int(beaten == 0)
chance = 1 / rivalry
"""

# The burst that opens an episode is about no action, and is left out of the running mean.
RECEPTORS = """
power += (1 - begins) * pace * (dopamine**2 - power)
sensed = dopamine / (adapts * sqrt(power + smallest**2) + 1 - adapts)
"""

# The nigra signals the error of the actor's own action values.
NIGRA = """
level = reward + discount * cached - before + stimulus
before = cached
"""


def actor_critic(preset: str = next(iter(PRESETS)), **parameters: Any) -> Circuit[ActorParameters]:
    """Make the striatal critic with an actor and, if it has a say in the choice, a planner.

    Parameters
    ----------
    preset : {"rate", "spiking"}, default "rate"
        The set of parameters to start from.
    **parameters
        Fields of `ActorParameters` that override the preset's. With `w` above 0, or with
        `arbiter="reliability"`, the circuit has a planner.
    """
    require_known("preset", preset, PRESETS)
    return Circuit(ActorParameters(**(PRESETS[preset] | parameters)), anatomy)


def anatomy(p: ActorParameters) -> Anatomy:
    critic = _critic(p)
    reward, cortex, *valuing = critic.populations
    plans = planner.anatomy(p) if p.planner else Anatomy(p.dt, ())
    acting, choosing, teaching = _actor(p), _selection(p), _teaching(p)
    *channels, dorsolateral = acting.populations
    perceiving = (reward, cortex, *channels, *plans.populations[:-2])
    deciding = (dorsolateral, *plans.populations[-2:], *choosing.populations)
    # A decision that lasts many time steps gathers evidence, and is made as the next begins.
    order = (*perceiving, *deciding) if p.td_step == p.dt else (*deciding, *perceiving)
    parts = critic, plans, acting, choosing, teaching
    return Anatomy(
        p.dt,
        (*order, *valuing, *teaching.populations),
        tuple(pathway for part in parts for pathway in part.pathways),
        tuple(wire for part in parts for wire in part.wires),
    )


def _critic(p: ActorParameters) -> Anatomy:
    """The actor's critic. Its cortex changes once a decision, and each episode starts afresh."""
    critic = critic_anatomy(p)
    for name, changes in {
        "cortex": {"before_trial": "x = 0", "dt": p.td_step},
        "pallidum": {"before_trial": "p = 0"},
        "value": {"before_trial": "level = 0"},
    }.items():
        critic = critic.with_part(replace(critic.population(name), **changes))
    if p.habit == "values":
        return critic.with_part(replace(critic.pathway("corticostriatal"), rule=None))
    return critic


def _actor(p: ActorParameters) -> Anatomy:
    spiking = p.cells == "spiking"
    channel = np.repeat(np.arange(p.actions), p.channel_cells if spiking else 1)
    onto_channel = pairs(np.arange(channel.size), channel)
    learn = policy_gradient if p.habit == "policy" else action_values
    populations, pathways, wires = [], [], []
    for name, sign, port in ("go", 1, "excitation"), ("nogo", -1, "inhibition"):
        cells = Population(
            name,
            channel.size,
            "activity : 1\nchosen : 1\nchance : 1",
            "activity",
            ports("excitation", "won", "expected"),
            {"lowest": 0 if spiking else -np.inf},
            each_step=CHANNELS,
        )
        output = Pathway(f"{name}_output", name, f"dorsolateral.{port}", 1.0, onto_channel)
        if spiking:
            cells = made_to_spike(cells, p.channel_gain, p.spike_jitter)
            per_spike = sign / float(p.channel_cells * p.channel_gain * p.td_step)
            output = replace(output, target="dorsolateral.counted", weight=per_spike)
        decay = p.discount * p.trace_decay
        rule = learn(rate=sign * p.actor_rate, decay=decay, step=p.td_step, pre="delayed")
        populations.append(cells)
        pathways += [
            Pathway(f"cortex_{name}", "cortex", f"{name}.excitation", p.initial_weight, rule=rule),
            output,
        ]
        wires += [
            Wire("selection.chosen", f"{name}.won", channel),
            Wire("selection.chance", f"{name}.expected", channel),
            Wire("receptors.sensed", f"cortex_{name}.dopamine"),
        ]
    dorsolateral = Population(
        "dorsolateral",
        p.actions,
        "preference : 1\ncounted : 1",
        "preference",
        ports("excitation", "inhibition"),
        each_step=DORSOLATERAL,
        dt=p.td_step,
    )
    return Anatomy(p.dt, (*populations, dorsolateral), tuple(pathways), tuple(wires))


def _selection(p: ActorParameters) -> Anatomy:
    thalamus = Population(
        "thalamus",
        p.actions,
        "drive : 1\nlead : 1",
        ports=ports("habit", "plan", "w_plan", "urgency"),
        parameters={"habit_gain": p.habit_gain, "plan_gain": p.plan_gain},
        each_step=THALAMUS,
        dt=p.td_step,
    )
    selection = Population(
        "selection",
        p.actions,
        "chosen : 1\nchance : 1\ndrive : 1 (linked)\nlead : 1 (linked)",
        ports={"beaten": "1", "rivalry": "1"},
        each_step=SELECTION,
        dt=p.td_step,
    )
    motor = Population(
        "motor", 1, "action : 1", ports={"named": "1"}, each_step="action = named", dt=p.td_step
    )
    pathways = (
        Pathway(
            "race",
            "thalamus",
            "selection.beaten",
            1.0,
            term=planner.beats("lead"),
            all_or_none=True,
        ),
        Pathway(
            "normalisation",
            "thalamus",
            "selection.rivalry",
            1.0,
            term="exp(clip(drive_pre - drive_post, -inf, 500))",
        ),
        Pathway("command", "selection", "motor.named", np.arange(p.actions), transmits="chosen"),
    )
    wires = (
        Wire("dorsolateral.preference", "thalamus.habit"),
        Wire("thalamus.drive", "selection.drive"),
        Wire("thalamus.lead", "selection.lead"),
    )
    return Anatomy(p.dt, (thalamus, selection, motor), pathways, wires)


def _teaching(p: ActorParameters) -> Anatomy:
    """The parts that decide what dopamine the actor gets, and how sensitive the actor is to it."""
    scales = p.adaptation > 0 and p.habit == "policy"
    receptors = Population(
        "receptors",
        1,
        "power : 1\nsensed : 1",
        "sensed",
        {"dopamine": "1", "begins": "1"},
        {
            "pace": p.error_pace * float(p.dt / p.td_step),
            "adapts": float(scales),
            "smallest": p.smallest_error * p.value_range,
        },
        each_step=RECEPTORS,
    )
    if p.habit == "policy":
        return Anatomy(p.dt, (receptors,), wires=(Wire("release.level", "receptors.dopamine"),))
    nigra = Population(
        "nigra",
        1,
        "level : 1\nbefore : 1",
        "level",
        ports("reward", "cached"),
        {"discount": p.discount},
        each_step=NIGRA,
        before_trial="before = 0",
    )
    # The critic no longer predicts by itself. It relays what both controllers expect.
    expected = Population(
        "expectation",
        p.actions,
        "cached = won * habit : 1\nmixed = won * ((1 - w_plan) * habit + w_plan * plan) : 1",
        ports=dict.fromkeys(("won", "habit", "plan", "w_plan"), "1"),
    )
    pathways = (
        Pathway("cached_value", "expectation", "nigra.cached", 1.0, transmits="cached"),
        Pathway("mixed_value", "expectation", "critic.excitation", 1.0, transmits="mixed"),
    )
    wires = (
        Wire("selection.chosen", "expectation.won"),
        Wire("dorsolateral.preference", "expectation.habit"),
        *(planner.outputs("expectation") if p.planner else ()),
        Wire("reward.r", "nigra.reward"),
        Wire("nigra.level", "receptors.dopamine"),
    )
    return Anatomy(p.dt, (expected, nigra, receptors), pathways, wires)
