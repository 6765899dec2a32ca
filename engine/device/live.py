"""A user's network as a model whose state stays in Brian2's own arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

from triloop.core.state import Array
from triloop.engine.model import Model

_FINEST_SHARE_OF_A_STEP = 10**6


@dataclass(frozen=True)
class _Sorted:
    """Brian2 sorts a network's objects anew each time that it is asked for them."""

    sorted_objects: Sequence[Any]


@dataclass(frozen=True)
class LiveModel(Model):
    """Its `objects` are all of a network's, in their order. It serves for one run."""

    values: dict[str, Array] = field(default_factory=dict)
    """The arrays that its code has named."""
    is_profiled: bool = False

    @cached_property
    def network(self) -> _Sorted:
        return _Sorted(self.objects)

    @cached_property
    def variables(self) -> dict[str, Any]:
        return {}

    @cached_property
    def dt(self) -> float:
        """Clocks need not be multiples of each other: steps in which none ticks are passed over."""
        shortest = float(self.clock.dt_)
        ratios = (Fraction(float(clock.dt_) / shortest) for clock in self.clocks)
        parts = (it.limit_denominator(_FINEST_SHARE_OF_A_STEP).denominator for it in ratios)
        return shortest / math.lcm(*parts)

    def holds(self, key: str, variable: Any) -> bool:
        if variable.constant and variable.read_only:
            return False
        self.values[key] = variable.get_value()
        return True
