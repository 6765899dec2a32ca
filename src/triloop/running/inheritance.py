"""What a run takes over from the result that it continues, beside the subjects' states."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from triloop.core.errors import InputError
from triloop.core.result import Result
from triloop.experiment.continuing import in_present_names
from triloop.experiment.protocol import Protocol
from triloop.running.interventions import Interventions

Lesions = Mapping[str, Mapping[str, float]]
"""The lasting share that each part has lost, by where the lesion came from."""
ADAPTATION, CONTROL, OPTION = "adaptation", "control", "option"


@dataclass(frozen=True)
class Inheritance:
    parameters: Mapping[str, Any] = field(default_factory=dict)
    later: tuple[Interventions, ...] = ()
    """What began, or is to begin, at a trial. It goes on, as the count of trials does."""
    lesions: Lesions = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, earlier: Result, protocol: Protocol, set_anew: Collection[str], asked: Interventions
    ) -> "Inheritance":
        """`set_anew` names the parameters that the new run gives values of its own."""
        _require_same_kind_of_circuit(protocol, earlier)
        attrs, done = earlier.data.attrs, earlier.state.trials_done.values
        values = _saved_parameters(protocol, earlier)
        # The same adaptation must start from the values that it started from before.
        unadapted = json.loads(attrs.get("before_adaptation", "{}")) if protocol.adaptations else {}
        values |= {name: value for name, value in unadapted.items() if name in values}
        later = []
        for change in sorted(_saved_changes(earlier), key=lambda it: it.from_trial or 1):
            trials_before, then = (change.from_trial or 1) - 1, dict(change.then)
            if trials_before <= done.max():
                then = {name: value for name, value in then.items() if name not in set_anew}
            is_past = then and trials_before <= done.min() and not then.keys() & unadapted.keys()
            if is_past and _structure(protocol, values) == _structure(protocol, values | then):
                values, then = values | then, {}
            later.append(replace(change, then=then))
        lesions = json.loads(attrs.get("lesions_by_source", "null")) or {
            "": json.loads(in_present_names(attrs["lesions"], earlier.state))
        }
        given_again = {*asked.lesions, *asked.stimuli}
        ended = [it for it in json.loads(attrs.get("for_one_run", "[]")) if it not in given_again]
        notes = [
            f"The saved run's {text} does not go on, unless it is given again." for text in ended
        ]
        return cls(values, tuple(filter(None, later)), lesions, tuple(notes))

    def lesions_kept(self, given: Lesions, parts: Collection[str]) -> Lesions:
        """A lesion that is given again, from the same source, takes the saved one's place. That
        of a part which is no longer among the `parts` ends with it."""

        def is_given(source: str, part: str) -> bool:
            # A result of triloop 0.1.0 does not name the source.
            return any(part in given[it] for it in given if source in (it, ""))

        return {
            source: {
                part: share
                for part, share in lost.items()
                if part in parts and not is_given(source, part)
            }
            for source, lost in self.lesions.items()
        }


def _saved_changes(earlier: Result) -> list[Interventions]:
    return [
        Interventions.of(it["lesions"], it["stimuli"], it["then"], it["from_trial"])
        for it in json.loads(in_present_names(earlier.data.attrs.get("later", "[]"), earlier.state))
    ]


def _structure(protocol: Protocol, values: Mapping[str, Any]) -> object:
    return protocol.circuit(protocol.parameters(**values)).structure()


def _require_same_kind_of_circuit(protocol: Protocol, earlier: Result) -> None:
    """Judged with the saved parameters where they fit, as some of them add or remove a part.
    Some parts may be new, but most must have been saved."""
    try:
        usual = protocol.circuit(protocol.parameters(**_saved_parameters(protocol, earlier)))
    except InputError:
        usual = protocol.circuit(protocol.parameters(**_preset(protocol, earlier)))
    saved = json.loads(earlier.state.structure)
    missing = [name for name in usual.anatomy.parts if name not in saved]
    if earlier.data.protocol != protocol.name and 2 * len(missing) >= len(usual.anatomy.parts):
        raise InputError(
            f"{protocol.name} cannot continue from {earlier.data.protocol}, whose circuit has "
            f"another structure: it has no {missing[0]}."
        )


def _preset(protocol: Protocol, earlier: Result) -> Mapping[str, Any]:
    return protocol.presets.get(earlier.data.preset, next(iter(protocol.presets.values())))


def _saved_parameters(protocol: Protocol, earlier: Result) -> dict[str, Any]:
    """Parameters that were `auto` are derived again from the new values."""
    derived = json.loads(earlier.data.derived)
    left_out = () if earlier.data.protocol == protocol.name else protocol.own_parameters
    return dict(_preset(protocol, earlier)) | {
        name: None if name in derived else value
        for name, value in earlier.parameters.items()
        if name in protocol.parameters.model_fields and name not in left_out
    }
