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
    """Learning of the values of actions, which is SARSA(λ) if dopamine is their prediction error.

    In each `step`, the eligibility becomes e ← decay·e + pre·chosen, and Δw = rate·dopamine·e.
    `pre` and the target's `chosen` are those of the decision that dopamine is about. A trial is an
    episode: the eligibility starts each at zero. Weights do not fall below zero.

    Parameters
    ----------
    rate : float
        The learning rate for one `step`. It is negative for synapses that dopamine weakens.
    decay : float
        γλ, the share of the eligibility that is left after one `step`.
    step : Quantity
        The length of a decision.
    pre : str, optional
        The presynaptic variable, if it is not the source's output.

    References
    ----------
    Rummery & Niranjan (1994).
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
    """Learning of preferences for actions, along the gradient of the log policy.

    In each `step`, the eligibility becomes e ← decay·e + pre·(chosen − chance), and
    Δw = rate·dopamine·e. The target's `chosen` is 1 for the action that was taken, and its `chance`
    is the probability that its action had. A trial is an episode: the eligibility starts each at
    zero. Weights do not fall below zero.

    Parameters
    ----------
    rate : float
        The learning rate for one `step`. It is negative for synapses that dopamine weakens.
    decay : float
        γλ, the share of the eligibility that is left after one `step`.
    step : Quantity
        The length of a decision.
    pre : str, optional
        The presynaptic variable, if it is not the source's output.

    References
    ----------
    Williams (1992); Sutton & Barto (2018).
    """
    return replace(
        action_values(rate=rate, decay=decay, step=step, pre=pre),
        name="policy gradient",
        equations=_EQUATIONS.format(tag="pre * (post - chance)"),
        teaching={"dopamine": "1", "chance": "1"},
        citation="Williams (1992); Sutton & Barto (2018)",
    )
