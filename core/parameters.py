"""Immutable, validated sets of parameters."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Optional, Self, TypeAlias, TypeVar

from brian2 import Quantity
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model, field_validator

from triloop.core.errors import InputError, about_unknown, require_known
from triloop.core.units import kind_of

OURS = "this project"
"""The source of a value or a claim that comes from no paper."""


_Value = TypeVar("_Value")
# The type of a parameter that may be None, or "auto" in text, and then follows from the others.
# Circuits and experiments read resolved parameters, in which it has its value.
if TYPE_CHECKING:
    Auto: TypeAlias = Annotated[_Value, "auto"]
else:
    Auto = Optional[_Value]  # noqa: UP045 - it takes a type argument


def parameter(default: Any, description: str, source: str = "", **limits: Any) -> Any:
    """Declare a field of a `Parameters` class.

    Parameters
    ----------
    default : object
        The value that applies if none is given.
    description : str
        What the parameter is. `triloop describe` shows it in a table, so it should stand alone.
    source : str, optional
        Where the default comes from: a paper, or `OURS`.
    **limits
        Constraints for pydantic's `Field`, such as `gt=0`.
    """
    extra: dict[str, Any] = {"source": source}
    # A factory, because pydantic would compare a Brian2 quantity with other things.
    return Field(
        default_factory=lambda: default, description=description, json_schema_extra=extra, **limits
    )


class Parameters(BaseModel):
    """An immutable, validated set of parameters.

    A subclass declares each of its fields with `parameter`. A parameter that is None, or "auto" in
    text, follows from the others: `derived` gives its value, and `resolved` fills that in.

    Parameters
    ----------
    **values
        Values that override the defaults, as quantities or as text such as "350ms".

    Raises
    ------
    InputError
        If a name is unknown or a value is not allowed.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        arbitrary_types_allowed=True,
        allow_inf_nan=False,
        validate_default=True,
        defer_build=True,
    )

    def __init__(self, **values: Any) -> None:
        for name in values:
            require_known("parameter", name, type(self).model_fields)
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError(_first_problem(error)) from None

    if not TYPE_CHECKING:  # A type checker would then take any name for a parameter.

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_"):
                return super().__getattr__(name)
            raise AttributeError(about_unknown("parameter", name, type(self).model_fields))

    @classmethod
    def read_files(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Replace those of a user's overrides that name a file by what the file holds.

        Parameters
        ----------
        values : dict
            The overrides by name. The base class returns them as they are.
        """
        return values

    @classmethod
    def extended(
        cls, defaults: Mapping[str, Any], source: str, whole_numbers: bool = False
    ) -> type[Self]:
        """Make a subclass with further parameters, each of the kind of its default.

        Parameters
        ----------
        defaults : mapping
            The default of each new parameter, by name.
        source : str
            Where the defaults come from.
        whole_numbers : bool, default False
            Whether a parameter with an integer default takes only integers.
        """
        for name in defaults:
            if name in cls.model_fields or hasattr(cls, name):
                raise InputError(f"There already is a parameter {name}. Choose another name.")
        fields: dict[str, Any] = {
            name: (
                int if whole_numbers and type(default) is int else kind_of(name, default),
                parameter(default, "", source),
            )
            for name, default in defaults.items()
        }
        return create_model(cls.__name__, __base__=cls, **fields) if fields else cls

    @field_validator("*", mode="before")
    @classmethod
    def _read_auto(cls, value: Any) -> Any:
        return None if isinstance(value, str) and value == "auto" else value

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.as_json() == other.as_json()

    def __hash__(self) -> int:
        return hash(repr(self.as_json()))

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with other values.

        Parameters
        ----------
        **changes
            The new values, by name.
        """
        return type(self)(**{**dict(self), **changes})

    def as_json(self) -> dict[str, Any]:
        """Return plain values by name, with quantities as text that reads back exactly."""
        return self.model_dump(mode="json")

    def derived(self) -> dict[str, Any]:
        """Give values for the parameters that may be left to follow from the others."""
        return {}

    def check(self) -> None:
        """Refuse resolved values that do not fit each other."""

    def check_experiment(self) -> None:
        """Refuse what the protocol's main group cannot have, though its other groups may."""

    def unused(self, continued: bool) -> dict[str, str]:
        """Name the parameters that have no effect beside the other resolved values.

        Parameters
        ----------
        continued : bool
            Whether the run starts from a saved one.

        Returns
        -------
        dict of str to str
            For each such parameter, the end of the sentence that says so, such as "without sound".
        """
        return {}

    def notes(self) -> list[str]:
        """List what a run tells its user about these values, such as what was read from a file."""
        return []

    def require_fitted(self, *names: str) -> None:
        """Refuse any value for some parameters but the one that follows from the others.

        Parameters
        ----------
        *names : str
            The parameters that must have the values that `derived` gives.
        """
        derived = self.derived()
        for name in names:
            if getattr(self, name) != derived[name]:
                raise InputError(
                    f"{name}={getattr(self, name)} does not fit the task, which needs "
                    f"{derived[name]}. Leave it at auto."
                )

    def resolved(self) -> Self:
        """Return a copy with the derived values filled in, and checked against each other."""
        filled = {key: value for key, value in self.derived().items() if getattr(self, key) is None}
        resolved = self.replace(**filled)
        resolved.check()
        return resolved


P = TypeVar("P", bound=Parameters, covariant=True)
"""The parameters that a circuit, a cohort or a protocol is generic in."""


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(
            f"{file} is not valid TOML: {error}. Text and values with units go in quotes."
        ) from error


def require_step_within_time_constants(parameters: Parameters, dt: Quantity) -> None:
    """Refuse a time step `dt` that is longer than any parameter whose name starts with "tau_"."""
    for name, tau in parameters:
        if name.startswith("tau_") and tau is not None and tau < dt:
            text = parameters.as_json()
            raise InputError(
                f"dt={text['dt']} is longer than {name}={text[name]}, and the Euler method "
                "would overshoot. Use a smaller dt."
            )


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    name = problem["loc"][0]
    if problem["type"] == "value_error":
        reason = str(problem["ctx"]["error"])
        return reason if isinstance(problem["ctx"]["error"], InputError) else f"{name} {reason}."
    if problem["type"] == "finite_number":
        return f"{name} must be finite, not NaN or infinite; got {problem['input']!r}."
    reason = problem["msg"].removeprefix("Input ").removeprefix("Tuple ").partition(", unable")[0]
    return f"{name} {reason}, got {problem['input']!r}."
