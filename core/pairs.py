"""Settings as text."""

from collections.abc import Sequence

from triloop.core.errors import InputError


def pairs(texts: Sequence[str] | None, option: str) -> dict[str, str]:
    """The value of each key, from texts of the form KEY=VALUE."""
    found: dict[str, str] = {}
    for text in texts or ():
        key, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise InputError(f"{option} takes KEY=VALUE, got {text!r}.")
        if found.setdefault(key, value) != value:
            raise InputError(f"{option} gives {key} twice. Give it once, with commas in a list.")
    return found
