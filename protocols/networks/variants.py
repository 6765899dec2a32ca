"""Other networks beside the user's, with as many of the user's changes as they can take."""

from collections.abc import Callable
from functools import partial
from typing import Any

from triloop.circuits import Anatomy, Circuit, Pathway, Wire
from triloop.circuits.layered_parameters import LayeredParameters
from triloop.circuits.recurrent import RecurrentParameters
from triloop.core.errors import InputError


def variant(circuit: Circuit, **parameters: Any) -> Circuit:
    """The circuit with other parameters, and those of the user's edits whose parts it still has."""
    # The circuit's own parameters alone: a variant need not meet the protocol's conditions.
    p = circuit.resolved
    kind = LayeredParameters if isinstance(p, LayeredParameters) else RecurrentParameters
    changed = kind(**{name: getattr(p, name) for name in kind.model_fields} | parameters)
    edits = tuple(partial(_if_possible, edit) for edit in circuit.edits)
    later = tuple((trial, partial(_later_if_possible, it)) for trial, it in circuit.later)
    return Circuit(changed, circuit.draw_up, edits, later, circuit.origins)


def _later_if_possible(change: Callable[[Circuit], Circuit], circuit: Circuit) -> Circuit:
    try:
        return change(circuit)
    except InputError:
        return circuit


def _if_possible(edit: Callable[[Anatomy], Anatomy], anatomy: Anatomy) -> Anatomy:
    try:
        edited = edit(anatomy)
    except InputError:
        return anatomy
    links: tuple[Pathway | Wire, ...] = (*edited.pathways, *edited.wires)
    ends = [*edited.lesions, *(stimulus.target for stimulus in edited.stimuli)]
    ends += [end for link in links for end in (link.source, link.target)]
    return edited if {end.partition(".")[0] for end in ends} <= edited.parts.keys() else anatomy
