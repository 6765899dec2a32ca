"""The two ways in which a request fails."""

import difflib
import traceback
from collections.abc import Collection
from pathlib import Path


class TriloopError(Exception):
    """An error whose message is written for the user."""


class InputError(TriloopError, ValueError):
    """The request is wrong. The command line exits with status 2."""


class SimulationError(TriloopError, RuntimeError):
    """A valid request failed while it ran. The command line exits with status 1."""


class DivergenceError(SimulationError):
    """A state variable became infinite or NaN."""

    @classmethod
    def of(cls, variable: str, trial: int) -> "DivergenceError":
        """Make the error with its usual message.

        Parameters
        ----------
        variable : str
            The variable that diverged, as "group.variable".
        trial : int
            The trial in which it diverged.
        """
        return cls(
            f"The simulation diverged: {variable} became infinite or NaN in trial {trial}. "
            "Check its equation, or try a smaller dt."
        )


def require_known(kind: str, name: object, known: Collection[str]) -> None:
    """Refuse a name that is not among the known ones, and suggest the nearest.

    Parameters
    ----------
    kind : str
        What the message calls the thing that is named, such as "preset".
    name : object
        The name to check.
    known : collection of str
        The names that are allowed.

    Raises
    ------
    InputError
        If `name` is not in `known`.
    """
    if not (isinstance(name, str) and name in known):
        raise InputError(about_unknown(kind, name, known))


def about_unknown(kind: str, name: object, known: Collection[str]) -> str:
    by_lower_case = {choice.lower(): choice for choice in known}
    close = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)
    if close:
        hint = f"Did you mean {by_lower_case[close[0]]!r}?"
    else:
        hint = f"Choose from: {', '.join(known)}." if known else "There are none."
    return f"Unknown {kind} {name!r}. {hint}"


def with_its_line(error: Exception) -> str:
    """An error in a user's function, with the last line of theirs that it passed through."""
    libraries = ("site-packages", str(Path(__file__).parent))
    frames = traceback.extract_tb(error.__traceback__)
    own = [it for it in frames if not any(folder in it.filename for folder in libraries)]
    return f"{type(error).__name__}: {error}\n{''.join(traceback.format_list(own[-1:]))}"
