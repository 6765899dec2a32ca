"""From a preset, a saved run and the user's overrides to one circuit."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from triloop.circuits import Circuit
from triloop.core.errors import InputError, require_known
from triloop.core.result import Result
from triloop.experiment.protocol import Control, Protocol
from triloop.running import effects
from triloop.running.inheritance import ADAPTATION, CONTROL, OPTION, Inheritance, Lesions
from triloop.running.interventions import Interventions


@dataclass(frozen=True)
class Request:
    preset: str
    circuit: Circuit
    changed: list[str]
    """What differs from the preset, the control's own changes apart."""
    later: list[Interventions]
    lesions: Lesions
    before_adaptation: Mapping[str, Any]
    """The parameters that an adaptation set, with the values that it was given."""
    notes: tuple[str, ...]

    def attributes(self, first_trial: int) -> dict[str, str]:
        """What a result records of the request."""
        circuit = self.circuit
        first = circuit.resolved.as_json()
        stages = {trial: stage.resolved.as_json() for trial, stage in circuit.timeline()[1:]}
        recorded = {
            "parameters": first,
            "later_parameters": {
                trial: {name: value for name, value in values.items() if value != first[name]}
                for trial, values in stages.items()
            },
            "derived": [name for name, value in circuit.parameters if value is None],
            "before_adaptation": self.before_adaptation,
            "changed": self.changed,
            "lesions": circuit.at_trial(first_trial).anatomy.lesions,
            "lesions_by_source": self.lesions,
            "later": [change.as_json() for change in self.later],
        }
        return {name: json.dumps(value) for name, value in recorded.items()}


def resolve(
    protocol: Protocol,
    overrides: Mapping[str, Any],
    preset: str | None = None,
    earlier: Result | None = None,
    interventions: Interventions | None = None,
    control: str | None = None,
    quick: bool = False,
) -> Request:
    """Later layers win: the preset, the saved run, quick, and the overrides or the control."""
    asked = Interventions() if interventions is None else interventions
    chosen = control_of(protocol, control)
    if asked.from_trial == 1:
        for name in overrides.keys() & asked.then.keys():
            raise InputError(f"{name} is both set and changed from trial 1. Give it once.")
        overrides, asked = {**overrides, **asked.then}, replace(asked, then={})
    read = protocol.parameters.read_files(dict(overrides))
    inherited = Inheritance()
    if earlier:
        inherited = Inheritance.of(earlier, protocol, {*read, *chosen.set}, asked)
    preset = _preset(protocol, preset, earlier)
    defaults = {**protocol.presets[preset], **inherited.parameters}
    if quick:
        defaults |= protocol.quick.get(preset, {})
    bare = protocol.circuit(protocol.parameters(**{**defaults, **read, **chosen.set}))
    circuit = protocol.with_adaptations(bare)
    circuit.resolved.check_experiment()
    given, adapted = bare.parameters.as_json(), circuit.parameters.as_json()

    controlled = Interventions(chosen.lesions)
    lesions: Lesions = {
        ADAPTATION: circuit.anatomy.lesions,
        CONTROL: controlled.lasting_lesions,
        OPTION: {} if asked.from_trial else asked.lasting_lesions,
    }
    effects.require_values_to_act(protocol, bare, circuit, defaults, overrides, chosen, earlier)
    kept = inherited.lesions_kept(lesions, circuit.anatomy.parts)
    for lost in kept.values():
        for part, share in lost.items():
            circuit = circuit.lesion(part, share)
    later = _in_order(inherited.later, asked.in_text(circuit))
    for change in (controlled, *later, *([] if asked.from_trial else [asked])):
        circuit = change.applied_to(circuit)
    effects.require_changes_to_act(circuit, chosen)

    usual = protocol.parameters(**protocol.presets[preset]).as_json()
    changed = [name for name in usual if adapted[name] != usual[name] and name not in chosen.set]
    anatomy = circuit.anatomy
    others = {
        "adaptation": protocol.adaptations,
        "lesion": anatomy.lesion_windows
        or anatomy.lesions != controlled.lasting_lesions
        or any(change.lesions for change in later),
        "stimulation": asked.stimuli or any(change.stimuli for change in later),
        "from_trial": any(change.from_trial != 1 for change in later),
        "from": earlier,
    }
    return Request(
        preset,
        circuit,
        changed + [name for name, is_so in others.items() if is_so],
        later,
        {
            source: {**kept.get(source, {}), **lesions.get(source, {})}
            for source in {**lesions, **kept}
        },
        {name: value for name, value in given.items() if adapted[name] != value},
        (
            *inherited.notes,
            *_lesions_that_go_on(kept),
            *(f"From trial {it.from_trial} on: {it}." for it in later),
        ),
    )


def _lesions_that_go_on(kept: Lesions) -> list[str]:
    lost = [f"{part}={share:g}" for shares in kept.values() for part, share in shares.items()]
    return [f"The saved run's lesions go on: {', '.join(lost)}."] if lost else []


def control_of(protocol: Protocol, name: str | None) -> Control:
    if name is None:
        return Control("none")
    require_known("control", name, protocol.controls)
    return protocol.controls[name]


def _in_order(saved: tuple[Interventions, ...], asked: Interventions) -> list[Interventions]:
    """A command that is repeated to continue its own run makes each change once."""
    if not asked.from_trial:
        return list(saved)

    def rest(change: Interventions) -> Interventions:
        if change.from_trial != asked.from_trial:
            return change
        return replace(
            change,
            lesions=tuple(it for it in change.lesions if it not in asked.lesions),
            stimuli=tuple(it for it in change.stimuli if it not in asked.stimuli),
        )

    return [change for change in (*map(rest, saved), asked) if change]


def _preset(protocol: Protocol, asked: str | None, earlier: Result | None) -> str:
    saved = str(earlier.data.preset) if earlier else None
    # Another protocol's result brings its parameters, whatever its preset was called.
    saved = saved if saved in protocol.presets else None
    preset = saved or next(iter(protocol.presets)) if asked is None else asked
    require_known("preset", preset, protocol.presets)
    if saved and preset != saved:
        raise InputError(f"Cannot continue with the preset {preset}: the saved run used {saved}.")
    return preset
