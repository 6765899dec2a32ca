"""Running a protocol and opening a result, from Python."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from triloop import figures
from triloop.core.errors import InputError
from triloop.core.folder import require_usable
from triloop.core.garbage import collecting_rarely
from triloop.core.limits import explaining_lack_of_memory
from triloop.core.paths import user_path
from triloop.core.progress import Progress, reporting_to
from triloop.core.result import Result, read_result
from triloop.core.threads import import_brian2_in_any_thread

if TYPE_CHECKING:
    from triloop.circuits import Circuit
    from triloop.core.protocol import Protocol

Folder = str | os.PathLike[str]
Named = str | Sequence[str] | Mapping[str, Any] | None


@collecting_rarely()
@explaining_lack_of_memory()
def run(
    protocol: "str | os.PathLike[str] | Protocol",
    /,
    *,
    preset: str | None = None,
    config: Folder | Mapping[str, Any] | None = None,
    seed: int | None = None,
    subjects: int | None = None,
    from_: Folder | Result | None = None,
    lesion: Named = None,
    stimulate: Named = None,
    then: Named = None,
    from_trial: int | None = None,
    record: str | Sequence[str] | None = None,
    record_trials: int | Sequence[int] | str | None = None,
    control: str | None = None,
    adapt: "Callable[[Circuit], Circuit] | None" = None,
    engine: str | None = None,
    jobs: int | None = None,
    quick: bool = False,
    animate: bool = False,
    out: Folder | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **parameters: Any,
) -> Result:
    """Run a protocol and return its result. Nothing is written unless `out` names a folder.

    Parameters
    ----------
    protocol : str, path or Protocol
        A name from `list_protocols()`, a Python file, or a `Protocol`.
    preset : str, optional
        A named set of parameters. The protocol's first is the default.
    config : path or mapping, optional
        Parameters, as a TOML file or a dict. Keywords win over it.
    seed, subjects : int, optional
        The seed of all random numbers, and the number of independent networks.
    from_ : path or Result, optional
        A result to continue from.
    lesion : str, list of str or mapping, optional
        Each is "NAME[=SHARE][@START:STOP]". A mapping gives shares, as in `{"go": 0.5}`.
    stimulate : str, list of str or mapping, optional
        Each is "NAME=AMPLITUDE[@START:STOP]". A mapping gives amplitudes.
    then : mapping, str or list of str, optional
        Parameters that change at `from_trial`, by name or as "KEY=VALUE".
    from_trial : int, optional
        The trial at which the lesions, the stimuli and `then` begin.
    record : str or list of str, optional
        Variables, each "part.variable", to keep at every time step of `record_trials`.
    record_trials : int, str or list of int, optional
        The run's first trial by default.
    control : str, optional
        One of the protocol's controls.
    adapt : callable, optional
        Takes the circuit, and returns a changed one.
    engine : {"native", "standalone", "numpy"}, optional
    jobs : int, optional
        Cores to use. The default is all that the machine, the container or the job allows.
    quick : bool
        A short run, to see that all works.
    animate : bool
        Also write an animation of the ACDC loop when the result is saved.
    out : path, optional
        A folder for the result.
    overwrite : bool
        Replace the result in `out`. Files that triloop did not write are kept.
    progress : callable, optional
        Called with a stage's name, and the share of it that is done or None.
    **parameters
        The protocol's parameters, as quantities or as text such as "350ms".

    Raises
    ------
    InputError
        If the request is wrong, or a change in it would have no effect.
    SimulationError
        If the run fails.
    """
    import_brian2_in_any_thread()
    from triloop.order import Order, require_truths, require_whole_numbers

    require_whole_numbers(jobs=jobs)
    require_truths(animate=animate, overwrite=overwrite)
    progress = reporting_to(progress)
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
    order.interventions.require_something_to_begin()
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
