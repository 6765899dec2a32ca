"""What the command line shows while a run works, and when it is done."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TimeRemainingColumn
from rich.progress import Progress as Bars
from rich.table import Table
from rich.text import Text

from triloop.core.progress import Progress

if TYPE_CHECKING:
    from triloop.core.result import Result

_VERDICTS = {True: ("holds", "green"), False: ("FAILS", "bold red"), None: ("not judged", "dim")}


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """One bar on stderr that follows the stages. It shows on a terminal only."""
    console = Console(stderr=True)
    columns = ("{task.description:<18}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    with Bars(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        bars.add_task("starting", total=None)

        def report(stage: str, done: float | None) -> None:
            task = bars.tasks[0]
            if stage != task.description or task.finished:
                bars.remove_task(task.id)
                bars.add_task(stage, total=None if done is None else 1)
            bars.update(bars.tasks[0].id, completed=done or 0)

        yield report


def show_claims(result: "Result") -> None:
    data = result.data
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("claim", "expected", "measured", "n", "verdict"):
        table.add_column(heading, no_wrap=heading != "expected")
    for claim in result.claims:
        measured = "none" if claim.measured is None else f"{claim.measured:.4g}"
        if claim.interval:
            measured += "\n[{:.4g}, {:.4g}]".format(*claim.interval)
        cells = (claim.name, claim.expected, measured, str(claim.n))
        table.add_row(*map(Text, cells), Text(*_VERDICTS[claim.holds]))
    console = Console(highlight=False, markup=False)
    control = f", control {data.control}" if data.control else ""
    console.print(f"{data.protocol}, preset {data.preset}, seed {data.seed}{control}", style="bold")
    if result.claims:
        console.print(table)
    if failed := [claim.name for claim in result.claims if claim.holds is False]:
        console.print(f"Does not hold: {', '.join(failed)}.", style="red")
    if any(claim.holds is None for claim in result.claims):
        changed = ", ".join(result.changed)
        console.print(f"Not judged: outside the claim's conditions (this run changed {changed}).")
    for note in result.notes:
        console.print(note)


def show_sweep(result: "Result") -> None:
    data = result.data
    table = Table(
        "claim", "lowest", "highest", "holds", "fails", box=box.SIMPLE_HEAD, pad_edge=False
    )
    for name in data.claim.values:
        measured, holds = (data[key].sel(claim=name) for key in ("claim_measured", "claim_holds"))
        extremes = (f"{float(value):.4g}" for value in (measured.min(), measured.max()))
        table.add_row(Text(name), *extremes, *(str(int((holds == it).sum())) for it in (1, 0)))
    console = Console(highlight=False, markup=False)
    console.print(f"{data.protocol}, {data.failure.size:,} points", style="bold")
    if table.rows:
        console.print(table)
    for note in result.notes:
        console.print(note)
