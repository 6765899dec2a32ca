"""What a learning rule is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Traces:
    """Variables that a rule keeps once for each unit of one side, not for each synapse."""

    equations: str
    each_step: str = ""
    on_spike: str = ""
    """Runs after the synapses have handled the spike."""
    ports: Mapping[str, str] = field(default_factory=dict)
    """Inputs that the traces read, with their units. They become ports of that side."""


@dataclass(frozen=True)
class Rule:
    """How the weight `w` of a synapse changes, in Brian2's notation.

    The equations call the two sides' activity `pre` and `post`. A pathway binds them to the
    outputs of its populations. While learning is off, nothing in a rule changes `w`.
    """

    name: str
    equations: str = ""
    """Per synapse: `dw/dt`, and any further variables."""
    per_trial: str = ""
    """An expression that is added to `w` at the end of each trial."""
    on_pre: str = ""
    on_post: str = ""
    """Statements for a spike of either side. With a delay, a presynaptic spike counts when it
    arrives, here and in `pre_traces`."""
    pre_traces: Traces | None = None
    post_traces: Traces | None = None
    forgets: bool = True
    """Whether the traces, and the synapse's variables other than `w`, start each trial at zero."""
    dt: Any = None
    """The time step of `equations`, if they are slow enough for a longer one than the circuit's."""
    bounds: tuple[str, str] | None = None
    """Expressions for the lowest and the highest weight."""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    pre: str | None = None
    """The presynaptic variable, if it is not the source's output."""
    post: str | None = None
    """The postsynaptic variable, if it is not the target's output."""
    teaching: Mapping[str, str] = field(default_factory=dict)
    """Third factors with their units. Each is what a wire hands to "pathway.factor" or else a
    variable of the target; failing both, it becomes a port of the target."""
    citation: str = ""
