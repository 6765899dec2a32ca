"""All that goes into one Brian2 group, gathered as text before the group is made."""

import math
import re
from dataclasses import dataclass, field, replace
from typing import Any

from brian2 import Quantity

from triloop.circuits.population import Initial
from triloop.core.errors import InputError

SILENCED = "silenced"
"""The event of a lesioned cell that would have fired."""


@dataclass
class Blueprint:
    equations: list[str]
    namespace: dict[str, Any] = field(default_factory=dict)
    initial: dict[str, Initial] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    """Further arguments of the group, such as its threshold."""
    on_spike: dict[str, list[str]] = field(default_factory=dict)
    """Statements for a spike, by the argument that takes them: reset, on_pre or on_post."""
    on_silenced: list[str] = field(default_factory=list)
    before_step: list[str] = field(default_factory=list)
    each_step: list[list[str]] = field(default_factory=lambda: [[]])
    before_trial: list[str] = field(default_factory=list)
    after_trial: list[str] = field(default_factory=list)
    ports: dict[str, str] = field(default_factory=dict)
    inputs: dict[str, list[str]] = field(default_factory=dict)
    """The terms of each port's sum."""
    switched: dict[str, str] = field(default_factory=dict)
    """For each statement that changes a weight, the form of it that obeys `learning`."""
    spike_slot: str | None = None
    """When synapses handle a spike, if not at Brian2's usual place in the step."""

    def text(self) -> str:
        sums = [
            f"{port} = {' + '.join(self.inputs.get(port, [zero(unit)]))} : {unit}"
            for port, unit in self.ports.items()
        ]
        return "\n".join([*self.equations, *sums])

    def code(self) -> str:
        """All text in which a parameter can occur."""
        blocks = [self.before_step, self.before_trial, self.after_trial, *self.each_step]
        lines = [line for block in (*blocks, *self.on_spike.values()) for line in block]
        return "\n".join([self.text(), *lines, *map(str, self.options.values())])

    def obeying_learning(self) -> "Blueprint":
        def obeying(block: list[str]) -> list[str]:
            return [self.switched.get(statement, statement) for statement in block]

        return replace(
            self,
            on_spike={kind: obeying(block) for kind, block in self.on_spike.items()},
            each_step=list(map(obeying, self.each_step)),
            after_trial=obeying(self.after_trial),
        )

    def add_on_spike(self, kind: str, code: str) -> None:
        if found := statements(code):
            self.on_spike.setdefault(kind, []).extend(found)

    def after_last_assignment(self, variable: str, *added: str) -> None:
        """Run the statements `added` in each step, as soon as `variable` has its value."""
        for block in reversed(self.each_step):
            for k in reversed(range(len(block))):
                if re.match(rf"{variable}\s*[-+*/]?=", block[k]):
                    block[k + 1 : k + 1] = added
                    return
        self.each_step[0][:0] = added


def statements(code: str) -> list[str]:
    lines = (line.partition("#")[0].strip() for line in code.splitlines())
    return [line for line in lines if line]


def zero(unit: str) -> str:
    return "0" if unit == "1" else f"0 * {unit}"


def in_window(name: str) -> str:
    # The middle of the step, so that rounding cannot move an edge that lies on the grid.
    return f"int(t + dt/2 > {name}_start and t + dt/2 < {name}_stop)"


def require_a_step_within(what: str, start: Quantity, stop: Quantity, dt: Quantity) -> None:
    first, last = max(float(start / dt), 0), float(stop / dt)
    first_middle = math.floor(first + 0.5 + 1e-6) + 0.5
    if last - first < 1 - 1e-6 or first_middle > last - 1e-6:
        raise InputError(
            f"The window of {what}, from {start} to {stop}, holds no whole time step of {dt}. "
            "Make it longer, or dt shorter."
        )
