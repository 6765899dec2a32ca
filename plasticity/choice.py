"""Three-factor rules for synapses onto units that stand for actions."""

from dataclasses import replace

from brian2 import Quantity

from triloop.plasticity.rule import Rule

_EQUATIONS = """
eligibility = carried + {tag} : 1
dcarried/dt = (decay * eligibility - carried) / step : 1
dw/dt = rate * dopamine * eligibility / step : 1
"""


def action_values(*, rate: float, decay: float, step: Quantity, pre: str | None = None) -> Rule:
    """In each `step`, e ← decay·e + pre·chosen, and Δw = rate·dopamine·e. `decay` is γλ.

    If dopamine is the error of the chosen action's value, this is SARSA(λ). `pre` and the
    target's `chosen` are those of the decision that dopamine is about. A trial is an episode:
    the eligibility starts each at zero. Weights do not fall below zero.
    """
    return Rule(
        name="action values",
        equations=_EQUATIONS.format(tag="pre * post"),
        bounds=("0", "inf"),
        parameters={"rate": rate, "decay": decay, "step": step},
        pre=pre,
        post="chosen",
        teaching={"dopamine": "1"},
        citation="Rummery & Niranjan (1994)",
    )


def policy_gradient(*, rate: float, decay: float, step: Quantity, pre: str | None = None) -> Rule:
    """As `action_values`, but e grows by pre·(chosen − chance): the gradient of the log policy."""
    return replace(
        action_values(rate=rate, decay=decay, step=step, pre=pre),
        name="policy gradient",
        equations=_EQUATIONS.format(tag="pre * (post - chance)"),
        teaching={"dopamine": "1", "chance": "1"},
        citation="Williams (1992); Sutton & Barto (2018)",
    )
