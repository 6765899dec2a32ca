"""Moving traces from the synapses to their neurons as a run begins, and back as it ends."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from triloop.core.state import Array
from triloop.engine.native.algebra import evaluated
from triloop.engine.native.ir import Element, Program, Symbol, symbols
from triloop.engine.native.traces import NOW, Trace, lastupdate_of, rewritten, second_of, traces_of
from triloop.engine.outline import Connections, Outline

FEWEST_SYNAPSES = 2**16
"""Fewer stay in the processor's cache with all their values."""
_BLOCK = 8192


def by_neuron(
    program: Program, outline: Outline, values: Mapping[str, Array], queued: Mapping[str, Array]
) -> list["NeuronTraces"]:
    """For each group of synapses whose rule, delays, values and `queued` spikes all allow it."""
    found = []
    for group, synapses in outline.synapses.items():
        is_large = synapses.wiring and synapses.wiring[0].size >= FEWEST_SYNAPSES
        if is_large and (traces := traces_of(program, group, outline.event_driven)):
            kept = NeuronTraces(traces, program, synapses, values)
            if kept.take_spikes(outline.delays, queued) and kept.take_values():
                found.append(kept)
    return found


class NeuronTraces:
    """The traces of one group of synapses through one run."""

    def __init__(
        self,
        traces: list[Trace],
        program: Program,
        synapses: Connections,
        values: Mapping[str, Array],
    ) -> None:
        self._traces, self._connections = traces, synapses
        self._arrays = {**program.fixed, **values}
        self._clock = lastupdate_of(traces[0].mover.group)
        self._updated = values[self._clock.array]
        self.values: dict[str, Array] = {}
        self.backlogs: dict[str, Array] = {}
        """The second pathways' spikes on their way."""

    def take_spikes(self, delays: Mapping[str, Array], queued: Mapping[str, Array]) -> bool:
        """False if a spike reaches a neuron's synapses at several times, or two at one time."""
        for trace in self._traces:
            steps, (due, synapses) = delays[trace.mover.name], queued[trace.mover.name]
            if steps.min() != steps.max() or np.any(due >= steps[0]):
                return False
            neurons, count = self._neurons(trace)
            spikes, reached = np.unique(due * count + neurons[synapses], return_counts=True)
            if due.size and np.any(reached != np.bincount(neurons)[spikes % count]):
                return False
            self.backlogs[second_of(trace.mover)] = np.array(np.divmod(spikes, count))
        return True

    def take_values(self) -> bool:
        """From each neuron's synapse that was updated longest ago. False if the values of its
        others do not follow from that."""
        for trace in self._traces:
            (neurons, count), own = self._neurons(trace), self._arrays[trace.synaptic.array]
            times = self.values[trace.times] = np.full(count, self._updated.max())
            np.minimum.at(times, neurons, self._updated)
            values = self.values[trace.by_neuron] = np.zeros(count, own.dtype)
            for block in self._blocks():
                oldest = self._updated[block] == times.take(neurons[block])
                values[neurons[block][oldest]] = own[block][oldest]
            rounding = 1000 * np.finfo(own.dtype).eps * np.abs(values).max()
            errors = (np.abs(self._at(trace, it) - own[it]).max() for it in self._blocks())
            if not all(error <= rounding for error in errors):
                return False
        return True

    def applied(self, program: Program, outline: Outline) -> tuple[Program, Outline]:
        step = [
            it
            for op in program.step
            for it in (rewritten(op, self._traces) if self._clock in op.elements else [op])
        ]
        dtypes = {**program.dtypes, **{name: it.dtype for name, it in self.values.items()}}
        for trace in self._traces:
            first, second, count = trace.mover.name, second_of(trace.mover), self._neurons(trace)[1]
            each = np.arange(count, dtype=np.int32)
            outline = replace(
                outline,
                synapses={**outline.synapses, second: Connections(count, count, (each, each))},
                delays={**outline.delays, second: outline.delays[first][:1]},
                pathway_steps={**outline.pathway_steps, second: outline.pathway_steps[first]},
            )
        return replace(program, step=tuple(step), dtypes=dtypes), outline

    def write_to_synapses(self) -> None:
        for block in self._blocks():
            updated = self._updated[block]
            for trace in self._traces:
                last = self.values[trace.times].take(self._neurons(trace)[0][block])
                np.maximum(updated, last, out=updated)
            for trace in self._traces:
                self._arrays[trace.synaptic.array][block] = self._at(trace, block)

    def _neurons(self, trace: Trace) -> tuple[Array, int]:
        """Each synapse's neuron on the trace's side, and the size of its group."""
        side, it = trace.side == "post", self._connections
        assert it.wiring
        return it.wiring[side], (it.sources, it.targets)[side]

    def _blocks(self) -> Iterator[slice]:
        """They keep NumPy's temporaries in the cache."""
        return (slice(start, start + _BLOCK) for start in range(0, self._updated.size, _BLOCK))

    def _at(self, trace: Trace, block: slice) -> Array:
        """The neurons' values, at the times when these synapses were last updated."""
        neurons = self._neurons(trace)[0][block].astype(np.intp)
        known: dict[Symbol, Array] = {
            trace.synaptic: self.values[trace.by_neuron].take(neurons),
            self._clock: self.values[trace.times].take(neurons),
            NOW: self._updated[block],
        }
        shared = (it for it in symbols(trace.decay) if isinstance(it, Element) and it not in known)
        return evaluated(trace.decay, known | {it: self._arrays[it.array] for it in shared})
