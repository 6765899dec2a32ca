"""The ACDC loop taught by the striatum's dopamine, and then joined by the cerebellum.

    variability → go → action ┄┄ the world ┄→ striatal_cortex, striatal_reward
                     ↑                                    ↓
                     └──────── striatal_release ←── striatal_dopamine

Go's gain varies a little from trial to trial. Dopamine says whether an action paid more than
the critic expected, and the synapse from Go to Action then moves with that variation or against it.
"""

from typing import Any

from triloop.circuits.acdc import anatomy as acdc_anatomy
from triloop.circuits.actor import actor_critic
from triloop.circuits.anatomy import Anatomy, Wire
from triloop.circuits.cerebellum import cerebellum
from triloop.circuits.circuit import Circuit
from triloop.circuits.striatum import striatum
from triloop.core.population import Population
from triloop.plasticity.dopamine import node_perturbation

STRIATAL = "striatal_"
SPREAD = "variability.spread"
FIBRES_OF_AN_ACTION = 15


def _one_step_critic(p: Any) -> dict[str, Any]:
    """It has a unit for each action, and predicts the reward of its next step."""
    follow_dt = dict.fromkeys(("td_step", "tau_synapse", "tau_release"))
    learning = {"discount": 0, "trace_decay": 0, "learning_rate": p.critic_rate}
    return {"dt": p.striatal_dt, "features": p.actions, **follow_dt, **learning}


def _taught_by(dopamine: Circuit, p: Any) -> Circuit:
    variability = Population(
        "variability",
        p.actions,
        "deviation : 1\nscaling : 1\nspread : 1 (shared, constant)",
        initial={"spread": p.exploration},
        before_trial="deviation = clip(randn(), -3, 3)\nscaling = spread * deviation",
    )
    rule = node_perturbation(rate=p.reward_rate / p.striatal_dt, tau_eligibility=p.tau_eligibility)
    return (
        Circuit(p, acdc_anatomy)
        .with_rule("go_action", rule)
        .with_circuit(
            dopamine,
            variability,
            Wire("variability.scaling", "go.modulation"),
            Wire("variability.deviation", "action.deviation"),
            Wire(f"{STRIATAL}release.level", "go_action.dopamine"),
            prefix=STRIATAL,
        )
    )


def acdc_with_critic(p: Any) -> Anatomy:
    return _taught_by(striatum(**_one_step_critic(p)), p).anatomy


def three_loops(p: Any) -> Anatomy:
    """The striatum also chooses one of two directions, and the cerebellum hears each movement."""
    chooser = actor_critic(
        **_one_step_critic(p), actions=2, adaptation=0, actor_rate=p.choice_rate, value_range=2
    )
    corrector = cerebellum(
        "rate",
        dt=p.cerebellar_dt,
        mossy_fibres=max(150, 2 * FIBRES_OF_AN_ACTION * p.actions),
        granule_cells=p.granule_cells,
        golgi_cells=20,
        interneurons=8,
        purkinje_cells=8,
        excitability_max=0,
        mossy_nucleus_gain=0,
        learning_rate=p.cerebellar_rate,
    )
    return _taught_by(chooser, p).with_circuit(corrector).anatomy
