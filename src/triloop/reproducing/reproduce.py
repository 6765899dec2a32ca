"""Every protocol and its controls, each in a folder, under one page."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import closing
from pathlib import Path
from typing import Any

from triloop.catalog import VARIANTS, list_protocols
from triloop.core.claims import Claim
from triloop.core.errors import InputError, SimulationError, require_known
from triloop.core.folder import require_usable
from triloop.core.limits import available_cores
from triloop.core.paths import user_path
from triloop.core.progress import Progress, reporting_to
from triloop.core.workers import LocalPool
from triloop.reproducing.page import is_a_report, write_page
from triloop.reproducing.report import Entry, Report
from triloop.running.order import require_truths, require_whole_numbers
from triloop.running.run import run

PAGE = "index.html"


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
    """Run the built-in protocols and their controls, and write a page about them.

    A run that fails is reported there, and the others go on.

    Parameters
    ----------
    out : path
        The folder for `index.html`, and for each protocol's result.
    only : str or list of str, optional
        The protocols to run. The default is all.
    quick : bool
        Short runs, and no controls.
    seed, jobs, overwrite, progress : optional
        As for `run`.

    Returns
    -------
    Report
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
                entry.errors.append(
                    f"Under the control {control}: {error}" if control else str(error)
                )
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
