"""Rules that move a weight by presynaptic activity times an error of the target unit.

The synapse does the same under the delta rule, backpropagation and feedback alignment. They
differ in the circuit that brings the error. Rates are per time step, which is one example.
"""

from dataclasses import dataclass, replace
from typing import Literal, get_args

from brian2 import Quantity

from triloop.core.errors import require_known
from triloop.plasticity.rule import Rule

Updates = Literal["example", "sweep"]
_ERROR = {"error": "1"}


@dataclass(frozen=True)
class Descent:
    """How a synapse follows its gradient: Δw = rate·gradient − decay·w + momentum·(last Δw).

    Without momentum and decay, the synapses of a silent source take no time to simulate.

    Parameters
    ----------
    rate : float
        η, the learning rate for one time step, which is one example.
    momentum : float, optional
        The share of the last change that is repeated. None leaves the term out.
    decay : float, optional
        The share of the weight that is lost in a time step. None leaves the term out.
    per : {"example", "sweep"}, default "example"
        With "sweep", the changes are summed over a trial and made at its end.
    """

    rate: float
    momentum: float | None = None
    decay: float | None = None
    per: Updates = "example"

    def __post_init__(self) -> None:
        require_known("time of updates", self.per, get_args(Updates))

    def rule(self, name: str, gradient: str, citation: str, teaching: dict[str, str]) -> Rule:
        """Make the rule that follows a gradient in this way.

        Parameters
        ----------
        name : str
            What descriptions and messages call the rule.
        gradient : str
            A product that gives the direction in which `w` should move, such as "pre * error".
        citation : str
            Where the rule was published.
        teaching : dict of str to str
            The third factors that `gradient` reads, with their units.
        """
        given = {"rate": self.rate, "momentum": self.momentum, "decay": self.decay}
        parameters = {key: value for key, value in given.items() if value is not None}
        step = f"rate * {gradient}"
        if self.decay is not None:
            step += " - decay * w"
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
    """Gradient descent for the synapses onto output units.

    The weight moves by rate·pre·error, where the third factor `error` is the target unit's.

    Parameters
    ----------
    descent : Descent
        The learning rate, momentum and decay, and when the weight changes.

    References
    ----------
    Widrow & Hoff (1960).
    """
    return descent.rule("delta rule", "pre * error", "Widrow & Hoff (1960)", _ERROR)


def perceptron(descent: Descent) -> Rule:
    """The perceptron rule: add or subtract the input of a threshold unit that answered wrongly.

    The weight moves by rate·pre·sign(error), where the third factor `error` is the target unit's.

    Parameters
    ----------
    descent : Descent
        The learning rate, momentum and decay, and when the weight changes.

    References
    ----------
    Rosenblatt (1958).
    """
    return descent.rule("perceptron rule", "pre * sign(error)", "Rosenblatt (1958)", _ERROR)


def backpropagation(descent: Descent) -> Rule:
    """Gradient descent for the synapses onto hidden units.

    The weight moves by rate·pre·error. The hidden unit's `error` must come through feedback
    synapses that `mirror` the forward ones.

    Parameters
    ----------
    descent : Descent
        The learning rate, momentum and decay, and when the weight changes.

    References
    ----------
    Rumelhart, Hinton & Williams (1986).
    """
    citation = "Rumelhart, Hinton & Williams (1986)"
    return descent.rule("backpropagation", "pre * error", citation, _ERROR)


def feedback_alignment(descent: Descent) -> Rule:
    """Learning of hidden units whose error comes through synapses with weights of their own.

    The weight moves by rate·pre·error, as in `backpropagation`. Only the feedback differs.

    Parameters
    ----------
    descent : Descent
        The learning rate, momentum and decay, and when the weight changes.

    References
    ----------
    Lillicrap et al. (2016).
    """
    return descent.rule("feedback alignment", "pre * error", "Lillicrap et al. (2016)", _ERROR)


def mirror(descent: Descent) -> Rule:
    """A rule by which a feedback synapse makes the same change as its forward twin.

    The weight moves by rate·pre·forward. The source is the twin's error unit, and the third factor
    `forward` is the twin's presynaptic activity. Twins that start equal stay equal. With decay,
    twins that start apart converge.

    Parameters
    ----------
    descent : Descent
        The learning rate, momentum and decay of the forward twin, and when its weight changes.

    References
    ----------
    Kolen & Pollack (1994).
    """
    return descent.rule("mirror", "pre * forward", "Kolen & Pollack (1994)", {"forward": "1"})


def supervised_hebb(descent: Descent) -> Rule:
    """Hebbian association of the input with the wanted output, whatever the unit already answers.

    The weight moves by rate·pre·target, where the third factor `target` is the wanted output.

    Parameters
    ----------
    descent : Descent
        The learning rate, momentum and decay, and when the weight changes.

    References
    ----------
    Hebb (1949).
    """
    return descent.rule("Hebbian association", "pre * target", "Hebb (1949)", {"target": "1"})


def local_trace(descent: Descent, *, tau: Quantity, pre: str | None = None) -> Rule:
    """Error-driven learning of leaky recurrent units, by an eligibility trace in each synapse.

    The weight moves by rate·error·trace. The trace is slope·pre after a low-pass filter, where the
    third factor `slope` is the derivative of the target's response. It is what the synapse has
    added to its own target's activity. What the synapse did to other units, and through them to the
    target, is left out. Traces start each trial at zero.

    Parameters
    ----------
    descent : Descent
        The learning rate, momentum and decay, and when the weight changes.
    tau : Quantity
        The time constant of the target units, and so of the trace.
    pre : str, optional
        The presynaptic variable, if it is not the source's output.

    References
    ----------
    Murray (2019).
    """
    # The error is about this step's activity, so it meets the trace with this step's input in it.
    rule = descent.rule(
        "local eligibility trace", "error * eligibility", "Murray (2019)", _ERROR | {"slope": "1"}
    )
    # The trace is cleared here and not by `forgets`, which would clear the momentum too.
    trace = """
    eligibility = (1 - dt/tau) * trace * int(t > dt/2) + dt/tau * slope * pre : 1
    dtrace/dt = (eligibility - trace) / dt : 1
    """
    parameters = {**rule.parameters, "tau": tau}
    return replace(rule, equations=trace + rule.equations, parameters=parameters, pre=pre)


def keeping_sign(rule: Rule, polarity: str) -> Rule:
    """Return a rule with bounds that hold each weight on one side of zero, as Dale's law asks.

    Parameters
    ----------
    rule : Rule
        The rule to constrain. Its own bounds are replaced.
    polarity : str
        An expression that is 1 for an excitatory synapse and −1 for an inhibitory one, such as
        "polarity_pre" for a variable `polarity` of the source.
    """
    # The open bound is 1e300 and not inf, because inf times 0 is NaN.
    return replace(rule, bounds=(f"-1e300 * int({polarity} < 0)", f"1e300 * int({polarity} > 0)"))
