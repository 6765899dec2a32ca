"""The two ways in which a request fails."""

import difflib
from collections.abc import Collection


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
    if isinstance(name, str) and name in known:
        return
    by_lower_case = {choice.lower(): choice for choice in known}
    close = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)
    if close:
        hint = f"Did you mean {by_lower_case[close[0]]!r}?"
    else:
        hint = f"Choose from: {', '.join(known)}." if known else "There are none."
    raise InputError(f"Unknown {kind} {name!r}. {hint}")
