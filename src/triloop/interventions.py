"""Lesions, stimuli and changes of parameters, as a user writes them on the command line."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from triloop.circuits import Circuit
from triloop.core.errors import InputError
from triloop.core.units import TIME


@dataclass(frozen=True)
class Interventions:
    lesions: tuple[str, ...] = ()
    """Each is "NAME[=SHARE][@START:STOP]"."""
    stimuli: tuple[str, ...] = ()
    """Each is "NAME=AMPLITUDE[@START:STOP]"."""
    then: Mapping[str, Any] = field(default_factory=dict)
    from_trial: int | None = None

    def __post_init__(self) -> None:
        if self.then and self.from_trial is None:
            raise InputError("then needs from_trial, the first trial with the new values.")
        if self.from_trial and not (self.lesions or self.stimuli or self.then):
            raise InputError("from_trial needs a lesion, a stimulus or a then to begin.")

    def applied_to(self, circuit: Circuit) -> Circuit:
        if self.from_trial is None:
            return self._now(circuit)
        for name, value in self.then.items():
            changed = circuit.with_parameters(**{name: value})
            same_value = changed.resolved.as_json()[name] == circuit.resolved.as_json()[name]
            if not same_value and changed.fingerprint(True) == circuit.fingerprint(True):
                raise InputError(
                    f"{name} cannot change in a run: it shapes the experiment or the circuit's "
                    "first state, and is no constant of its equations."
                )
        return circuit.from_trial(self.from_trial, self._now)

    def in_text(self, circuit: Circuit) -> "Interventions":
        values = circuit.parameters.replace(**self.then).as_json()
        return replace(self, then={name: values[name] for name in self.then})

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def _now(self, circuit: Circuit) -> Circuit:
        circuit = circuit.with_parameters(**self.then) if self.then else circuit
        for text in self.lesions:
            part, share, window = _parsed(text, "A lesion is NAME[=SHARE][@START:STOP]", "1")
            circuit = circuit.lesion(part, share, *window)
        for text in self.stimuli:
            target, size, window = _parsed(text, "A stimulus is NAME=AMPLITUDE[@START:STOP]", "")
            circuit = circuit.stimulate(target, size, *window)
        return circuit


def _parsed(text: str, form: str, default: str) -> tuple[str, float, list[Any]]:
    what, at, window = text.partition("@")
    name, equals, size = what.partition("=")
    try:
        number = float(size if equals else default)
    except ValueError:
        raise InputError(f"{form}, got {text!r}.") from None
    try:
        start, _, stop = window.partition(":")
        return name, number, [TIME.parse(start), TIME.parse(stop)] if at else []
    except ValueError as error:
        raise InputError(f"Each end of the window START:STOP in {text!r} {error}.") from None
