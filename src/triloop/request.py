"""From a preset, a saved run and the user's overrides to one circuit."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from triloop.circuits import Circuit
from triloop.core.errors import InputError, require_known
from triloop.core.protocol import Control, Protocol
from triloop.core.result import Result
from triloop.interventions import Interventions


@dataclass(frozen=True)
class Request:
    preset: str
    circuit: Circuit
    changed: list[str]
    """What differs from the preset, the control's own changes apart."""
    later: list[Interventions]

    @property
    def lasting_lesions(self) -> dict[str, float]:
        """Those that are not confined to a window, and so stay when the run is continued."""
        anatomy = self.circuit.anatomy
        return {
            name: lost
            for name, lost in anatomy.lesions.items()
            if name not in anatomy.lesion_windows
        }


def resolve(
    protocol: Protocol,
    overrides: Mapping[str, Any],
    preset: str | None = None,
    earlier: Result | None = None,
    interventions: Interventions | None = None,
    control: str | None = None,
    quick: bool = False,
) -> Request:
    """Later layers win: the preset, the saved run, quick, the overrides, the control."""
    if earlier:
        _require_same_kind_of_circuit(protocol, earlier)
    preset = _preset(protocol, preset, earlier)
    if control is not None:
        require_known("control", control, protocol.controls)
    chosen = protocol.controls[control] if control else Control("none")
    values = dict(protocol.presets[preset])
    if earlier:
        values |= _saved_parameters(protocol, earlier)
    if quick:
        values |= protocol.quick.get(preset, {})
    values |= {**protocol.parameters.read_files(dict(overrides)), **chosen.set}

    circuit = protocol.circuit(protocol.parameters(**values))
    for adapt in protocol.adaptations:
        circuit = adapt(circuit)
        if not isinstance(circuit, Circuit):
            raise InputError(f"An adaptation must return a circuit, but returned {circuit!r}.")
    kept_lesions = json.loads(earlier.data.lesions) if earlier else {}
    for part, share in kept_lesions.items():
        circuit = circuit.lesion(part, share)
    asked = interventions or Interventions()
    # What began at a trial of the saved run goes on, as the count of trials does.
    later = (
        [Interventions(**it) for it in json.loads(earlier.data.attrs.get("later", "[]"))]
        if earlier
        else []
    )
    for change in (Interventions(chosen.lesions), *later, asked):
        circuit = change.applied_to(circuit)
    later += [asked.in_text(circuit)] if asked.from_trial else []

    usual = protocol.parameters(**protocol.presets[preset]).as_json()
    actual = circuit.parameters.as_json()
    changed = [name for name in usual if actual[name] != usual[name] and name not in chosen.set]
    others = {
        "adaptation": protocol.adaptations,
        "lesion": set(circuit.anatomy.lesions) - set(chosen.lesions),
        "stimulation": asked.stimuli,
        "from_trial": later,
        "from": earlier,
    }
    changed += [name for name, given in others.items() if given]
    return Request(preset, circuit, changed, later)


def _require_same_kind_of_circuit(protocol: Protocol, earlier: Result) -> None:
    """Judged with the saved parameters where they fit, as some of them add or remove a part."""
    preset = protocol.presets.get(earlier.data.preset, next(iter(protocol.presets.values())))
    try:
        usual = protocol.circuit(
            protocol.parameters(**{**preset, **_saved_parameters(protocol, earlier)})
        )
    except InputError:
        usual = protocol.circuit(protocol.parameters(**preset))
    saved = json.loads(earlier.state.structure)
    if missing := [name for name in usual.anatomy.parts if name not in saved]:
        raise InputError(
            f"{protocol.name} cannot continue from {earlier.data.protocol}, whose circuit has "
            f"another structure: it has no {missing[0]}."
        )


def _preset(protocol: Protocol, asked: str | None, earlier: Result | None) -> str:
    saved = str(earlier.data.preset) if earlier else None
    preset = asked or saved or next(iter(protocol.presets))
    require_known("preset", preset, protocol.presets)
    if saved and preset != saved:
        raise InputError(f"Cannot continue with the preset {preset}: the saved run used {saved}.")
    return preset


def _saved_parameters(protocol: Protocol, earlier: Result) -> dict[str, Any]:
    """Those that followed from others then follow from them again, as for a new rhythm."""
    derived = json.loads(earlier.data.derived)
    left_out = () if earlier.data.protocol == protocol.name else protocol.own_parameters
    return {
        name: None if name in derived else value
        for name, value in earlier.parameters.items()
        if name in protocol.parameters.model_fields and name not in left_out
    }
