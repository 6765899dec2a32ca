"""Layers of rate units, with error units and a feedback pathway of real synapses.

    input ──────→ hidden ──────→ output
                    ↑ error        ↑ error    ↘ (−)
               hidden_error ←──────────── output_error ← (+) target
                              feedback

One time step is one example. Activity runs forwards and errors run backwards, and only then do
the weights change, so every layer's change rests on the weights from before the update.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from brian2 import Quantity

from triloop.circuits.anatomy import Anatomy, Pathway, Wire, ports
from triloop.circuits.circuit import Circuit
from triloop.circuits.layered.parameters import PRESETS, DescentParameters, LayeredParameters
from triloop.circuits.population import Population
from triloop.circuits.wiring import fixed_in_degree, one_to_one, pairs
from triloop.core.errors import require_known
from triloop.core.state import Array, Streams
from triloop.plasticity import Rule
from triloop.plasticity import error_correction as rules

Weights = Callable[[Streams], Array]
Part = Population | Pathway | Wire

# A unit's response to its input u, and the derivative of that response.
ACTIVATIONS = {
    "linear": ("u", "1"),
    "logistic": ("1 / (1 + exp(-u))", "activity * (1 - activity)"),
    "tanh": ("tanh(u)", "1 - activity**2"),
    "relu": ("clip(u, 0, inf)", "int(activity > 0)"),
    # A step has no derivative: the perceptron takes the error as it is.
    "threshold": ("int(u > 0)", "1"),
}

LAYER = """
u = excitation + stimulus - theta : 1
response = {} : 1
derivative = {} : 1
activity : 1
slope : 1
"""

OUTPUT_ERROR = """
miss = target - prediction : 1
target : 1
activity : 1
squared : 1  # summed over the trial
worst : 1  # the largest miss of the trial
"""


def layered(preset: str = next(iter(PRESETS)), **parameters: Any) -> Circuit[LayeredParameters]:
    """Make a layered network of rate units that learns from errors, one example in each time step.

    The driven variable `input.value` takes the input, and `output_error.target` the wanted output.
    The network's answer is `output.activity`.

    Parameters
    ----------
    preset : {"backpropagation", "feedback-alignment", "delta", "perceptron", "granule"}
        The set of parameters to start from. The default is "backpropagation".
    **parameters
        Fields of `LayeredParameters` that override the preset's.
    """
    require_known("preset", preset, PRESETS)
    return Circuit(LayeredParameters(**(PRESETS[preset] | parameters)), anatomy)


def hidden_names(p: LayeredParameters) -> list[str]:
    return [f"hidden{k if k > 1 else ''}" for k in range(1, len(p.hidden) + 1)]


def forward_names(p: LayeredParameters) -> list[tuple[str, str]]:
    """For each layer after the input, the pathways of its weights and of its biases."""
    layers = ["input", *hidden_names(p), "output"]
    return [(f"{below}_{name}", f"bias_{name}") for below, name in pairwise(layers)]


def anatomy(p: LayeredParameters) -> Anatomy:
    hidden = [
        _layer(name, size, p.activation, p.threshold)
        for name, size in zip(hidden_names(p), p.hidden, strict=True)
    ]
    layers = [input_units(p.inputs), *hidden, _layer("output", p.outputs, p.output_activation)]
    if p.dale:
        layers[:-1] = map(_with_polarity, layers[:-1])
    parts: list[Part] = [*([_BIAS] if p.biases else []), *layers]
    # With cross-entropy, the loss's own derivative cancels the logistic's.
    parts += output_error(p.outputs, "miss" if p.loss == "cross-entropy" else "miss * slope")
    parts.append(Wire("output.slope", "output_error.slope"))
    # Layers are joined from the top, which is the order in which errors must be worked out.
    for below, layer in reversed(list(pairwise(layers))):
        forward, *bias = _forward(p, below, layer)
        parts += [forward, *bias]
        if below.name != "input" and p.feedback != "none":
            parts += _backward(p, forward, below)
    return assembled(p.dt, parts)


def assembled(dt: Quantity, parts: list[Part]) -> Anatomy:
    kinds: Any = (
        tuple(part for part in parts if isinstance(part, kind))
        for kind in (Population, Pathway, Wire)
    )
    return Anatomy(dt, *kinds)


def units(name: str, size: int, activity: str, *inputs: str) -> Population:
    """Units whose activity follows at once from their ports."""
    return Population(
        name,
        size,
        "activity : 1",
        "activity",
        ports(*inputs),
        each_step=f"activity = {activity} + stimulus",
    )


_BIAS = units("bias", 1, "1")


def input_units(size: int) -> Population:
    plain = units("input", size, "value")
    return replace(plain, equations="value : 1\nactivity : 1", driven=("value",))


def output_error(size: int, activity: str) -> list[Part]:
    plain = units("output_error", size, activity, "prediction", "slope")
    tally = "squared += miss**2\nworst = clip(abs(miss), worst, inf)"
    return [
        replace(
            plain,
            equations=OUTPUT_ERROR,
            each_step=f"{plain.each_step}\n{tally}",
            before_trial="squared = 0\nworst = 0",
            driven=("target",),
        ),
        Wire("output.activity", "output_error.prediction"),
        Wire("output_error.activity", "output.error"),
    ]


def uniform(name: str, limit: float, *shape: int) -> Weights:
    return lambda streams: streams(name).uniform(-limit, limit, shape)


def feedback_pathway(
    p: DescentParameters, name: str, forward: Any, target: Population, size: int
) -> Pathway:
    """The pathway from the `size` error units of `forward`'s target to `target.feedback`."""
    return Pathway(
        name,
        f"{forward.target_population}_error",
        f"{target.name}.feedback",
        (lambda streams: forward.weight(streams).T)
        if p.feedback == "mirror"
        else uniform(name, p.feedback_range, size, target.size),
        rule=None if p.feedback == "random" else rules.mirror(p.descent),
    )


def _layer(name: str, size: int, activation: str, threshold: float = 0) -> Population:
    return Population(
        name,
        size,
        LAYER.format(*ACTIVATIONS[activation]),
        "activity",
        ports("excitation", "error"),
        {"theta": threshold},
        each_step="activity = response\nslope = intact * derivative",
    )


def _with_polarity(population: Population) -> Population:
    return replace(
        population,
        equations=f"{population.equations}\npolarity : 1 (constant)",
        initial={"polarity": lambda streams: (-1.0) ** np.arange(population.size)},
    )


def _rule(p: LayeredParameters, layer: Population) -> Rule | None:
    if layer.name == "output":
        is_step = p.output_activation == "threshold"
        return (rules.perceptron if is_step else rules.delta_rule)(p.descent)
    if p.feedback == "none":
        return None
    is_exact = p.feedback == "mirror"
    return (rules.backpropagation if is_exact else rules.feedback_alignment)(p.descent)


def _forward(p: LayeredParameters, below: Population, layer: Population) -> list[Pathway]:
    """The pathway from the layer below, and that of the biases."""
    name, port, rule = f"{below.name}_{layer.name}", f"{layer.name}.excitation", _rule(p, layer)
    fan_in = p.fan_in if layer.name == "hidden" else 0
    limit = (3 / (fan_in or below.size)) ** 0.5 if p.weight_range is None else p.weight_range
    draw = uniform(name, limit, fan_in or below.size, layer.size)
    pathway = Pathway(name, below.name, port, draw, rule=rule)
    if fan_in:
        wiring = fixed_in_degree(f"{name} wiring", below.size, layer.size, fan_in)
        pathway = replace(pathway, wiring=wiring)
    elif p.dale:
        polarity = below.initial["polarity"]
        pathway = replace(
            pathway,
            weight=lambda streams: abs(draw(streams)) * polarity(streams)[:, None],
            rule=rule and rules.keeping_sign(rule, "polarity_pre"),
        )
    if not p.biases:
        return [pathway]
    name = f"bias_{layer.name}"
    # Sparse units differ in threshold, or all would be silent for inputs near the mean.
    bias = uniform(name, limit if fan_in else p.weight_range or 0, layer.size)
    return [pathway, Pathway(name, "bias", port, bias, rule=rule)]


def _backward(p: LayeredParameters, forward: Pathway, layer: Population) -> list[Part]:
    """The error units of a hidden layer, and what reaches them from the layer above."""
    name, suffix = layer.name, layer.name.removeprefix("hidden")
    errors = units(f"{name}_error", layer.size, "slope * feedback", "feedback", "slope", "forward")
    terminals, delay = errors, []
    if p.feedback_delay:
        terminals = units(f"terminals{suffix}", layer.size, "feedback", "feedback", "forward")
        delay = _delay_line(f"relay{suffix}", terminals, errors, p.feedback_delay)
    above = dict(zip(hidden_names(p), (*p.hidden[1:], p.outputs), strict=True))[name]
    feedback = feedback_pathway(p, f"feedback{suffix}", forward, terminals, above)
    if p.dale and feedback.rule:
        terminals = _with_polarity(terminals)
        feedback = replace(feedback, rule=rules.keeping_sign(feedback.rule, "polarity_post"))
    return [
        *delay,
        terminals,
        *([errors] if delay else []),
        feedback,
        Wire(f"{name}.activity", f"{terminals.name}.forward"),
        Wire(f"{name}.slope", f"{errors.name}.slope"),
        Wire(f"{errors.name}.activity", f"{name}.error"),
    ]


def _delay_line(name: str, source: Population, target: Population, steps: int) -> list[Part]:
    """Chains that hand their input on by one unit each step. They update before `source`."""
    size, port = source.size, f"{name}.excitation"
    line = units(name, steps * size, "excitation", "excitation")
    inner, last = np.arange(line.size - size), np.arange(line.size - size, line.size)
    return [
        line,
        Pathway(f"{name}_in", source.name, port, 1.0, one_to_one(size)),
        Pathway(f"{name}_on", name, port, 1.0, pairs(inner, inner + size)),
        Pathway(f"{name}_out", name, f"{target.name}.feedback", 1.0, pairs(last, np.arange(size))),
    ]
