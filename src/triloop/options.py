"""The options that `run` and `sweep` share on the command line."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from triloop.core.errors import InputError
from triloop.core.pairs import pairs

Name = Annotated[str, Argument(metavar="NAME|FILE.py", help="A protocol, or a file with one.")]
Preset = Annotated[str | None, Option(help="A named set of parameters.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Set a parameter, such as targets=200ms,450ms."),
]
Animate = Annotated[bool, Option("--animate", help="Also write animation.gif.")]
Check = Annotated[bool, Option("--check", help="Exit with 3 if a claim fails.")]
Jobs = Annotated[int | None, Option(help="Cores to use; all by default.")]
Quick = Annotated[bool, Option("--quick", help="A short run, to see that all works.")]
Seed = Annotated[int | None, Option(help="Seed of all random numbers; 0 by default.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is in --out.")]


def _shared(
    preset: Preset = None,
    settings: Settings = None,
    config: Annotated[Path | None, Option(help="A TOML file of parameters.")] = None,
    seed: Seed = None,
    subjects: Annotated[int | None, Option(help="How many networks to simulate.")] = None,
    from_: Annotated[Path | None, Option("--from", help="A result to continue from.")] = None,
    lesion: Annotated[
        list[str] | None,
        Option(metavar="NAME[=SHARE][@START:STOP]", help="Remove a population or pathway."),
    ] = None,
    stimulate: Annotated[
        list[str] | None,
        Option(metavar="NAME=AMPLITUDE[@START:STOP]", help="Add an input to a population."),
    ] = None,
    then: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="Change a parameter at --from-trial.")
    ] = None,
    from_trial: Annotated[
        int | None, Option(help="Where --lesion, --stimulate and --then begin.")
    ] = None,
    record: Annotated[
        list[str] | None, Option(metavar="PART.VARIABLE", help="Record it at every time step.")
    ] = None,
    record_trials: Annotated[
        str | None, Option(metavar="N,M", help="The trials to record; the first by default.")
    ] = None,
    control: Annotated[str | None, Option(help="Run one of the protocol's controls.")] = None,
    engine: Annotated[str | None, Option(help="native (default), standalone or numpy.")] = None,
    jobs: Jobs = None,
    quick: Quick = False,
    overwrite: Overwrite = False,
) -> None:
    """Only its signature is used."""


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the shared options in the place of the command's `**options`."""
    own = list(inspect.signature(command).parameters.values())[:-1]
    shared = inspect.signature(_shared).parameters.values()

    @wraps(command)
    def with_options(**options: Any) -> None:
        command(**options)

    parameters = [it.replace(kind=it.KEYWORD_ONLY) for it in (*own, *shared)]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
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
