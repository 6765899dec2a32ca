"""Rules that move a weight by presynaptic activity times an error of the target unit.

The synapse does the same under the delta rule, backpropagation and feedback alignment. They
differ in the circuit that brings the error. Rates are per time step, which is one example.
"""

from dataclasses import dataclass, replace
from typing import Literal

from brian2 import Quantity

from triloop.plasticity.rule import Rule

Updates = Literal["example", "sweep"]
_ERROR = {"error": "1"}


@dataclass(frozen=True)
class Descent:
    """How a synapse follows its gradient: Δw = rate·gradient − decay·w + momentum·(last Δw)."""

    rate: float
    momentum: float | None = None
    decay: float | None = None
    """None leaves the term out. Without both, the synapses of a silent source cost nothing."""
    per: Updates = "example"
    """With "sweep", the changes are summed over a trial and made at its end."""

    def rule(self, name: str, gradient: str, citation: str, teaching: dict[str, str]) -> Rule:
        given = {"rate": self.rate, "momentum": self.momentum, "decay": self.decay}
        parameters = {key: value for key, value in given.items() if value is not None}
        step = f"rate * {gradient}" + " - decay * w" * (self.decay is not None)
        lost = "change" if self.momentum is None else "(1 - momentum) * change"
        per_trial = ""
        # `change` stands still while learning is off, so that a test leaves nothing in it.
        if self.per == "sweep":
            per_trial = "change"
            equations = f"dchange/dt = int(learning != 0) * ({step} - {lost} * int(t < dt/2)) / dt"
        elif self.momentum is None:
            equations = f"dw/dt = ({step}) / dt"
        else:
            equations = f"dchange/dt = int(learning != 0) * ({step} - {lost}) / dt : 1\n"
            equations += f"dw/dt = ({step} + momentum * change) / dt"
        return Rule(
            name,
            f"{equations} : 1",
            per_trial,
            forgets=False,
            parameters=parameters,
            teaching=teaching,
            citation=citation,
        )


def delta_rule(descent: Descent) -> Rule:
    """Gradient descent for the synapses onto output units."""
    return descent.rule("delta rule", "pre * error", "Widrow & Hoff (1960)", _ERROR)


def perceptron(descent: Descent) -> Rule:
    """Add or subtract the input of a threshold unit that gave the wrong answer."""
    return descent.rule("perceptron rule", "pre * sign(error)", "Rosenblatt (1958)", _ERROR)


def backpropagation(descent: Descent) -> Rule:
    """For a hidden unit whose error comes through synapses that `mirror` the forward ones."""
    citation = "Rumelhart, Hinton & Williams (1986)"
    return descent.rule("backpropagation", "pre * error", citation, _ERROR)


def feedback_alignment(descent: Descent) -> Rule:
    """For a hidden unit whose error comes through synapses with weights of their own."""
    return descent.rule("feedback alignment", "pre * error", "Lillicrap et al. (2016)", _ERROR)


def mirror(descent: Descent) -> Rule:
    """For a feedback synapse: make the change that its forward twin makes.

    Its source is the twin's error, and `forward` the twin's presynaptic activity. Twins that
    start equal stay equal. With decay, twins that start apart converge.
    """
    return descent.rule("mirror", "pre * forward", "Kolen & Pollack (1994)", {"forward": "1"})


def supervised_hebb(descent: Descent) -> Rule:
    """Associate the input with the target, whatever the unit already answers."""
    return descent.rule("Hebbian association", "pre * target", "Hebb (1949)", {"target": "1"})


def local_trace(descent: Descent, *, tau: Quantity, pre: str | None = None) -> Rule:
    """For leaky units with time constant `tau`: the error times a trace of slope × pre.

    The trace is what the synapse has added to its own target's activity. What it did to other
    units, and through them to the target, is left out. Traces start each trial at zero.
    """
    # The error is about this step's activity, so it meets the trace with this step's input in it.
    rule = descent.rule(
        "local eligibility trace", "error * eligibility", "Murray (2019)", _ERROR | {"slope": "1"}
    )
    # Cleared here and not by `forgets`, which would clear the momentum too.
    trace = """
    eligibility = (1 - dt/tau) * trace * int(t > dt/2) + dt/tau * slope * pre : 1
    dtrace/dt = (eligibility - trace) / dt : 1
    """
    parameters = {**rule.parameters, "tau": tau}
    return replace(rule, equations=trace + rule.equations, parameters=parameters, pre=pre)


def keeping_sign(rule: Rule, polarity: str) -> Rule:
    """The same rule, with each weight held on the side of zero that `polarity`, ±1, gives."""
    # Not inf, which times 0 is NaN.
    return replace(rule, bounds=(f"-1e300 * int({polarity} < 0)", f"1e300 * int({polarity} > 0)"))
