"""Running a protocol and opening a result, from Python."""

import json
import numbers
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from triloop import figures
from triloop.catalog import get_protocol
from triloop.core.errors import InputError, require_known
from triloop.core.folder import require_usable
from triloop.core.progress import Progress, no_progress
from triloop.core.result import FORMAT_VERSION, Result, read_result

if TYPE_CHECKING:
    from triloop.circuits import Circuit
    from triloop.core.protocol import Protocol

DEFAULT_SEED = 0
QUICK_SUBJECTS = 2
_WHOLE_NUMBERS = {"seed": (0, 2**63 - 1), "subjects": (1, 10**7), "jobs": (1, 4096)}

Folder = str | os.PathLike[str]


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
    one. `lesion` takes "NAME" or "NAME@START:STOP", and `stimulate` "NAME=AMPLITUDE" with the
    same window. Any further keyword sets a parameter, as a quantity or as text such as "350ms".
    """
    from triloop.core.parameters import read_toml
    from triloop.engine import ENGINES
    from triloop.protocols.setup import Setup
    from triloop.request import resolve

    chosen = get_protocol(protocol)
    chosen = chosen.adapted(adapt) if adapt else chosen
    configured = read_toml(config) if config else {}

    def option(name: str, given: Any) -> Any:
        in_config = configured.pop(name, None)
        return in_config if given is None else given

    preset, control = option("preset", preset), option("control", control)
    seed, subjects = option("seed", seed), option("subjects", subjects)
    engine = option("engine", engine) or ENGINES[0]
    _require_whole_numbers(seed=seed, subjects=subjects, jobs=jobs)
    require_known("engine", engine, ENGINES)
    earlier = from_ if from_ is None or isinstance(from_, Result) else read_result(from_)
    lesions, stimuli = ([it] if isinstance(it, str) else it for it in (lesion, stimulate))
    overrides = configured | parameters
    request = resolve(chosen, overrides, preset, earlier, lesions, stimuli, control, quick)
    if animate and "action" not in request.circuit.populations:
        raise InputError(f"{chosen.name} has no animation: only the ACDC protocols do.")
    if out is not None:
        require_usable(Path(out), overwrite)

    if seed is None:
        seed = int(earlier.data.seed) if earlier else DEFAULT_SEED
    if subjects is None:
        subjects = earlier.data.sizes["subject"] if earlier else chosen.subjects
        subjects = min(subjects, QUICK_SUBJECTS) if quick else subjects
    circuit = request.circuit
    setup = Setup(circuit, int(seed), int(subjects), engine, jobs, progress, earlier)
    findings = chosen.experiment(setup)

    data = findings.data.assign_attrs(
        format_version=FORMAT_VERSION,
        protocol=chosen.name,
        preset=request.preset,
        engine=engine,
        seed=setup.seed,
        parameters=json.dumps(circuit.resolved.as_json()),
        derived=json.dumps([name for name, value in circuit.parameters if value is None]),
        changed=json.dumps(request.changed),
        lesions=json.dumps(request.lasting_lesions),
        interventions=json.dumps([*lesions, *stimuli]),
        control=control or "",
        notes=json.dumps(list(findings.notes)),
        figure=figures.name_of(chosen.figure),
        simulation_seconds=setup.simulation_seconds,
        versions=json.dumps({name: version(name) for name in ("triloop", "brian2", "numpy")}),
    )
    claims = [
        claim if set(request.changed) <= set(claim.tolerates) else replace(claim, holds=None)
        for claim in chosen.claims(data)
    ]
    state = setup.snapshot(findings.states)
    result = _equipped(Result(data, claims, state, chosen.figure), animate)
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
    if "played" in result.data:
        from triloop.tasks.sound import write_sound

        writers.append(write_sound)
    if animate:
        from triloop.figures.acdc_animation import write_animation

        writers.append(write_animation)
    return replace(result, writers=writers)


def _require_whole_numbers(**options: Any) -> None:
    for name, value in options.items():
        low, high = _WHOLE_NUMBERS[name]
        if value is not None and not (
            isinstance(value, numbers.Integral) and low <= int(value) <= high
        ):
            raise InputError(
                f"{name} must be a whole number from {low} to {high:,}, got {value!r}."
            )
