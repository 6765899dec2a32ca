"""Running a protocol and opening a result, from Python."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from triloop import figures
from triloop.collecting import collecting_rarely
from triloop.core.errors import InputError
from triloop.core.folder import require_usable
from triloop.core.limits import explaining_lack_of_memory
from triloop.core.paths import user_path
from triloop.core.progress import Progress, no_progress
from triloop.core.result import Result, read_result

if TYPE_CHECKING:
    from triloop.circuits import Circuit
    from triloop.core.protocol import Protocol

Folder = str | os.PathLike[str]


@collecting_rarely()
@explaining_lack_of_memory()
def run(
    protocol: "str | os.PathLike[str] | Protocol",
    /,
    *,
    preset: str | None = None,
    config: Folder | None = None,
    seed: int | None = None,
    subjects: int | None = None,
    from_: Folder | Result | None = None,
    lesion: str | Sequence[str] = (),
    stimulate: str | Sequence[str] = (),
    then: Mapping[str, Any] | None = None,
    from_trial: int | None = None,
    record: str | Sequence[str] = (),
    record_trials: int | Sequence[int] | str | None = None,
    control: str | None = None,
    adapt: "Callable[[Circuit], Circuit] | None" = None,
    engine: str | None = None,
    jobs: int | None = None,
    quick: bool = False,
    animate: bool = False,
    out: Folder | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    **parameters: Any,
) -> Result:
    """Run a protocol and return its result. Nothing is written unless `out` names a folder.

    `protocol` is a name from `list_protocols()`, a Python file or a `Protocol`. `from_` is a
    result, or its folder, to continue from. `adapt` takes the circuit and returns a changed
    one. `lesion` takes "NAME[=SHARE][@START:STOP]", and `stimulate` "NAME=AMPLITUDE" with the
    same window. With `from_trial`, those and the parameters in `then` wait for that trial.
    `record` names variables as "part.variable", to keep at every step of `record_trials`. Any
    further keyword sets a parameter, as a quantity or as text such as "350ms".
    """
    from triloop.order import Order, require_whole_numbers

    require_whole_numbers(jobs=jobs)
    order = Order.of(
        protocol,
        preset=preset,
        config=config,
        seed=seed,
        subjects=subjects,
        from_=from_,
        lesion=lesion,
        stimulate=stimulate,
        then=then,
        from_trial=from_trial,
        record=record,
        record_trials=record_trials,
        control=control,
        adapt=adapt,
        engine=engine,
        quick=quick,
        **parameters,
    )
    request = order.request()
    if animate and "action" not in request.circuit.populations:
        raise InputError(f"{order.protocol.name} has no animation: only the ACDC protocols do.")
    if out is not None:
        require_usable(user_path(out, "out"), overwrite)
    finished = order.carry_out(request, jobs, progress)
    result = Result(finished.data, finished.claims, finished.state(), order.protocol.figure)
    result = _equipped(result, animate)
    if out is not None:
        progress("saving", None)
        result.save(out, overwrite)
    return result


def load(folder: Folder) -> Result:
    """Open a saved result."""
    result = read_result(folder)
    return _equipped(replace(result, draw=figures.by_name(result.data.attrs["figure"])))


def _equipped(result: Result, animate: bool = False) -> Result:
    """Give a result the writers of the further files that its data allows."""
    writers: list[Callable[[Any, Path], object]] = []
    if "varied" in result.data.attrs:
        from triloop.sweeps.tables import claims_of, write_tables

        return replace(result, claims=list(claims_of(result.data)), writers=[write_tables])
    if "played" in result.data:
        from triloop.tasks.sound import write_sound

        writers.append(write_sound)
    if animate:
        from triloop.figures.acdc_animation import write_animation

        writers.append(write_animation)
    return replace(result, writers=writers)
