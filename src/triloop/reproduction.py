"""Every protocol and its controls, each in a folder, under one page."""

import os
import shlex
import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from triloop.api import run
from triloop.catalog import VARIANTS, list_protocols
from triloop.core.claims import Claim
from triloop.core.errors import InputError, SimulationError, require_known
from triloop.core.folder import require_usable
from triloop.core.limits import available_cores
from triloop.core.paths import user_path
from triloop.core.progress import Progress, reporting_to
from triloop.order import require_truths, require_whole_numbers
from triloop.processes import LocalPool
from triloop.report_page import is_a_report, write_page

PAGE = "index.html"


@dataclass
class Entry:
    """One run of a protocol, and what its controls gave."""

    protocol: str
    preset: str | None
    options: dict[str, Any]
    claims: Sequence[Claim] = ()
    notes: Sequence[str] = ()
    seconds: float = 0.0
    controlled: dict[str, bool | None] = field(default_factory=dict)
    """Whether each claim holds under its own control."""
    errors: list[str] = field(default_factory=list)
    finished: bool = False

    @property
    def name(self) -> str:
        return f"{self.protocol}-{self.preset}" if self.preset else self.protocol

    @property
    def command(self) -> str:
        words = [
            "triloop",
            "run",
            self.protocol,
            *["--preset", self.preset or ""] * bool(self.preset),
        ]
        words += ["--seed", str(self.options["seed"])] * (self.options["seed"] is not None)
        return shlex.join(words + ["--quick"] * self.options["quick"])


@dataclass(frozen=True)
class Report:
    page: Path
    entries: Sequence[Entry]

    @property
    def failures(self) -> list[str]:
        return [f"{entry.name}: {error}" for entry in self.entries for error in entry.errors]

    def count(self, verdict: bool | None) -> int:
        return sum(claim.holds is verdict for entry in self.entries for claim in entry.claims)

    @property
    def summary(self) -> str:
        ran = sum(entry.finished for entry in self.entries)
        counts = "{} claims hold, {} do not, and {} are not judged."
        text = f"{ran} of {len(self.entries)} runs finished. "
        return "\n".join(
            [text + counts.format(*map(self.count, (True, False, None))), *self.failures]
        )


def reproduce(
    out: str | os.PathLike[str],
    *,
    only: str | Sequence[str] = (),
    quick: bool = False,
    seed: int | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Run all protocols, or `only` some, and write `index.html` in the folder `out`.

    A run that fails is reported there, and the others go on. A `quick` report runs no controls.
    """
    require_whole_numbers(seed=seed, jobs=jobs)
    require_truths(quick=quick, overwrite=overwrite)
    names = [entry["name"] for entry in list_protocols()]
    chosen = [only] if isinstance(only, str) else only or ()
    for name in chosen:
        require_known("protocol", name, names)
    page = user_path(out, "out") / PAGE
    folder = page.parent.absolute()
    require_usable(folder, overwrite)
    if page.exists() and not is_a_report(page):
        raise InputError(f"{page} is not a report, so it is not replaced. Choose another folder.")
    entries = [
        Entry(name, preset, {"seed": seed, "quick": quick})
        for name in names
        for preset in (None, *(() if quick else VARIANTS.get(name, ())))
        if name in chosen or not chosen
    ]
    report = Report(page, entries)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        report.page.unlink(missing_ok=True)
        with closing(LocalPool(jobs or available_cores())) as pool:
            _run_all(pool, entries, folder, reporting_to(progress))
        write_page(report)
    except OSError as error:
        raise SimulationError(f"Could not write the report to {out}: {error}") from error
    return report


def _run_all(pool: LocalPool, entries: list[Entry], folder: Path, progress: Progress) -> None:
    waiting: list[tuple[Entry, str | None, bool]] = [(entry, None, False) for entry in entries]
    running: dict[Future[Any], tuple[Entry, str | None, bool]] = {}
    done = 0
    while waiting or running:
        # A worker that dies takes the other runs with it, so each gets a second try, alone.
        while waiting and len(running) < pool.slots():
            if running and (waiting[0][2] or any(again for *_, again in running.values())):
                break
            entry, control, _ = task = waiting.pop(0)
            options = entry.options | {"preset": entry.preset, "control": control}
            options |= {} if control else {"out": folder / entry.name, "overwrite": True}
            running[pool.submit(_run, entry.protocol, options)] = task
        progress("reproducing", done / (done + len(running) + len(waiting)))
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            entry, control, again = running.pop(future)
            done += 1
            if isinstance(error := future.exception(), BrokenExecutor) and not again:
                waiting.append((entry, control, True))
            elif error:
                entry.errors.append(f"Under the control {control}: " * bool(control) + str(error))
            elif control:
                own = (claim for claim in future.result()[0] if claim.control == control)
                entry.controlled |= {claim.name: claim.holds for claim in own}
            else:
                (entry.claims, entry.notes, entry.seconds), entry.finished = future.result(), True
                controls = () if entry.options["quick"] else [c.control for c in entry.claims]
                waiting[:0] = [(entry, name, False) for name in dict.fromkeys(controls)]


def _run(protocol: str, options: dict[str, Any]) -> tuple[Sequence[Claim], list[str], float]:
    started = time.perf_counter()
    result = run(protocol, jobs=1, **options)
    return result.claims, result.notes, time.perf_counter() - started
