"""A recurrent network of leaky rate units, whose synapses learn by a local eligibility trace.

    input ──→ cortex ⟲ ──────→ output
                ↑ error          ↑ error    ↘ (−)
           cortex_error ←───────────── output_error ← (+) target
                           feedback

The error that reaches a unit is about the present moment alone. Each synapse's trace is its only
link to the past.
"""

from dataclasses import replace
from typing import Any

from brian2 import ms

from triloop.circuits.anatomy import Anatomy, Pathway, Wire, ports
from triloop.circuits.circuit import Circuit
from triloop.circuits.layered.network import (
    Part,
    assembled,
    feedback_pathway,
    input_units,
    output_error,
    uniform,
    units,
)
from triloop.circuits.layered.parameters import DescentParameters
from triloop.circuits.population import Population
from triloop.core.errors import require_known
from triloop.core.parameters import OURS, parameter, require_step_within_time_constants
from triloop.core.state import Array, Streams
from triloop.core.units import Duration, Number
from triloop.plasticity.error_correction import Descent, Updates, delta_rule, local_trace

MURRAY = "Murray (2019)"

# `previous` is the activity that the recurrent synapses carried in this step.
CORTEX = """
dactivity/dt = (response - activity) / tau : 1
dprevious/dt = (activity - previous) / dt : 1
response = tanh(excitation + stimulus) : 1
derivative = 1 - response**2 : 1
slope : 1
start : 1 (constant)
"""


class RecurrentParameters(DescentParameters):
    dt: Duration = parameter(1 * ms, "time step of the Euler method", OURS)
    tau_unit: Duration = parameter(
        10 * ms, "time constant of a recurrent unit and of its eligibility traces", MURRAY
    )
    units: int = parameter(50, "number of recurrent units", MURRAY, ge=1)
    inputs: int = parameter(1, "number of input units", OURS, ge=1)
    outputs: int = parameter(1, "number of output units", OURS, ge=1)
    gain: Number = parameter(
        1.5, "gain of the recurrent weights, which start with an SD of gain / √units", OURS, ge=0
    )
    learning_rate: Number = parameter(
        0.005, "η, the learning rate for a loss of ½ ∫ error² dt / tau_unit", OURS, gt=0
    )
    feedback_range: Number = parameter(
        0.15, "random feedback weights are uniform within ± this value", OURS, ge=0
    )
    updates: Updates = parameter(
        "sweep", "whether weights change at each step (example), or once a trial (sweep)", OURS
    )

    @property
    def descent(self) -> Descent:
        return replace(super().descent, rate=self.learning_rate * float(self.dt / self.tau_unit))

    def check(self) -> None:
        require_step_within_time_constants(self, self.dt)


PRESETS: dict[str, dict[str, Any]] = {"mirror": {}, "random-feedback": {"feedback": "random"}}


def recurrent(preset: str = next(iter(PRESETS)), **parameters: Any) -> Circuit[RecurrentParameters]:
    """Make a recurrent network of leaky rate units that learns by local eligibility traces.

    The driven variable `input.value` takes the input, and `output_error.target` the wanted output.
    The network's answer is `output.activity`.

    Parameters
    ----------
    preset : {"mirror", "random-feedback"}, default "mirror"
        The set of parameters to start from. The feedback weights equal the readout's, or are fixed
        and random.
    **parameters
        Fields of `RecurrentParameters` that override the preset's.

    References
    ----------
    Murray (2019).
    """
    require_known("preset", preset, PRESETS)
    return Circuit(RecurrentParameters(**(PRESETS[preset] | parameters)), anatomy)


def anatomy(p: RecurrentParameters) -> Anatomy:
    def random_recurrence(streams: Streams) -> Array:
        return streams("recurrent").normal(0, p.gain / p.units**0.5, (p.units, p.units))

    def trace(pre: str) -> Any:
        return None if p.feedback == "none" else local_trace(p.descent, tau=p.tau_unit, pre=pre)

    cortex = Population(
        "cortex",
        p.units,
        CORTEX,
        "activity",
        ports("excitation", "error"),
        {"tau": p.tau_unit},
        each_step="slope = intact * derivative",
        before_trial="activity = start",
    )
    onto_cortex = uniform("input_cortex", 1, p.inputs, p.units)
    onto_output = uniform("readout", 1 / p.units**0.5, p.units, p.outputs)
    readout = Pathway(
        "readout", "cortex", "output.excitation", onto_output, rule=delta_rule(p.descent)
    )
    parts: list[Part] = [
        input_units(p.inputs),
        cortex,
        units("output", p.outputs, "excitation", "excitation", "error"),
        *output_error(p.outputs, "miss"),
        Pathway("input_cortex", "input", "cortex.excitation", onto_cortex, rule=trace("activity")),
        Pathway(
            "recurrent", "cortex", "cortex.excitation", random_recurrence, rule=trace("previous")
        ),
        readout,
    ]
    if p.feedback != "none":
        taught = units("cortex_error", p.units, "feedback", "feedback", "forward")
        parts += [
            taught,
            feedback_pathway(p, "feedback", readout, taught, p.outputs),
            Wire("cortex.activity", "cortex_error.forward"),
            Wire("cortex_error.activity", "cortex.error"),
        ]
    return assembled(p.dt, parts)
