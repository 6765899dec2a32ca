"""Lesions, stimuli and changes of parameters, as a user writes them on the command line."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from triloop.circuits import Circuit
from triloop.core.errors import InputError
from triloop.core.pairs import pairs
from triloop.core.units import TIME

_LESION = "A lesion is NAME[=SHARE][@START:STOP]"
_STIMULUS = "A stimulus is NAME=AMPLITUDE[@START:STOP]"


@dataclass(frozen=True)
class Interventions:
    lesions: tuple[str, ...] = ()
    """Each is "NAME[=SHARE][@START:STOP]"."""
    stimuli: tuple[str, ...] = ()
    """Each is "NAME=AMPLITUDE[@START:STOP]"."""
    then: Mapping[str, Any] = field(default_factory=dict)
    from_trial: int | None = None

    @classmethod
    def of(
        cls, lesions: object, stimuli: object, then: object, from_trial: int | None
    ) -> "Interventions":
        """Each of the first three is None, a text, a list of texts, or a mapping by name."""
        if not isinstance(then, Mapping):
            then = pairs(_texts(then, "then takes KEY=VALUE"), "then")
        if then and from_trial is None:
            raise InputError("then needs from_trial, the first trial with the new values.")
        first = None if from_trial is None else int(from_trial)
        return cls(_texts(lesions, _LESION), _texts(stimuli, _STIMULUS), dict(then), first)

    def __bool__(self) -> bool:
        return bool(self.lesions or self.stimuli or self.then)

    def require_something_to_begin(self) -> None:
        if self.from_trial and not self:
            raise InputError("from_trial needs a lesion, a stimulus or a then to begin.")

    def applied_to(self, circuit: Circuit) -> Circuit:
        return circuit.from_trial(self.from_trial or 1, self._now) if self else circuit

    def in_text(self, circuit: Circuit) -> "Interventions":
        values = circuit.parameters.replace(**self.then).as_json()
        return replace(self, then={name: values[name] for name in self.then})

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def lasting_lesions(self) -> dict[str, float]:
        """The share that each part loses for good. Those in a window are not among them."""
        shares: dict[str, float] = {}
        for part, share, window in (_parsed(text, _LESION, "1") for text in self.lesions):
            if not window:
                shares[part] = min(1.0, shares.get(part, 0) + share)
        return shares

    @property
    def for_one_run(self) -> list[str]:
        """What a continued run does not take over."""
        return [] if self.from_trial else [*(it for it in self.lesions if "@" in it), *self.stimuli]

    def __str__(self) -> str:
        kinds = ("lesion ", self.lesions), ("stimulus ", self.stimuli)
        values = [f"{name}={value}" for name, value in self.then.items()]
        return ", ".join([kind + text for kind, texts in kinds for text in texts] + values)

    def _now(self, circuit: Circuit) -> Circuit:
        circuit = circuit.with_parameters(**self.then)
        for text in self.lesions:
            part, share, window = _parsed(text, _LESION, "1")
            circuit = circuit.lesion(part, share, *window)
        for text in self.stimuli:
            target, size, window = _parsed(text, _STIMULUS, "")
            circuit = circuit.stimulate(target, size, *window)
        return circuit


def _texts(given: object, form: str) -> tuple[str, ...]:
    if isinstance(given, Mapping):
        return tuple(sorted(f"{name}={value}" for name, value in given.items()))
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    items = list(given) if is_list else [] if given is None else [given]  # type: ignore[call-overload]
    if not all(isinstance(item, str) for item in items):
        raise InputError(f"{form}, got {given!r:.80}.")
    return tuple(sorted(map(str, items)))


def _parsed(text: str, form: str, default: str) -> tuple[str, float, list[Any]]:
    what, at, window = text.partition("@")
    name, equals, size = what.partition("=")
    try:
        size = size.strip() if equals else default
        number = float(size[:-1]) / 100 if size.endswith("%") else float(size)
    except ValueError:
        raise InputError(f"{form}, got {text!r}.") from None
    try:
        start, _, stop = window.partition(":")
        return name.strip(), number, [TIME.parse(start), TIME.parse(stop)] if at else []
    except ValueError as error:
        raise InputError(f"Each end of the window START:STOP in {text!r} {error}.") from None
