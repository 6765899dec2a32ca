"""Refusing a change that would be accepted and then do nothing."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np

from triloop.circuits import Circuit, Pathway
from triloop.core.errors import InputError
from triloop.core.parameters import Parameters
from triloop.core.result import Result
from triloop.core.state import Streams, same_wiring
from triloop.experiment.protocol import Control, Protocol


def require_values_to_act(
    protocol: Protocol,
    bare: Circuit,
    adapted: Circuit,
    defaults: Mapping[str, Any],
    overrides: Mapping[str, Any],
    control: Control,
    earlier: Result | None,
) -> None:
    """Each value that the user or the control sets must reach the run.

    `bare` is the circuit before any adaptation, and `defaults` are the values that would hold
    without the `overrides` and the `control`.
    """
    if not (overrides or control.set):
        return
    parameters = bare.parameters
    given, usual = parameters.as_json(), protocol.parameters(**defaults)
    for name in overrides.keys() & control.set.keys():
        if parameters.replace(**{name: overrides[name]}).as_json()[name] != given[name]:
            raise InputError(f"The control sets {name} to {given[name]}, so it cannot be set too.")
    before = usual.as_json()
    changed = [
        name
        for name in {**overrides, **control.set}
        if given[name] != before[name] and not (before[name] is None and _is_auto(parameters, name))
    ]
    unused = bare.resolved.unused(continued=earlier is not None)
    for name in changed:
        if name in unused and not protocol.adaptations:
            raise InputError(f"{name} has no effect {unused[name]}.")
        if not earlier and (not protocol.adaptations or name in protocol.declared):
            continue
        try:
            plain = bare.with_parameters(**{name: getattr(usual, name)})
            without = protocol.with_adaptations(plain)
        except InputError:
            # Values that only fit each other cannot be taken back one at a time.
            continue
        if adapted.fingerprint() != without.fingerprint():
            if earlier and adapted.fingerprint(True) == without.fingerprint(True):
                raise InputError(
                    f"{name} only sets how a network starts out, so it cannot change saved ones."
                )
        elif name in unused:
            raise InputError(f"{name} has no effect {unused[name]}.")
        elif protocol.adaptations and (
            adapted.parameters == without.parameters or bare.fingerprint() != plain.fingerprint()
        ):
            raise InputError(f"{name} has no effect, as the adaptation replaces what it sets.")


def _is_auto(parameters: Parameters, name: str) -> bool:
    """Whether it has the value that auto would give, as in a result's own parameters."""
    with suppress(InputError):
        automatic = parameters.replace(**{name: None}).resolved()
        return bool(automatic.as_json()[name] == parameters.as_json()[name])
    return False


def require_changes_to_act(circuit: Circuit, control: Control) -> None:
    """The changes from a trial on must be ones that a running network can take."""
    stages = [stage for _, stage in circuit.timeline()]
    for before, after in pairwise(stages):
        old, new = before.parameters.as_json(), after.parameters.as_json()
        for name in (name for name in new if new[name] != old[name]):
            if name in control.set:
                raise InputError(f"The control sets {name}, so it cannot change in the run.")
            _require_a_constant(name, before, getattr(after.parameters, name))
        first, second = (stage.initial_state().wiring for stage in (before, after))
        for name in first:
            if name in second and not same_wiring(first[name], second[name]):
                raise InputError(f"The wiring of {name} cannot change in a run.")
    if circuit.edits or circuit.later:
        _require_wires_to_be_read(stages[-1])
        _require_something_to_lesion(stages[-1])


def _require_a_constant(name: str, circuit: Circuit, value: object) -> None:
    try:
        changed = circuit.with_parameters(**{name: value})
    except InputError:
        return
    is_new = changed.resolved.as_json()[name] != circuit.resolved.as_json()[name]
    if is_new and changed.fingerprint(True) == circuit.fingerprint(True):
        raise InputError(
            f"{name} cannot change in a run: it shapes the experiment or the circuit's first "
            "state, and is no constant of its equations."
        )


def _require_something_to_lesion(circuit: Circuit) -> None:
    lesioned = {*circuit.anatomy.lesions, *circuit.anatomy.lesion_windows}
    for pathway in (it for it in circuit.anatomy.pathways if it.name in lesioned):
        is_empty = pathway.wiring and not len(pathway.wiring(Streams())[0])
        is_fixed = not (pathway.rule or pathway.term or callable(pathway.weight))
        if is_empty or (is_fixed and not np.asarray(pathway.weight).any()):
            raise InputError(f"{pathway.name} carries nothing here, so its lesion has no effect.")


def _require_wires_to_be_read(circuit: Circuit) -> None:
    """The circuit's own wires may have lost their use to a rule that was swapped in."""
    anatomy = circuit.anatomy
    unread = []
    for wire in anatomy.wires:
        name, _, factor = wire.target.partition(".")
        part = anatomy.parts[name]
        if isinstance(part, Pathway) and not (part.rule and factor in part.rule.teaching):
            unread.append(wire.target)
    own = {wire.target for wire in circuit.build_anatomy(circuit.resolved).wires} if unread else ()
    for target in unread:
        if target not in own:
            raise InputError(f"The wire to {target} has no effect: no rule there is taught by it.")
