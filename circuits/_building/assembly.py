"""From an anatomy to the full equations of its parts, and to a subject's initial state."""

import math
import re
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from brian2 import Quantity, have_same_dimensions, second

from triloop.circuits import _equations as text
from triloop.circuits._building.binding import bind_rule, names_in_pathway
from triloop.circuits._building.blueprint import (
    SILENCED,
    Blueprint,
    in_window,
    require_a_step_within,
    statements,
    zero,
)
from triloop.circuits._building.lesioning import lesion_pathway, lesion_population
from triloop.circuits._building.making import Maker
from triloop.circuits.anatomy import Anatomy, Pathway, Stimulus, Wire
from triloop.circuits.population import Population
from triloop.circuits.wiring import one_to_one
from triloop.core.errors import InputError, require_known
from triloop.core.limits import require_memory
from triloop.core.state import Array, State, Streams, Wiring
from triloop.engine.model import Model, explaining_mistakes

SILENCE = 1e-12
"""A decaying value below this becomes exactly zero, on every engine alike."""


class Assembly:
    """An anatomy with its rules, wires, stimuli and lesions written into the equations."""

    def __init__(self, anatomy: Anatomy, has_later_changes: bool = False) -> None:
        anatomy.check_names()
        self.anatomy, self._has_later_changes = anatomy, has_later_changes
        self._groups: dict[str, Blueprint] = {}
        self._links: list[tuple[str, str, Wire]] = []
        self._taps: dict[str, str] = {}
        for population in anatomy.populations:
            with explaining_mistakes(population.name):
                self._add_population(population)
        for pathway in anatomy.pathways:
            with explaining_mistakes(pathway.name):
                self._add_pathway(pathway)
        for wire in anatomy.wires:
            self._add_wire(wire)
        # Stimuli are sorted, so that their sum does not round by the order in which they came.
        for stimulus in sorted(anatomy.stimuli, key=_timing_and_size):
            self._add_stimulus(stimulus)
        listed = [f"{p.name}.{variable}" for p in anatomy.populations for variable in p.driven]
        driven = {it: self._add_driven(it) for it in dict.fromkeys([*listed, *anatomy.driven])}
        for pathway in self.anatomy.pathways:
            self._share_parameters(pathway)
        for address in anatomy.taps:
            self._add_tap(address)
        for name, group in self._groups.items():
            for variable, value in group.initial.items():
                if isinstance(value, Quantity) and not value.is_dimensionless:
                    self.require_unit(f"{name}.{variable}", value)
        groups = {name: group.obeying_learning() for name, group in self._groups.items()}
        self.maker = Maker(self.anatomy, groups, self._links, driven)

    def model(self) -> Model:
        """New Brian2 objects on the active device. A state brings their wiring and values."""
        if self._has_later_changes:
            raise InputError(
                "This circuit changes from a trial on, which only a protocol's run can follow. "
                "Take one of its stages from timeline()."
            )
        return self.maker.model()

    @cached_property
    def variables(self) -> dict[str, str]:
        """Each variable's line of the equations, by "part.variable"."""
        return self._lines()

    def _lines(self) -> dict[str, str]:
        return {
            f"{name}.{variable}": line
            for name, group in self._groups.items()
            for variable, line in text.lines(group.text()).items()
            if "(summed)" not in line
        }

    def unit_of(self, address: str) -> str:
        require_known("variable", address, self.variables)
        return text.unit_in(self.variables[address])

    def is_stored(self, address: str) -> bool:
        require_known("variable", address, self.variables)
        return text.is_stored(self.variables[address])

    def require_unit(self, address: str, value: Quantity) -> None:
        """Refuse a value whose unit is not the variable's. A plain number counts as in SI units."""
        line = self.variables.get(address)
        if line and not value.is_dimensionless and text.dimensions_in(line) != value.dim:
            name = re.sub(r"pulse\d+_amplitude|_driven$", "", address).rstrip(".")
            raise InputError(
                f"{name} has the unit {text.unit_in(line)}, but its value is in "
                f"{text.unit_name(value.dim)}."
            )

    def stored_as(self, address: str) -> str:
        return self._taps.get(address, address)

    @property
    def ports(self) -> list[str]:
        return [f"{name}.{port}" for name, group in self._groups.items() for port in group.ports]

    def equations(self, name: str) -> list[str]:
        """The equations of one part, and then its statements."""
        group = self._groups[name]
        with explaining_mistakes(name):
            found = list(text.lines(group.text()).values())
        blocks = {
            "before each step": group.before_step,
            "each step": [statement for block in group.each_step for statement in block],
            "threshold": statements(group.options.get("threshold", "")),
            **group.on_spike,
            "before a trial": group.before_trial,
            "after a trial": group.after_trial,
        }
        return found + [f"{when}: {line}" for when, block in blocks.items() for line in block]

    def require_fits(self, subjects: int) -> None:
        """Refuse a circuit that is too large, before anything of it is allocated."""
        sizes = {population.name: population.size for population in self.anatomy.populations}
        units = sum(sizes.values())
        dense = [pathway for pathway in self.anatomy.pathways if pathway.wiring is None]
        sizes |= {p.name: sizes[p.source] * sizes[p.target_population] for p in dense}
        values = sum(size * len(self._groups[name].equations) for name, size in sizes.items())
        require_memory(8 * subjects * values, f"{subjects:,} subjects of {units:,} units")

    def initial_state(self, streams: Streams) -> State:
        fixed, drawn = self._initial
        values = fixed | {key: np.asarray(draw(streams)) for key, draw in drawn.items()}
        wiring = {p.name: p.wiring(streams) if p.wiring else None for p in self.anatomy.pathways}
        delayed = (pathway for pathway in self.anatomy.pathways if pathway.has_many_delays)
        delays = {it.name: self._delays(it, wiring[it.name], streams) for it in delayed}
        return State(values, wiring, streams, delays=delays)

    def _delays(self, pathway: Pathway, wiring: Wiring | None, streams: Streams) -> Array:
        delays = pathway.delay(streams) if callable(pathway.delay) else pathway.delay
        sides = map(self.anatomy.population, (pathway.source, pathway.target_population))
        synapses = len(wiring[0]) if wiring else math.prod(side.size for side in sides)
        if not have_same_dimensions(delays, second) or np.size(delays) not in (1, synapses):
            raise InputError(
                f"{pathway.name} needs a delay, with a unit of time, for each of its {synapses:,} "
                f"synapses, but got {delays!r:.80}."
            )
        return np.resize(np.asarray(delays, float), synapses)

    @cached_property
    def _initial(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The values that all subjects share, and the functions that draw the others."""
        values = {
            f"{name}.{variable}": value
            for name, group in self._groups.items()
            for variable, value in group.initial.items()
        }
        drawn = {key: value for key, value in values.items() if callable(value)}
        return {key: np.asarray(v) for key, v in values.items() if key not in drawn}, drawn

    def _add_population(self, population: Population) -> None:
        name, blocks = population.name, population.each_step
        group = self._groups[name] = Blueprint(
            equations=list(text.lines(population.equations).values()),
            namespace={"silence": SILENCE, **population.parameters},
            initial=dict(population.initial),
            each_step=list(map(statements, [blocks] if isinstance(blocks, str) else blocks)),
            before_trial=statements(population.before_trial),
            after_trial=statements(population.after_trial),
            ports=dict(population.ports),
            options={} if population.dt is None else {"dt": population.dt},
        )
        is_lesioned = name in self.anatomy.lesions or name in self.anatomy.lesion_windows
        if not (population.output or population.threshold):
            if is_lesioned:
                raise InputError(f"{name} has no output that a lesion could silence.")
            return
        working = lesion_population(population, group, self.anatomy)
        if population.threshold:
            group.equations.append("spikes : 1")
            group.options["threshold"] = f"({population.threshold}) and {working} > 0"
            group.options["refractory"] = population.refractory
            group.add_on_spike("reset", f"{population.reset}\nspikes += 1")
            if is_lesioned and population.reset:
                # Unless it resets, a cell diverges, or makes up for its lost spikes afterwards.
                group.options["events"] = {SILENCED: f"({population.threshold}) and {working} <= 0"}
                group.on_silenced = statements(population.reset)

    def _add_pathway(self, pathway: Pathway) -> None:
        name, rule = pathway.name, pathway.rule
        source = self.anatomy.population(pathway.source)
        target = self.anatomy.population(pathway.target_population)
        group = self._groups[name] = Blueprint([], initial={"w": pathway.weight})
        if pathway.dt is not None:
            group.options["dt"] = pathway.dt
        is_summed = pathway.target in self.ports and (pathway.transmits or pathway.term)
        on_spikes = source.threshold and not is_summed
        receiver = group if on_spikes else self._groups[target.name]
        spared = lesion_pathway(pathway, receiver, self.anatomy)
        sent = pathway.transmits or (None if on_spikes else source.output)
        if not (sent or on_spikes or pathway.term):
            raise InputError(f"{source.name} has no output, so {name} needs transmits or a term.")
        term = pathway.term or (f"w * {sent}_pre" if sent else "w")
        term = text.renamed(term, names_in_pathway(rule, name) if rule else {})
        if pathway.delay is not None:
            if not on_spikes:
                raise InputError(f"Only spikes can be delayed, and {name} carries none.")
            if not pathway.has_many_delays:
                group.options["delay"] = pathway.delay
        if on_spikes:
            units = {f"{target.name}.{v}": u for v, u in text.state_units(target.equations).items()}
            require_known("variable", pathway.target, units)
            unit, added = units[pathway.target], term if term == "w" else f"({term})"
            variable = pathway.target.partition(".")[2]
            group.add_on_spike("on_pre", f"{variable}_post += {spared} * {added}")
        else:
            port = self._port(pathway.target)[1]
            unit = receiver.ports[port]
            receiver.equations.append(f"from_{name} : {unit}")
            receiver.inputs.setdefault(port, []).append(f"{spared} * from_{name}")
            group.equations.append(f"from_{name}_post = {term} : {unit} (summed)")
        group.equations.insert(0, f"w : {unit} (constant)")
        if rule:
            ends = [wire.target.partition(".") for wire in self.anatomy.wires]
            wired = [factor for part, _, factor in ends if part == name]
            pre, post = ((side, self._groups[side.name]) for side in (source, target))
            waits = pathway.delay is not None and rule.pre_traces and rule.pre_traces.on_spike
            arrivals = self._add_arrivals(pathway, source) if waits else None
            bind_rule(rule, name, group, pre, post, wired, arrivals)

    def _add_arrivals(self, pathway: Pathway, source: Population) -> Blueprint:
        """Add a synapse from each source cell to itself, with the pathway's delay."""
        name = f"{pathway.name}_arrivals"
        if pathway.has_many_delays:
            raise InputError(
                f"The synapses of {pathway.name} differ in delay, so they cannot share a trace for "
                "each source. Use a rule whose presynaptic trace is in its own equations."
            )
        echo = Pathway(name, source.name, source.name, 0.0, one_to_one(source.size))
        self.anatomy = replace(self.anatomy, pathways=(*self.anatomy.pathways, echo))
        self.anatomy.check_names()
        self._groups[name] = Blueprint([], options={"delay": pathway.delay}, spike_slot="resets")
        return self._groups[name]

    def _share_parameters(self, pathway: Pathway) -> None:
        """Give a pathway the parameters of its two sides.

        Brian2 looks up the parameters of either side's subexpressions in the synapses. A name that
        both sides use is left out, and so is an error and never a guess.
        """
        source = self._groups[pathway.source].namespace
        target = self._groups[pathway.target_population].namespace
        own = self._groups[pathway.name].namespace
        for name, value in (source | target).items():
            if source is target or (name in source) != (name in target):
                own.setdefault(name, value)

    def _add_wire(self, wire: Wire) -> None:
        source = self.anatomy.population(wire.source.partition(".")[0])
        name, _, signal = wire.target.partition(".")
        part = self.anatomy.parts.get(name)
        if isinstance(part, Pathway):
            if source.size != 1:
                raise InputError(f"A wire to the pathway {name} needs a source of one unit.")
            # A rule that was swapped in may have no use for it.
            if part.rule and signal in part.rule.teaching:
                self._link(name, f"{name}_{signal}", wire)
            return
        if part and "(linked)" in text.lines(part.equations).get(signal, ""):
            self._link(name, signal, wire)
            return
        target, port = self._port(wire.target)
        variable = f"{port}_from_{wire.source.replace('.', '_')}"
        target.equations.append(f"{variable} : {target.ports[port]} (linked)")
        target.inputs.setdefault(port, []).append(variable)
        self._link(name, variable, wire)

    def _link(self, name: str, variable: str, wire: Wire) -> None:
        """Link a variable to a wire's source, or to a stored copy if the source needs one.

        Brian2 would look up a linked subexpression's parameters in the group that reads it.
        """
        part, _, sent = wire.source.partition(".")
        source = self._groups[part]
        if sent not in text.state_units(self.anatomy.population(part).equations):
            read = {sent} | text.names_behind(sent, "\n".join(source.equations))
            if read & {*source.namespace, *source.ports}:
                self._add_tap(wire.source)
                source.before_trial.append(f"{sent}_tapped = {sent}")
                wire = replace(wire, source=self._taps[wire.source])
        self._links.append((name, variable, wire))

    def _add_driven(self, address: str) -> str:
        """Return the variable that takes a phase's values. A port adds them to its sum."""
        if address not in self.ports:
            require_known("variable", address, lines := self._lines())
            if not text.is_stored(lines[address]):
                raise InputError(f"{address} follows from other variables, so it cannot be driven.")
            return address
        target, port = self._port(address)
        target.equations.append(f"{port}_driven : {target.ports[port]}")
        target.inputs.setdefault(port, []).append(f"{port}_driven")
        target.before_trial.append(f"{port}_driven = {zero(target.ports[port])}")
        return f"{address}_driven"

    def _add_stimulus(self, stimulus: Stimulus) -> None:
        target, port = self._port(stimulus.target)
        name, step = stimulus.name, target.options.get("dt", self.anatomy.dt)
        what = f"the stimulus of {stimulus.target.removesuffix('.stimulus')}"
        require_a_step_within(what, stimulus.start, stimulus.stop, step)
        target.equations += [
            f"{name}_amplitude : {target.ports[port]} (constant)",
            f"{name}_start : second (shared, constant)",
            f"{name}_stop : second (shared, constant)",
        ]
        target.inputs.setdefault(port, []).append(f"{name}_amplitude * {in_window(name)}")
        for setting in ("amplitude", "start", "stop"):
            target.initial[f"{name}_{setting}"] = getattr(stimulus, setting)

    def _add_tap(self, address: str) -> None:
        name, _, variable = address.partition(".")
        require_known("variable", address, lines := self._lines())
        if address not in self._taps and not text.is_stored(lines[address]):
            unit = text.unit_in(lines[address])
            self._groups[name].equations.append(f"{variable}_tapped : {unit}")
            self._groups[name].each_step.append([f"{variable}_tapped = {variable}"])
            self._taps[address] = f"{address}_tapped"

    def _port(self, address: str) -> tuple[Blueprint, str]:
        require_known("port", address, self.ports)
        name, _, port = address.partition(".")
        return self._groups[name], port


def _timing_and_size(stimulus: Stimulus) -> tuple[float, float, bytes]:
    return float(stimulus.start), float(stimulus.stop), np.asarray(stimulus.amplitude).tobytes()
