"""The constants of a layered network, and of how any network descends its error."""

from typing import Annotated, Any, Literal

from brian2 import ms
from pydantic import BeforeValidator, Field

from triloop.core.errors import InputError
from triloop.core.limits import require_memory
from triloop.core.parameters import OURS, Parameters, parameter
from triloop.core.units import Duration, Number, as_list
from triloop.plasticity.error_correction import Descent, Updates

MOST_HIDDEN_LAYERS = 8
Activation = Literal["linear", "logistic", "tanh", "relu"]


def _sizes(value: Any) -> list[Any]:
    sizes = as_list(value)
    return [] if sizes in ([0], ["0"]) else sizes


Sizes = Annotated[tuple[Annotated[int, Field(ge=1)], ...], BeforeValidator(_sizes)]


class DescentParameters(Parameters):
    learning_rate: Number = parameter(0.01, "η, the learning rate", OURS, gt=0)
    momentum: Number = parameter(
        0, "share of a weight's last change that is repeated", OURS, ge=0, lt=1
    )
    updates: Updates = parameter(
        "example", "whether weights change after each example, or once a sweep (trial)", OURS
    )
    feedback: Literal["mirror", "random", "learned", "none"] = parameter(
        "mirror",
        "feedback weights: copies of the forward ones, fixed random, learned, or none",
        OURS,
    )
    feedback_range: Number = parameter(
        0.5,
        "random feedback weights are uniform within ± this value",
        "Lillicrap et al. (2016)",
        ge=0,
    )
    weight_decay: Number = parameter(
        1e-3, "share of each weight lost in a step, if feedback is learned", OURS, ge=0, lt=1
    )

    @property
    def descent(self) -> Descent:
        decay = self.weight_decay if self.feedback == "learned" else None
        return Descent(self.learning_rate, self.momentum or None, decay, self.updates)

    def unused(self, continued: bool) -> dict[str, str]:
        return {} if self.feedback == "learned" else {"weight_decay": "unless feedback=learned"}


class LayeredParameters(DescentParameters):
    dt: Duration = parameter(100 * ms, "time step, in which one example is shown", OURS)
    inputs: int = parameter(30, "number of input units", OURS, ge=1)
    hidden: Sizes = parameter(
        (20,),
        "number of units in each hidden layer; 0 is no layer",
        OURS,
        max_length=MOST_HIDDEN_LAYERS,
    )
    outputs: int = parameter(10, "number of output units", OURS, ge=1)
    activation: Activation = parameter("tanh", "activation function of the hidden units", OURS)
    output_activation: Activation | Literal["threshold"] = parameter(
        "linear", "activation function of the output units; threshold makes them perceptrons", OURS
    )
    loss: Literal["squared", "cross-entropy"] = parameter(
        "squared", "loss function that learning descends", OURS
    )
    biases: bool = parameter(True, "whether units have a plastic bias", OURS)
    weight_range: Number | None = parameter(
        None,
        "weights start uniform within ± this value; auto is √(3 / a unit's inputs)",
        OURS,
        ge=0,
    )
    dale: bool = parameter(
        False, "whether every other unit is inhibitory, and forward weights keep their sign", OURS
    )
    feedback_delay: int = parameter(
        0, "time steps that feedback takes to reach a hidden layer", OURS, ge=0, le=1000
    )
    fan_in: int = parameter(
        0,
        "number of inputs to each unit of the first hidden layer; 0 is all",
        OURS,
        ge=0,
    )
    threshold: Number = parameter(0, "fixed inhibition of hidden units", OURS)

    def unused(self, continued: bool) -> dict[str, str]:
        found = super().unused(continued)
        if self.feedback in ("mirror", "none"):
            found["feedback_range"] = f"with feedback={self.feedback}"
        if not self.hidden:
            names = ["activation", "threshold", "fan_in", "feedback_range", "feedback_delay"]
            # Learned feedback also makes the output's weights decay.
            names += [] if self.feedback == "learned" else ["feedback"]
            found |= dict.fromkeys(names, "without a hidden layer")
        return found

    def check(self) -> None:
        if self.loss == "cross-entropy" and self.output_activation != "logistic":
            raise InputError("loss=cross-entropy needs output_activation=logistic.")
        if self.fan_in > self.inputs:
            raise InputError(f"fan_in={self.fan_in} is more than the {self.inputs} inputs.")
        if self.fan_in and self.dale:
            raise InputError("dale is for all-to-all layers, so it needs fan_in=0.")
        require_memory(200 * sum(self.hidden) * (1 + self.feedback_delay), "the hidden layers")


PRESETS: dict[str, dict[str, Any]] = {
    "backpropagation": {},
    "feedback-alignment": {"feedback": "random"},
    "delta": {"hidden": ()},
    "perceptron": {"hidden": (), "output_activation": "threshold", "learning_rate": 1},
    "granule": {
        "hidden": (1000,),
        "fan_in": 4,
        "activation": "relu",
        "threshold": 1,
        "feedback": "none",
    },
}
