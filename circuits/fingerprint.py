"""Hashes by which two circuits are told apart without running them."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from brian2 import TimedArray

from triloop.circuits.anatomy import Anatomy
from triloop.circuits.assembly import Assembly
from triloop.core.state import Streams


def structure_of(anatomy: Anatomy) -> dict[str, str]:
    """For each part, of its size and equations. Values, stimuli and lesions are not in it."""
    pathways = tuple(replace(pathway, delay=None) for pathway in anatomy.pathways)
    bare = Assembly(Anatomy(anatomy.dt, anatomy.populations, pathways, anatomy.wires))
    return {
        name: hashlib.sha256(
            repr((getattr(part, "size", None), bare.equations(name))).encode()
        ).hexdigest()[:16]
        for name, part in anatomy.parts.items()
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
