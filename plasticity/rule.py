"""What a learning rule is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Traces:
    """Variables that a rule keeps once for each unit of one side, not for each synapse.

    Parameters
    ----------
    equations : str
        Brian2 equations. They call their side's activity `pre` or `post`, and may read the
        rule's parameters.
    each_step : str, optional
        Statements that follow each integration step.
    on_spike : str, optional
        Statements for a spike of the unit. They run after the synapses have handled the spike.
    ports : mapping of str to str, optional
        Inputs that the traces read, with their units. They become ports of that side.
    """

    equations: str
    each_step: str = ""
    on_spike: str = ""
    ports: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Rule:
    """How the weight `w` of a synapse changes, in Brian2's notation.

    The equations call the two sides' activity `pre` and `post`. A pathway binds them to the
    outputs of its populations. While learning is off, nothing in a rule changes `w`.

    Parameters
    ----------
    name : str
        What descriptions and messages call the rule.
    equations : str, optional
        The equations of each synapse: `dw/dt`, and any further variables.
    per_trial : str, optional
        An expression that is added to `w` at the end of each trial.
    on_pre, on_post : str, optional
        Statements for a presynaptic and for a postsynaptic spike. With a delay, a presynaptic
        spike counts when it arrives, here and in `pre_traces`.
    pre_traces, post_traces : Traces, optional
        Variables that are kept for each unit of the source, and for each unit of the target.
    forgets : bool, default True
        Whether the traces, and the synapse's variables other than `w`, start each trial at zero.
    dt : Quantity, optional
        The time step of `equations`, if they are slow enough for a longer one than the circuit's.
    bounds : tuple of str, optional
        Expressions for the lowest and the highest weight. By default, `w` is unbounded.
    parameters : mapping, optional
        The constants that the rule reads, by name.
    pre, post : str, optional
        The variables of the source and of the target that `pre` and `post` stand for, if they
        are not the outputs.
    teaching : mapping of str to str, optional
        Third factors with their units. Each is what a wire hands to "pathway.factor" or else a
        variable of the target; failing both, it becomes a port of the target.
    citation : str, optional
        Where the rule was published.
    """

    name: str
    equations: str = ""
    per_trial: str = ""
    on_pre: str = ""
    on_post: str = ""
    pre_traces: Traces | None = None
    post_traces: Traces | None = None
    forgets: bool = True
    dt: Any = None
    bounds: tuple[str, str] | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    pre: str | None = None
    post: str | None = None
    teaching: Mapping[str, str] = field(default_factory=dict)
    citation: str = ""
