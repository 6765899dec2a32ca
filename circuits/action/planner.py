"""The goal-directed controller, which learns what follows an action and plans with it.

    percept, action, reward → recall → transition_model ⇢ slots → options → maximum → prospects
                                                            ↑        └→ dorsomedial       │
                                                            └─────────────────────────────┘

Each situation and action has a few slots. A slot is a synapse that starts with no partner:
experience connects it to a successor's unit, and teaches it that successor's chance and reward.
Activity that goes round the loop once is one sweep of value iteration.
"""

from typing import Any

import numpy as np

from triloop.circuits.action.parameters import ActorParameters
from triloop.circuits.anatomy import Anatomy, Pathway, Wire, ports
from triloop.circuits.population import Population
from triloop.circuits.wiring import pairs

# The slots of the action just taken bid for the transition. One that already holds its
# successor wins, and otherwise the least used.
RECALL = (
    "slot = int((before * actions + action) * slots + i)\nbefore = percept",
    "bid = 2 * int(successor == percept and chance > 0) - chance",
)

TRANSITION_MODEL = (
    "slot = int(recalled)",
    """
    plastic = learning * (1 - begins)
    taken = plastic * int(beaten == 0)
    visits += plastic
    chance += plastic * clip(1 / (visits + 1 - plastic), transition_rate, 1) * (taken - chance)
    outcome *= 1 - taken * int(successor != percept)
    outcome += taken * outcome_rate * (reward - outcome)
    successor = int(successor + taken * (percept - successor))
    """,
)

# Each controller's say is in proportion to its precision, the inverse of its mean squared
# prediction error. The habit's is also scaled by how far its preferences here differ, so it has
# none until it is trained, or once it is lesioned.
ARBITER = (
    "situation = int(percept)",
    """
    power += (1 - begins) * pace * ((reward + discount * prospect - chosen_q)**2 - power)
    conviction = habit_gain**2 * clip(squares - mean**2, 0, inf)
    reliability = 1 / (1 + conviction * (power + smallest**2) / (habit_power + smallest**2))
    share = clip(by_errors * reliability + (1 - by_errors) * fixed_share + stimulus, 0, 1)
    """,
)


def beats(variable: str) -> str:
    """The term for lateral inhibition by a unit with more of `variable`. The first wins a tie."""
    pre, post = f"{variable}_pre", f"{variable}_post"
    return f"w * int({pre} > {post} or ({pre} == {post} and i < j))"


def outputs(population: str) -> tuple[Wire, Wire]:
    return (
        Wire("dorsomedial.plan", f"{population}.plan"),
        Wire("arbiter.share", f"{population}.w_plan"),
    )


def anatomy(p: ActorParameters) -> Anatomy:
    """The planner. Its last two populations are its outputs, and `situation` has its senses."""
    # One more situation stands for the end of an episode, from which nothing is ever learned.
    situations = p.situations + 1
    option = np.arange(situations * p.actions)
    slot = np.arange(option.size * p.slots)
    sweeping: dict[str, Any] = {"dt": p.dt / p.sweeps}
    deciding: dict[str, Any] = {"dt": p.td_step}
    senses = dict.fromkeys(("percept", "reward", "begins"), "1")
    held = "successor : integer (linked)\nchance : 1 (linked)\nslot : integer"
    populations = (
        Population(
            "situation",
            1,
            "now : 1\npaid : 1\nopens : 1",
            ports=senses,
            each_step="now = percept\npaid = reward\nopens = begins",
            **deciding,
        ),
        Population(
            "recall",
            p.slots,
            f"{held}\nbefore : 1\nbid : 1\nnumber = slot : 1",
            ports={"percept": "1", "action": "1"},
            parameters={"actions": p.actions, "slots": p.slots},
            each_step=RECALL,
            **deciding,
        ),
        Population(
            "transition_model",
            p.slots,
            f"{held}\noutcome : 1 (linked)\nvisits : 1 (linked)\nbid : 1 (linked)\n"
            "learning : 1 (shared, constant)",
            ports={**senses, "recalled": "1", "beaten": "1"},
            parameters={"transition_rate": p.transition_rate, "outcome_rate": p.outcome_rate},
            initial={"learning": 1.0},
            each_step=TRANSITION_MODEL,
            **deciding,
        ),
        Population(
            "slots",
            slot.size,
            "successor : integer\nchance : 1\noutcome : 1\nvisits : 1\n"
            "prospect : 1 (linked)\nworth : 1",
            "worth",
            parameters={"discount": p.discount},
            each_step="worth = chance * (outcome + discount * prospect)",
            **sweeping,
        ),
        Population(
            "options",
            option.size,
            "worth : 1",
            "worth",
            ports("excitation"),
            each_step="worth = excitation + stimulus",
            **sweeping,
        ),
        Population(
            "maximum",
            option.size,
            "worth : 1 (linked)\nbest = worth * int(beaten == 0) : 1",
            ports={"beaten": "1"},
            **sweeping,
        ),
        Population(
            "prospects",
            situations,
            "prospect : 1",
            "prospect",
            ports("excitation"),
            each_step="prospect = excitation + stimulus",
            **sweeping,
        ),
        Population(
            "arbiter",
            1,
            "situation : integer\nprospect : 1 (linked)\npower : 1\nshare : 1",
            "share",
            ports(*senses, "chosen_q", "habit_power", "mean", "squares"),
            {
                "pace": p.error_pace,
                "discount": p.discount,
                "smallest": p.smallest_error * p.value_range,
                "by_errors": float(p.arbiter == "reliability"),
                "fixed_share": p.w,
                "habit_gain": p.habit_gain,
            },
            each_step=ARBITER,
            **deciding,
        ),
        Population(
            "dorsomedial",
            p.actions,
            "option : integer\nworth : 1 (linked)\nplan : 1\nchosen : 1 (linked)",
            "plan",
            ports("percept"),
            {"actions": p.actions},
            each_step=("option = int(percept * actions + i)", "plan = worth + stimulus"),
            **deciding,
        ),
    )
    own = np.repeat(option, p.actions)
    rival = own - own % p.actions + np.tile(np.arange(p.actions), option.size)
    rivals = pairs(own[own != rival], rival[own != rival])
    by_situation = pairs(option, option // p.actions)
    pathways = (
        Pathway(
            "bidding", "recall", "transition_model.beaten", 1.0, term=beats("bid"), all_or_none=True
        ),
        Pathway("promise", "dorsomedial", "arbiter.chosen_q", 1.0, term="w*plan_pre*chosen_pre"),
        Pathway("habit_mean", "dorsolateral", "arbiter.mean", 1 / p.actions),
        Pathway(
            "habit_spread",
            "dorsolateral",
            "arbiter.squares",
            1 / p.actions,
            term="w*preference_pre**2",
        ),
        Pathway("backup", "slots", "options.excitation", 1.0, pairs(slot, slot // p.slots)),
        Pathway(
            "comparison",
            "options",
            "maximum.beaten",
            1.0,
            rivals,
            term=beats("worth"),
            all_or_none=True,
        ),
        Pathway("winner", "maximum", "prospects.excitation", 1.0, by_situation, transmits="best"),
    )
    wires = (
        *(
            Wire("situation.now", f"{name}.percept")
            for name in ("recall", "transition_model", "arbiter", "dorsomedial")
        ),
        *(Wire("situation.paid", f"{name}.reward") for name in ("transition_model", "arbiter")),
        *(Wire("situation.opens", f"{name}.begins") for name in ("transition_model", "arbiter")),
        Wire("motor.action", "recall.action"),
        Wire("recall.number", "transition_model.recalled"),
        Wire("recall.bid", "transition_model.bid"),
        *(Wire(f"slots.{name}", f"recall.{name}", "slot") for name in ("successor", "chance")),
        *(
            Wire(f"slots.{name}", f"transition_model.{name}", "slot")
            for name in ("successor", "chance", "outcome", "visits")
        ),
        Wire("prospects.prospect", "slots.prospect", "successor"),
        Wire("prospects.prospect", "arbiter.prospect", "situation"),
        Wire("receptors.power", "arbiter.habit_power"),
        Wire("options.worth", "maximum.worth"),
        Wire("options.worth", "dorsomedial.worth", "option"),
        Wire("selection.chosen", "dorsomedial.chosen"),
        *outputs("thalamus"),
    )
    return Anatomy(p.dt, populations, pathways, wires)
