"""The flags that several commands have."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Argument, Option

from triloop.core.errors import InputError
from triloop.core.pairs import pairs
from triloop.options import OPTIONS


def _flag(name: str) -> Any:
    option = OPTIONS[name]
    spelling = f"--{name.strip('_').replace('_', '-')}"
    return Option(spelling, metavar=option.form, help=option.help)


Name = Annotated[str, Argument(metavar="NAME|FILE.py", help="A protocol, or a file with one.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Set a parameter, such as targets=200ms,450ms."),
]
Animate = Annotated[bool, Option("--animate", help="Also write animation.gif.")]
Check = Annotated[bool, Option("--check", help="Exit with 3 if a claim fails.")]
Preset = Annotated[str | None, _flag("preset")]
Jobs = Annotated[int | None, _flag("jobs")]
Seed = Annotated[int | None, _flag("seed")]
Quick = Annotated[bool, _flag("quick")]
Overwrite = Annotated[bool, _flag("overwrite")]


def with_options_of_a_run(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer those options in the place of the command's `**options`."""
    only_by_name = inspect.Parameter.KEYWORD_ONLY
    *own, _ = inspect.signature(command).parameters.values()
    parameters = [it.replace(kind=only_by_name) for it in own]
    parameters.append(
        inspect.Parameter("settings", only_by_name, default=None, annotation=Settings)
    )
    for name, option in OPTIONS.items():
        if kind := option.on_the_command_line:
            flag = Annotated[kind if kind is bool else kind | None, _flag(name)]  # type: ignore[valid-type]
            parameters.append(
                inspect.Parameter(name, only_by_name, default=option.default, annotation=flag)
            )

    @wraps(command)
    def with_options(**options: Any) -> None:
        command(**options)

    vars(with_options)["__signature__"] = inspect.Signature(parameters)
    with_options.__annotations__ = {it.name: it.annotation for it in parameters}
    return with_options


def keywords(options: dict[str, Any], *calls: Callable[..., Any]) -> dict[str, Any]:
    """For the Python call, whose own options a parameter must not be taken for."""
    parameters = pairs(options.pop("settings"), "--set")
    for call in calls:
        for key in parameters.keys() & inspect.signature(call).parameters.keys():
            raise InputError(f"{key} is not a parameter. See --help for the options.")
    if "then" in options:
        options["then"] = pairs(options["then"], "--then")
    return {key: value for key, value in options.items() if value is not None} | parameters
