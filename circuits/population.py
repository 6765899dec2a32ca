"""A population as a value."""

import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from triloop.core.errors import InputError
from triloop.core.state import Streams

Initial = Any | Callable[[Streams], Any]
"""A value, or a function that draws it from a subject's random streams."""


@dataclass(frozen=True)
class Population:
    """Units that share Brian2 equations.

    A variable flagged (constant) is a setting: it follows the parameters when a saved run is
    continued. All others are state, and are saved.

    Parameters
    ----------
    name : str
        Letters, digits and underscores. No other part of the circuit may have this name.
    size : int
        The number of units.
    equations : str
        Brian2 equations, which are integrated by the Euler method.
    output : str, optional
        The variable that pathways transmit and that a lesion silences.
    ports : mapping of str to str, optional
        The inputs that the equations read, with their units. Each sums all that is joined to it.
    parameters : mapping, optional
        The constants that the equations and statements read, by name.
    initial : mapping, optional
        The first value of each variable, or a function that draws it from a subject's `Streams`.
        Other variables start at zero.
    each_step : str or tuple of str, optional
        Statements that follow each integration step. Of several blocks, each is run for all
        units before the next begins.
    threshold : str, optional
        The condition for a spike. A spiking population counts its spikes in `spikes`.
    reset : str, optional
        Statements that follow a spike.
    refractory : Quantity, str or False, default False
        The refractory period, as for Brian2's `NeuronGroup`.
    driven : tuple of str, optional
        Variables that a phase may set at every step.
    before_trial, after_trial : str, optional
        Statements that open each trial, and statements that close it.
    dt : Quantity, optional
        The population's time step, if it is not the circuit's.
    """

    name: str
    size: int
    equations: str
    output: str | None = None
    ports: Mapping[str, str] = field(default_factory=dict)
    parameters: Mapping[str, Any] = field(default_factory=dict)
    initial: Mapping[str, Initial] = field(default_factory=dict)
    each_step: str | tuple[str, ...] = ""
    threshold: str | None = None
    reset: str = ""
    refractory: Any = False
    driven: tuple[str, ...] = ()
    before_trial: str = ""
    after_trial: str = ""
    dt: Any = None

    def __post_init__(self) -> None:
        if not isinstance(self.size, numbers.Integral) or self.size < 1:
            raise InputError(f"The size of {self.name} must be 1 or more, got {self.size!r}.")
        if not self.threshold and (self.reset or self.refractory is not False):
            raise InputError(f"{self.name} has a reset or a refractory time, but no threshold.")
