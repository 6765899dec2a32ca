"""From an anatomy to the full equations of its parts, and to a subject's initial state."""

from functools import cached_property
from typing import Any

import numpy as np

from triloop.circuits import equations as text
from triloop.circuits.anatomy import Anatomy, Pathway, Stimulus, Wire
from triloop.circuits.binding import bind_rule
from triloop.circuits.blueprint import Blueprint, in_window, statements
from triloop.circuits.making import Maker
from triloop.core.errors import InputError, require_known
from triloop.core.limits import require_memory
from triloop.core.population import Population
from triloop.core.state import State, Streams
from triloop.engine.model import Model, explaining_mistakes

SILENCE = 1e-12
"""A decaying value below this becomes exactly zero, on every engine alike."""


class Assembly:
    """An anatomy with its rules, wires, stimuli and lesions written into the equations."""

    def __init__(self, anatomy: Anatomy) -> None:
        anatomy.check_names()
        self.anatomy = anatomy
        self._groups: dict[str, Blueprint] = {}
        self._links: list[tuple[str, str, Wire]] = []
        for population in anatomy.populations:
            with explaining_mistakes(population.name):
                self._add_population(population)
        for pathway in anatomy.pathways:
            with explaining_mistakes(pathway.name):
                self._add_pathway(pathway)
        for wire in anatomy.wires:
            self._add_wire(wire)
        for stimulus in anatomy.stimuli:
            self._add_stimulus(stimulus)
        for pathway in anatomy.pathways:
            self._share_parameters(pathway)
        self._taps: dict[str, str] = {}
        for address in anatomy.taps:
            self._add_tap(address)
        self.maker = Maker(anatomy, self._groups, self._links)

    def model(self) -> Model:
        """New Brian2 objects on the active device. A state brings their wiring and values."""
        return self.maker.model()

    @property
    def variables(self) -> dict[str, str]:
        """Each one's line of the equations, by "part.variable"."""
        return {
            f"{name}.{variable}": line
            for name, group in self._groups.items()
            for variable, line in text.lines(group.text()).items()
            if "(summed)" not in line
        }

    def unit_of(self, address: str) -> str:
        require_known("variable", address, self.variables)
        return text.unit_in(self.variables[address])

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
        return State(values, wiring, streams)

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
        lost = self.anatomy.lesions.get(name, 0)
        if not (population.output or population.threshold):
            if lost:
                raise InputError(f"{name} has no output that a lesion could silence.")
            return
        group.equations.append("intact : 1 (constant)")
        group.initial["intact"] = 1.0
        if lost:
            group.initial["intact"] = lambda streams: (
                streams(f"{name} lesion").permutation(population.size)
                >= round(lost * population.size)
            )
        working = self._during_lesion(name, "intact", group)
        if population.output:
            group.after_last_assignment(population.output, f"{population.output} *= {working}")
        if population.threshold:
            group.equations.append("spikes : 1")
            group.options["threshold"] = f"({population.threshold}) and {working} > 0"
            group.options["refractory"] = population.refractory
            group.add_on_spike("reset", f"{population.reset}\nspikes += 1")

    def _during_lesion(self, part: str, spared: str, group: Blueprint) -> str:
        """An expression that is `spared` while the part's lesion lasts, and else 1."""
        if part not in self.anatomy.lesion_windows:
            return spared
        edges = (f"{part}_lesion_start", f"{part}_lesion_stop")
        group.namespace |= dict(zip(edges, self.anatomy.lesion_windows[part], strict=True))
        return f"(1 - (1 - {spared}) * {in_window(f'{part}_lesion')})"

    def _add_pathway(self, pathway: Pathway) -> None:
        name = pathway.name
        source = self.anatomy.population(pathway.source)
        target = self.anatomy.population(pathway.target_population)
        group = self._groups[name] = Blueprint([], initial={"w": pathway.weight})
        if pathway.dt is not None:
            group.options["dt"] = pathway.dt
        on_spikes = source.threshold and not (pathway.transmits or pathway.term)
        receiver = group if on_spikes else self._groups[target.name]
        receiver.namespace[f"spared_{name}"] = 1 - self.anatomy.lesions.get(name, 0)
        spared = self._during_lesion(name, f"spared_{name}", receiver)
        if pathway.delay is not None:
            if not on_spikes:
                raise InputError(f"Only spikes can be delayed, and {name} carries none.")
            group.options["delay"] = pathway.delay
        if on_spikes:
            units = {f"{target.name}.{v}": u for v, u in text.state_units(target.equations).items()}
            require_known("variable", pathway.target, units)
            unit = units[pathway.target]
            group.add_on_spike("on_pre", f"{pathway.target.partition('.')[2]}_post += {spared} * w")
        else:
            port = self._port(pathway.target)[1]
            unit, sent = receiver.ports[port], pathway.transmits or source.output
            receiver.equations.append(f"from_{name} : {unit}")
            receiver.inputs.setdefault(port, []).append(f"{spared} * from_{name}")
            term = pathway.term or f"w * {sent}_pre"
            group.equations.append(f"from_{name}_post = {term} : {unit} (summed)")
        group.equations.insert(0, f"w : {unit} (constant)")
        if pathway.rule:
            ends = [wire.target.partition(".") for wire in self.anatomy.wires]
            wired = [factor for part, _, factor in ends if part == name]
            sides = [(side, self._groups[side.name]) for side in (source, target)]
            bind_rule(pathway.rule, name, group, sides[0], sides[1], wired)

    def _share_parameters(self, pathway: Pathway) -> None:
        """Brian2 looks up the parameters of either side's subexpressions in the synapses.

        A name that the two sides both use is left out, and so is an error and never a guess.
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
                self._links.append((name, f"{name}_{signal}", wire))
            return
        if part and "(linked)" in text.lines(part.equations).get(signal, ""):
            self._links.append((name, signal, wire))
            return
        target, port = self._port(wire.target)
        variable = f"{port}_from_{wire.source.replace('.', '_')}"
        target.equations.append(f"{variable} : {target.ports[port]} (linked)")
        target.inputs.setdefault(port, []).append(variable)
        self._links.append((name, variable, wire))

    def _add_stimulus(self, stimulus: Stimulus) -> None:
        target, port = self._port(stimulus.target)
        name = stimulus.name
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
        if not text.is_stored(self.variables[address]):
            self._groups[name].equations.append(f"{variable}_tapped : {self.unit_of(address)}")
            self._groups[name].each_step.append([f"{variable}_tapped = {variable}"])
            self._taps[address] = f"{address}_tapped"

    def _port(self, address: str) -> tuple[Blueprint, str]:
        require_known("port", address, self.ports)
        name, _, port = address.partition(".")
        return self._groups[name], port
