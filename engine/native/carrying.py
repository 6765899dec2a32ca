"""Carrying spikes that are on their way from one phase, or one run, into the next."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from triloop.core.errors import InputError
from triloop.core.packing import Packed
from triloop.core.state import Array, all_to_all
from triloop.engine.native.in_flight import SpikeQueue, in_flight, merged, still_due
from triloop.engine.native.inputs import Inputs


def queues_after(
    inputs: Inputs, rings: Mapping[str, Array], waiting: Mapping[str, Array], done: int = 0
) -> dict[str, SpikeQueue]:
    """Each pathway's spikes: those in its source's ring, after those that were `waiting`.
    `done` is the number of the present step's operations that have run."""
    step, queues = (*inputs.program.step[done:], *inputs.program.step[:done]), {}
    places = {op.emits: place for place, op in enumerate(step)}
    for place, op in enumerate(step):
        if op.loop != "pathway" or not op.trigger:
            continue
        events, spikes = waiting[op.name], op.trigger.spikes
        if (ring := rings.get(f"{spikes} ring")) is not None:
            synapses = inputs.outline.synapses[op.group]
            wiring = inputs.wiring[op.group] or all_to_all(synapses.sources, synapses.targets)
            senders, delays = wiring[op.trigger.side == "post"], inputs.outline.delays[op.name]
            lags = place < places.get(spikes, 0)
            events = merged(
                events, in_flight(ring, inputs.neurons_of(spikes), senders, delays, lags)
            )
        queues[op.name] = SpikeQueue(events, inputs.steps[op.name])
    return queues


def still_waiting(backlogs: Mapping[str, Array], scratch: Packed) -> dict[str, Array]:
    return {name: still_due(it, scratch[f"{name} backlog"][3]) for name, it in backlogs.items()}


@dataclass(eq=False)
class Pending(dict[str, Array]):
    """The rings of recent spikes, which is what a result saves, with what they were made under."""

    inputs: Inputs
    waiting: Mapping[str, Array]

    @classmethod
    def after(cls, inputs: Inputs, scratch: Packed, backlogs: Mapping[str, Array]) -> "Pending":
        pending = cls(inputs, still_waiting(backlogs, scratch))
        for spikes in inputs.program.emitted:
            neurons, depth, _ = scratch[spikes]
            if depth > 1:
                # The newest list last, so that a saved ring can be padded to other subjects' size.
                ring = scratch[f"{spikes} ring"]
                ring[1:], ring[0] = (
                    np.roll(ring[1:], (depth - 1 - ring[0]) * (neurons + 1)),
                    depth - 1,
                )
                pending[spikes] = ring
        return pending

    def is_timed_as(self, inputs: Inputs) -> bool:
        old, new = self.inputs.outline.delays, inputs.outline.delays
        return self.inputs.steps == inputs.steps and all(
            np.array_equal(old[name], new[name]) for name in inputs.steps
        )


def take_over(pending: Mapping[str, Array], inputs: Inputs, scratch: Packed) -> Mapping[str, Array]:
    """Fills the rings, and returns the backlogs. A spike keeps the delay with which it left."""
    if isinstance(pending, Pending) and not pending.is_timed_as(inputs):
        rings = {f"{spikes} ring": ring for spikes, ring in pending.items()}
        queues = queues_after(pending.inputs, rings, pending.waiting)
        return {k: queues.get(k, SpikeQueue()).in_steps_of(dt) for k, dt in inputs.steps.items()}
    for spikes, recent in pending.items():
        if (ring := scratch.get(f"{spikes} ring")) is not None:
            is_padded = recent.size > ring.size and recent[0] == scratch[spikes][1] - 1
            if recent.size != ring.size and not is_padded:
                raise InputError(f"The delays have changed since {spikes} were saved on their way.")
            ring[:] = recent[: ring.size]
    if isinstance(pending, Pending):
        return pending.waiting
    return dict.fromkeys(inputs.steps, SpikeQueue().events)
