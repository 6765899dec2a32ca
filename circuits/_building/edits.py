"""How a change to a circuit is kept, and how it reaches a protocol's other groups."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from triloop.circuits import _equations as equations
from triloop.circuits._building.assembly import Assembly
from triloop.circuits.anatomy import Anatomy, Pathway
from triloop.core.errors import InputError

Feature = tuple[str, str]
"""A part's name, with one of its variables or another aspect of its equations."""


@dataclass(frozen=True)
class Edit:
    label: str
    """What a message calls the edit, such as "the lesion of go"."""
    apply: Callable[[Anatomy], Anatomy]


@dataclass(frozen=True)
class Variant:
    """What sets one of a protocol's groups apart from its main one. No change may undo that."""

    name: str
    parameters: frozenset[str]
    features: frozenset[Feature]

    def edited(self, anatomy: Anatomy, edit: Edit) -> Anatomy:
        """Apply an edit, unless it needs a part that the group lacks or redefines the group."""
        with suppress(InputError):
            edited = edit.apply(anatomy)
            Assembly(edited)
            if not rewritten(anatomy, edited) & self.features:
                return edited
        return replace(anatomy, left_out=(*anatomy.left_out, edit.label))


def rewritten(old: Anatomy, new: Anatomy) -> frozenset[Feature]:
    """The features that differ in the parts that both anatomies have. A lost rule is not one."""
    found = set()
    for name in old.parts.keys() & new.parts.keys():
        before, after = _features(old, name), _features(new, name)
        if after:
            found |= {(name, key) for key, _ in before.items() ^ after.items()}
    return frozenset(found)


def differences(one: Anatomy, other: Anatomy) -> frozenset[Feature]:
    return rewritten(one, other) | rewritten(other, one)


def _features(anatomy: Anatomy, name: str) -> dict[str, object]:
    part = anatomy.parts[name]
    if not isinstance(part, Pathway):
        return dict(equations.lines(part.equations))
    if not (rule := part.rule):
        return {}
    aspects = {"has a rule": True, "per trial": rule.per_trial, "its bounds": repr(rule.bounds)}
    return {**equations.lines(rule.equations), **aspects}
