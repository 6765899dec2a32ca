"""How a long job reports where it is."""

from collections.abc import Callable

from triloop.core.errors import InputError

Progress = Callable[[str, float | None], None]
"""Called with the stage's name and the share of it that is done, or None if that is unknown."""


def no_progress(stage: str, done: float | None) -> None:
    """Report to nobody."""


def reporting_to(given: Progress | None) -> Progress:
    if not (given is None or callable(given)):
        raise InputError(f"progress is a function of a stage and a share, got {given!r:.80}.")
    return given or no_progress
