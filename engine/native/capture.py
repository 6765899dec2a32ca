"""A Brian2 device that keeps the code of each time step, where another would generate its own.

Brian2 so still makes its checks, resolves the names and writes the integration step.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from triloop.engine.devices import NumpyDevice
from triloop.engine.native.in_flight import SpikeQueue

_OUTSIDE_A_RUN = ("group_", "synapses_create_")
"""The templates that read, set and connect. Those run at once, in NumPy."""


@dataclass(eq=False)
class Block:
    """What Brian2 hands to a code generator."""

    template: str
    code: str
    variables: dict[str, Any]
    indices: Mapping[str, str]
    unconditional: Collection[str]
    """Conditions, such as not_refractory, that this code's assignments ignore."""
    options: Mapping[str, Any]
    in_numpy: Callable[[], Any]
    """Makes Brian2's own code object."""

    def before_run(self) -> None:
        """Brian2 calls this on a code object."""

    def after_run(self) -> None:
        """Brian2 calls this on a code object."""

    def __call__(self) -> None:
        """Outside a run, statements are carried out and monitors record as assignments are."""
        if self.template not in ("stateupdate", "statemonitor"):
            raise NotImplementedError("triloop handles spikes only as part of a network's run.")
        self.in_numpy()()


class CapturingDevice(NumpyDevice):
    def code_object(
        self,
        owner: Any,
        name: str,
        abstract_code: dict[None, str],
        variables: dict[str, Any],
        template_name: str,
        variable_indices: dict[str, str],
        **options: Any,
    ) -> Any:
        given = owner, name, abstract_code, variables, template_name, variable_indices
        in_numpy = partial(super().code_object, *given, **options)
        if template_name.startswith(_OUTSIDE_A_RUN):
            return in_numpy()
        unconditional = options.get("override_conditional_write") or ()
        code, keywords = abstract_code[None], options.get("template_kwds") or {}
        return Block(
            template_name, code, variables, variable_indices, unconditional, keywords, in_numpy
        )

    def spike_queue(self, source_start: int, source_end: int) -> SpikeQueue:
        return SpikeQueue()
