"""The ACDC loop taught by the striatum's dopamine, and then joined by the cerebellum.

    variability → go → action ┄┄ the world ┄→ striatal_cortex, striatal_reward
                     ↑                                    ↓
                     └──────── striatal_release ←── striatal_dopamine

Go's gain varies a little from trial to trial. Dopamine says whether an action paid more than
the critic expected, and the synapse from Go to Action then moves with that variation or against it.
"""

from typing import Any

from brian2 import ms

from triloop.circuits.acdc.loop import anatomy as acdc_anatomy
from triloop.circuits.acdc.parameters import ACDCParameters
from triloop.circuits.action.actor import actor_critic
from triloop.circuits.anatomy import Anatomy, Wire
from triloop.circuits.cerebellum.microcircuit import cerebellum
from triloop.circuits.circuit import Circuit
from triloop.circuits.population import Population
from triloop.circuits.striatum.critic import striatum
from triloop.core.parameters import OURS, parameter
from triloop.core.units import Duration, Number
from triloop.plasticity.dopamine import node_perturbation

STRIATAL = "striatal_"
SPREAD = "variability.spread"
FIBRES_OF_AN_ACTION = 15


class CoupledParameters(ACDCParameters):
    striatal_dt: Duration = parameter(10 * ms, "time step of the striatum", OURS)
    exploration: Number = parameter(0.06, "SD of Go's gain across trials", OURS, ge=0, lt=1 / 3)
    reward_rate: Number = parameter(
        0.3, "learning rate of the three-factor rule from Go to Action", OURS, ge=0
    )
    tau_eligibility: Duration = parameter(
        20 * ms, "time constant of the eligibility trace from Go to Action", OURS
    )
    critic_rate: Number = parameter(0.4, "learning rate of the critic", OURS, ge=0, le=1)


class ThreeLoopParameters(CoupledParameters):
    choice_rate: Number = parameter(0.6, "learning rate of the actor", OURS, ge=0)
    cerebellar_dt: Duration = parameter(5 * ms, "time step of the cerebellum and the arm", OURS)
    granule_cells: int = parameter(400, "number of granule cells", OURS, ge=1)
    cerebellar_rate: Number = parameter(0.04, "learning rate of the parallel fibres", OURS, ge=0)


def _one_step_critic(p: CoupledParameters) -> dict[str, Any]:
    """The parameters of a critic that has a unit for each action, and looks one step ahead."""
    follow_dt = dict.fromkeys(("td_step", "tau_synapse", "tau_release"))
    learning = {"discount": 0, "trace_decay": 0, "learning_rate": p.critic_rate}
    return {"dt": p.striatal_dt, "features": p.actions, **follow_dt, **learning}


def _taught_by(dopamine: Circuit, p: CoupledParameters) -> Circuit:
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


def acdc_with_critic(p: CoupledParameters) -> Anatomy:
    return _taught_by(striatum(**_one_step_critic(p)), p).anatomy


def three_loops(p: ThreeLoopParameters) -> Anatomy:
    """The ACDC loop with a critic, an actor that picks one of two directions, and a cerebellum."""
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
