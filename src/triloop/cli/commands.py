"""The command line. Each command is one Python call."""

import atexit
import gc
import json
import logging
import secrets
import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from triloop.catalog import get_protocol, list_protocols
from triloop.cli.flags import (
    Animate,
    Check,
    Jobs,
    Name,
    Overwrite,
    Preset,
    Quick,
    Seed,
    Settings,
    keywords,
    with_options_of_a_run,
)
from triloop.core.errors import InputError, SimulationError
from triloop.core.garbage import collect_rarely
from triloop.core.pairs import pairs

if TYPE_CHECKING:
    from triloop.experiment import Protocol

FAILED, BAD_INPUT, CLAIM_FAILED, INTERRUPTED = 1, 2, 3, 130
_FILES = {"Figure": "figure.png", "Animation": "animation.gif", "Table": "points.csv"}

app = typer.Typer(
    help="The brain's learning circuits, written in Brian2 and run as generated C++.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@contextmanager
def _one_message_on_failure(kept: str = "Nothing was saved.") -> Iterator[None]:
    try:
        yield
    except (InputError, SimulationError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(BAD_INPUT if isinstance(error, InputError) else FAILED) from None
    except KeyboardInterrupt:
        typer.echo(f"Interrupted. {kept}", err=True)
        raise typer.Exit(INTERRUPTED) from None


def _show_files(result: Path, *kinds: str) -> None:
    from triloop.core.folder import saved_as
    from triloop.core.result import data_file_of

    for kind in kinds:
        typer.echo(f"{kind}: {saved_as(data_file_of(result), _FILES[kind])}")


@app.callback()
def _start() -> None:
    # Only the first such call acts. Brian2's, on import, would turn warnings into log lines.
    logging.captureWarnings(True)
    warnings.showwarning = lambda message, *_, **__: typer.echo(f"Warning: {message}", err=True)
    collect_rarely()
    # Or all objects would be searched once more on the way out.
    atexit.register(gc.freeze)


@app.command("list")
def list_command(as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False) -> None:
    """List the built-in protocols."""
    if as_json:
        typer.echo(json.dumps(list_protocols(), indent=2))
        return
    for entry in list_protocols():
        typer.echo(f"{entry['name']:<23}{entry['summary']}")


@app.command("describe")
def describe_command(
    name: Name,
    preset: Preset = None,
    settings: Settings = None,
    out: Annotated[
        Path | None, Option(help="Save as FILE.md, or the diagram alone as .svg, .png or .pdf.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Show a protocol's diagram, equations and parameters."""
    with _one_message_on_failure():
        protocol = get_protocol(name)
        from rich.console import Console

        from triloop.describing.description import describe

        described = describe(protocol, preset, **keywords({"settings": settings}, describe))
        if out:
            typer.echo(f"Description: {described.save(out, overwrite)}")
        else:
            Console().print(described)


@app.command("new")
def new_command(
    file: Annotated[Path, Argument(metavar="FILE.py")],
    circuit: Annotated[
        str | None,
        Option(
            metavar="NAME", help="A new experiment on acdc, striatum, actor, cerebellum or network."
        ),
    ] = None,
    like: Annotated[str | None, Option(metavar="NAME", help="A variant of this protocol.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Write a small experiment, or a variant of a protocol, to edit and run."""
    from triloop.starting.new import new

    with _one_message_on_failure():
        written = new(file, like, overwrite, circuit=circuit)
    typer.echo(f"Edit it, then: triloop run {shlex.quote(str(written))}")


@app.command("run")
@with_options_of_a_run
def run_command(
    context: typer.Context,
    name: Name,
    out: Annotated[Path | None, Option(help="The result folder; a new one in results/.")] = None,
    check: Check = False,
    animate: Animate = False,
    **options: Any,
) -> None:
    """Run a protocol, print its claims and save its result."""
    from triloop.cli.terminal import progress_bar, show_claims

    with _one_message_on_failure(), progress_bar() as progress:
        protocol = context.obj or get_protocol(name)
        from triloop.running.run import run

        stamp = f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        out = out or Path("results") / f"{Path(protocol.name).name}-{stamp}"
        asked = keywords(options, run)
        result = run(protocol, animate=animate, out=out, progress=progress, **asked)
    show_claims(result)
    if {"played", "pitch"} <= result.data.keys():
        versions = ", ".join(sorted(result.data.version.values))
        typer.echo(f"Sound: {out / 'played-*.wav'} and .mid ({versions})")
    _show_files(out, *(["Animation"] if animate else []), "Figure")
    if check and any(claim.holds is False for claim in result.claims):
        raise typer.Exit(CLAIM_FAILED)


@app.command("sweep")
@with_options_of_a_run
def sweep_command(
    name: Name,
    vary: Annotated[
        list[str], Option(metavar="KEY=A,B,C", help="Values to try. Put a list in brackets.")
    ],
    out: Annotated[Path, Option(help="The folder of the sweep.")],
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler, in place of local cores.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Keep the points that are done.")] = False,
    check: Check = False,
    **options: Any,
) -> None:
    """Run a protocol for every combination of some values."""
    from triloop.cli.terminal import progress_bar, show_sweep

    with _one_message_on_failure("Continue with --resume."), progress_bar() as progress:
        protocol = get_protocol(name)
        from triloop.running.run import run
        from triloop.sweeping.sweep import sweep

        varied = pairs(vary, "--vary")
        asked = keywords(options | {"scheduler": scheduler, "resume": resume}, run, sweep)
        result = sweep(protocol, varied, out=out, progress=progress, **asked)
    show_sweep(result)
    _show_files(out, "Table", "Figure")
    if check and any(claim.holds is False for claim in result.claims):
        raise typer.Exit(CLAIM_FAILED)


@app.command("reproduce")
def reproduce_command(
    out: Annotated[Path, Option(help="The folder of the report.")],
    only: Annotated[
        list[str] | None, Option(metavar="NAME", help="Run this protocol, and no unnamed one.")
    ] = None,
    quick: Quick = False,
    seed: Seed = None,
    jobs: Jobs = None,
    check: Check = False,
    overwrite: Overwrite = False,
) -> None:
    """Run every protocol and its controls, and write a report."""
    from triloop.cli.terminal import progress_bar
    from triloop.reproducing.reproduce import reproduce

    with _one_message_on_failure("There is no report."), progress_bar() as progress:
        asked: dict[str, Any] = {"quick": quick, "seed": seed, "jobs": jobs, "only": only or ()}
        report = reproduce(out, overwrite=overwrite, progress=progress, **asked)
    typer.echo(f"{report.summary}\nReport: {report.page}")
    if report.failures:
        raise typer.Exit(FAILED)
    if check and report.count(False):
        raise typer.Exit(CLAIM_FAILED)


@app.command("figure")
def figure_command(
    folder: Annotated[Path, Argument(metavar="DIR")],
    protocol: Annotated[
        Path | None,
        Option(
            metavar="FILE.py", help="Your protocol's file, if it has moved or was run elsewhere."
        ),
    ] = None,
    animate: Animate = False,
) -> None:
    """Redraw a saved result's figure, without simulating."""
    from triloop.core.folder import amending
    from triloop.core.result import data_file_of, draw_into
    from triloop.loading import load

    with _one_message_on_failure():
        result = load(folder, protocol)
        with amending(data_file_of(folder)) as stage:
            draw_into(stage, result)
            if animate:
                from triloop.figures.acdc.animation import write_animation

                write_animation(result.data, stage)
    _show_files(folder, "Figure", *["Animation"] if animate else [])


def main(protocol: "Protocol") -> None:
    """Run a protocol with the options on the command line. For a script's __main__ block.

    Parameters
    ----------
    protocol : Protocol
    """
    script = sys.modules["__main__"]
    if getattr(script, "protocol", None) is protocol and hasattr(script, "__file__"):
        protocol = replace(protocol, file=Path(str(script.__file__)).absolute())
    app(["run", protocol.name, *sys.argv[1:]], prog_name="triloop", obj=protocol)
