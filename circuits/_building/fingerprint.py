"""Hashes by which two circuits are told apart without running them."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from brian2 import TimedArray

from triloop.circuits import _equations as text
from triloop.circuits._building.assembly import Assembly
from triloop.circuits.anatomy import Anatomy, Pathway
from triloop.core.state import Streams


def parts_of(anatomy: Anatomy) -> dict[str, dict[str, Any]]:
    """Each part's size, ends, equations and units, without values, stimuli and lesions."""
    pathways = tuple(replace(pathway, delay=None) for pathway in anatomy.pathways)
    bare = Assembly(Anatomy(anatomy.dt, anatomy.populations, pathways, anatomy.wires))
    units: dict[str, dict[str, str]] = {name: {} for name in anatomy.parts}
    for address, line in bare.variables.items():
        name, _, variable = address.partition(".")
        if name in units and text.is_stored(line):
            units[name][variable] = text.unit_in(line)
    return {
        name: {
            "size": None if isinstance(part, Pathway) else int(part.size),
            "joins": [part.source, part.target_population] if isinstance(part, Pathway) else [],
            "equations": bare.equations(name),
            "units": units[name],
        }
        for name, part in anatomy.parts.items()
    }


def structure_of(parts: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    """A hash of each part's size and equations."""
    return {
        name: hashlib.sha256(repr((it["size"], it["equations"])).encode()).hexdigest()[:16]
        for name, it in parts.items()
    }


def fingerprint_of(stages: Iterable[tuple[int, Assembly]], settings_only: bool) -> str:
    digest = hashlib.sha256()
    for trial, made in stages:
        digest.update(f"{trial} {made.maker.signature}".encode())
        state, values = made.initial_state(Streams()), []
        for group in made.maker.groups.values():
            used = set(re.findall(r"\w+", group.code()))
            values += [value for name, value in group.namespace.items() if name in used]
        if settings_only:
            lines = made.variables
            values += [v for key, v in state.values.items() if "constant" in lines.get(key, "")]
        else:
            values += [*state.values.values(), *filter(None, state.wiring.values())]
        for value in (*values, *state.delays.values()):
            array = np.asarray(value)
            if isinstance(value, TimedArray):
                array = np.append(value.values, value.dt)
            digest.update(repr(value).encode() if array.dtype.hasobject else array.tobytes())
    return digest.hexdigest()
