"""From blueprints to Brian2 objects."""

import inspect
import numbers
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from brian2 import Clock, NeuronGroup, Quantity, Synapses, get_dimensions, linked_var

from triloop.circuits._building.blueprint import SILENCED, Blueprint
from triloop.circuits.anatomy import Anatomy, Wire
from triloop.circuits.population import Population
from triloop.engine.devices import USUAL_PREFERENCES, preferring
from triloop.engine.model import Model, explaining_mistakes
from triloop.engine.native.translation import CacheKey, hash_of_files

# Brian2 sums a group's inputs one place before it, and its statements take the places after.
_PLACES_PER_PART = 100
_MOST_UNITS_KEPT = 100_000
_THIS_CODE = hash_of_files(Path(__file__), Path(inspect.getfile(Blueprint)))


@dataclass(frozen=True)
class Maker:
    anatomy: Anatomy
    groups: Mapping[str, Blueprint]
    links: Sequence[tuple[str, str, Wire]]
    """The group and the variable that each wire ends on."""
    driven: Mapping[str, str]
    """What a phase may set at every step, each with the variable that takes the values."""

    @preferring(USUAL_PREFERENCES)
    def model(self) -> Model:
        clocks = {float(self.anatomy.dt): Clock(self.anatomy.dt, name="circuit_clock")}
        objects: dict[str, Any] = {}
        # Populations are linked first, as synapses see only links that exist when they are made.
        for name, part in self.anatomy.parts.items():
            if isinstance(part, Population):
                objects[name] = self._made(name, clocks, len(objects), NeuronGroup, part.size)
        self._link(objects, objects)
        pathways = {}
        for place, pathway in enumerate(self.anatomy.pathways, len(objects)):
            sides = objects[pathway.source], objects[pathway.target_population]
            pathways[pathway.name] = self._made(pathway.name, clocks, place, Synapses, *sides)
        self._link(objects, pathways)
        objects |= pathways
        for made in objects.values():
            made._network = None

        def blocks(when: str) -> list[tuple[Any, str]]:
            code = {name: "\n".join(getattr(group, when)) for name, group in self.groups.items()}
            return [(objects[name], block) for name, block in code.items() if block]

        return Model(
            list(objects.values()),
            blocks("before_trial"),
            blocks("after_trial"),
            driven=list(self.driven.values()),
            driven_as=self.driven,
            preferences=USUAL_PREFERENCES,
            has_settings=True,
            rounds_as_written=True,
        )

    def cache_key(self) -> CacheKey | None:
        """The key of the cached translation, or None if the circuit cannot be cached.

        It cannot be if it is too large, or if one of its parameters is not a number.
        """
        units = sum(population.size for population in self.anatomy.populations)
        values = (value for namespace in self.namespaces.values() for value in namespace.values())
        if units > _MOST_UNITS_KEPT or not all(map(_kind_of, values)):
            return None
        return CacheKey(_THIS_CODE + self.signature, self.namespaces)

    @property
    def namespaces(self) -> dict[str, dict[str, Any]]:
        return {name: group.namespace for name, group in self.groups.items()}

    @cached_property
    def signature(self) -> str:
        """All that the Brian2 objects are made from, but for the values of parameters."""
        sizes = [population.size for population in self.anatomy.populations]
        groups = [
            vars(group)
            | {
                "initial": name,
                "options": {key: _exactly(value) for key, value in group.options.items()},
                "namespace": {key: _kind_of(value) for key, value in group.namespace.items()},
            }
            for name, group in self.groups.items()
        ]
        links = [(*ends, wire.source, _exactly(wire.index)) for *ends, wire in self.links]
        sides = [(pathway.source, pathway.target) for pathway in self.anatomy.pathways]
        return repr((float(self.anatomy.dt), sizes, groups, links, sides, self.driven))

    def _made(
        self, name: str, clocks: dict[float, Clock], place: int, kind: type, *arguments: Any
    ) -> Any:
        group, order = self.groups[name], place * _PLACES_PER_PART
        options = {"name": name, "order": order, "method": "euler", **group.options}
        options |= {when: "\n".join(code) for when, code in group.on_spike.items()}
        options["namespace"] = {key: _as_real(value) for key, value in group.namespace.items()}
        dt = options.pop("dt", self.anatomy.dt)
        if float(dt) not in clocks:
            clocks[float(dt)] = Clock(dt, name=f"{name}_clock")
        with explaining_mistakes(name):
            made = kind(*arguments, group.text(), clock=clocks[float(dt)], **options)
            # Brian2 would warn if a later mistake left this object unused.
            made._network = "pending"
            if group.on_silenced:
                made.run_on_event(SILENCED, "\n".join(group.on_silenced))
            if group.spike_slot:
                made.pre.when = group.spike_slot
            if group.before_step:
                # At one place in the order, names decide, and this one is before the update's.
                code = "\n".join(group.before_step)
                made.run_regularly(code, when="groups", order=order, name=f"{name}_before_step")
            for k, block in enumerate(filter(None, group.each_step), 1):
                code = _scalable("\n".join(block))
                made.run_regularly(code, when="groups", order=order + k, name=f"{name}_step{k}")
        return made

    def _link(self, sources: dict[str, Any], readers: dict[str, Any]) -> None:
        for name, variable, wire in self.links:
            source, _, source_variable = wire.source.partition(".")
            if name in readers:
                with explaining_mistakes(name):
                    link = linked_var(sources[source], source_variable, index=wire.index)
                    setattr(readers[name], variable, link)


def _scalable(code: str) -> str:
    """Rewrite `x *= y` where it follows `x = int(...)`.

    On the numpy engine, the assignment leaves an integer array, which cannot be scaled in place.
    """
    whole_then_scaled = r"^((\w+) = int\(.*\)\n)\2 \*= (.*)"
    return re.sub(whole_then_scaled, r"\1\2 = clip(\2 * (\3), -inf, inf)", code, flags=re.M)


def _as_real(value: Any) -> Any:
    """Turn an integer into a float, as it would generate other code and so compile again."""
    return float(value) if isinstance(value, int) and not isinstance(value, Quantity) else value


def _exactly(value: Any) -> Any:
    """Convert a value to a form whose repr leaves nothing out."""
    if isinstance(value, Quantity):
        return np.asarray(value).tolist(), value.dim._dims
    return value.tolist() if isinstance(value, np.ndarray) else value


def _kind_of(value: Any) -> Any:
    """A number's type and unit, on which the generated code depends. None if it is no number."""
    if isinstance(value, numbers.Real) or getattr(value, "shape", None) == ():
        return type(_as_real(value)), get_dimensions(value)._dims
    return None
