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
    """

    name: str
    size: int
    equations: str
    output: str | None = None
    """The activity that pathways transmit and that a lesion silences."""
    ports: Mapping[str, str] = field(default_factory=dict)
    """The inputs that the equations read, with their units. Each sums all that is joined to it."""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    initial: Mapping[str, Initial] = field(default_factory=dict)
    each_step: str | tuple[str, ...] = ""
    """Statements that follow each integration step. Of several blocks, each is run for all
    units before the next begins."""
    threshold: str | None = None
    """The condition for a spike. A spiking population counts its spikes in `spikes`."""
    reset: str = ""
    refractory: Any = False
    driven: tuple[str, ...] = ()
    """Variables that a phase may set at every step."""
    before_trial: str = ""
    after_trial: str = ""
    dt: Any = None
    """Its time step, if that is not the circuit's."""

    def __post_init__(self) -> None:
        if not isinstance(self.size, numbers.Integral) or self.size < 1:
            raise InputError(f"The size of {self.name} must be 1 or more, got {self.size!r}.")
        if not self.threshold and (self.reset or self.refractory is not False):
            raise InputError(f"{self.name} has a reset or a refractory time, but no threshold.")
