"""All that a user asks of one run, and carrying it out."""

import json
import numbers
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from triloop import figures
from triloop.catalog import get_protocol
from triloop.core.claims import Claim
from triloop.core.errors import InputError, require_known
from triloop.core.parameters import read_toml
from triloop.core.paths import user_path
from triloop.core.progress import Progress, no_progress
from triloop.core.protocol import Protocol
from triloop.core.result import FORMAT_VERSION, Result, read_result
from triloop.core.units import as_list
from triloop.engine import ENGINES
from triloop.interventions import Interventions
from triloop.protocols.recording import Recorder
from triloop.protocols.setup import Setup
from triloop.request import Request, resolve

DEFAULT_SEED = 0
QUICK_SUBJECTS = 2
_WHOLE_NUMBERS = {
    "seed": (0, 2**63 - 1),
    "subjects": (1, 10**7),
    "jobs": (1, 4096),
    "from_trial": (1, 10**12),
    "record_trials": (1, 10**12),
}


@dataclass(frozen=True)
class Finished:
    data: xr.Dataset
    claims: list[Claim]
    state: Callable[[], xr.Dataset]


@dataclass(frozen=True)
class Order:
    protocol: Protocol
    overrides: Mapping[str, Any] = field(default_factory=dict)
    preset: str | None = None
    seed: int = DEFAULT_SEED
    subjects: int = 1
    earlier: Result | None = None
    interventions: Interventions = field(default_factory=Interventions)
    control: str | None = None
    engine: str = ENGINES[0]
    quick: bool = False
    record: tuple[str, ...] = ()
    record_trials: tuple[int, ...] = ()

    @classmethod
    def of(
        cls,
        protocol: "str | os.PathLike[str] | Protocol",
        /,
        *,
        preset: str | None = None,
        config: Any = None,
        seed: int | None = None,
        subjects: int | None = None,
        from_: Any = None,
        lesion: object = None,
        stimulate: object = None,
        then: object = None,
        from_trial: int | None = None,
        record: object = None,
        record_trials: Any = None,
        control: str | None = None,
        adapt: Callable[[Any], Any] | None = None,
        engine: str | None = None,
        quick: bool = False,
        **parameters: Any,
    ) -> "Order":
        """From the options of `triloop.run`."""
        chosen = get_protocol(protocol)
        chosen = chosen if adapt is None else chosen.adapted(adapt)
        if config is None or isinstance(config, Mapping):
            configured = {str(key): value for key, value in (config or {}).items()}
        else:
            configured = read_toml(user_path(config, "config"))

        def option(name: str, given: Any) -> Any:
            in_config = configured.pop(name, None)
            return in_config if given is None else given

        preset, control = option("preset", preset), option("control", control)
        seed, subjects = option("seed", seed), option("subjects", subjects)
        engine = option("engine", engine)
        engine = ENGINES[0] if engine is None else engine
        require_whole_numbers(seed=seed, subjects=subjects, from_trial=from_trial)
        require_known("engine", engine, ENGINES)
        require_truths(quick=quick)
        earlier = from_ if from_ is None or isinstance(from_, Result) else read_result(from_)
        if earlier and "varied" in earlier.data.attrs:
            raise InputError("A sweep keeps no state to continue from. Run one point of it.")
        if seed is None:
            seed = int(earlier.data.seed) if earlier else DEFAULT_SEED
        if subjects is None:
            subjects = earlier.data.sizes["subject"] if earlier else chosen.subjects
            subjects = min(subjects, QUICK_SUBJECTS) if quick else subjects
        names = () if record is None else record
        recorded = tuple(dict.fromkeys(name for it in as_list(names) for name in as_list(it)))
        if record_trials is not None and not recorded:
            raise InputError("record_trials needs a variable to record.")
        first = int(earlier.state.trials_done[0]) + 1 if earlier else 1
        return cls(
            chosen,
            configured | parameters,
            preset,
            int(seed),
            int(subjects),
            earlier,
            Interventions.of(lesion, stimulate, then, from_trial),
            control,
            engine,
            quick,
            recorded,
            _trials(first if record_trials is None else record_trials) if recorded else (),
        )

    def request(self) -> Request:
        asked = self.overrides, self.preset, self.earlier, self.interventions
        request = resolve(self.protocol, *asked, self.control, self.quick)
        # A protocol with many subjects needs them, and a quick run cannot judge its claims.
        too_few = self.quick and self.protocol.subjects > 2 * max(self.subjects, QUICK_SUBJECTS)
        return replace(request, changed=request.changed + ["subjects"] * too_few)

    def carry_out(
        self, request: Request, jobs: int | None = None, progress: Progress = no_progress
    ) -> Finished:
        circuit, recorder = request.circuit, Recorder(self.record, self.record_trials)
        how = self.engine, jobs, progress, self.earlier, recorder, self._repeats_experiment
        setup = Setup(circuit, self.seed, self.subjects, *how)
        findings = self.protocol.experiment(setup)
        setup.require_windows_reached()
        last = setup.furthest_trial
        notes = [*circuit.resolved.notes(), *request.notes, *findings.notes, *setup.notes]
        notes += self._notes(request, last)
        data = findings.data.assign_coords(subject=range(self.subjects)).transpose("subject", ...)
        data = data.assign_attrs(
            format_version=FORMAT_VERSION,
            protocol=self.protocol.name,
            preset=request.preset,
            engine=self.engine,
            seed=self.seed,
            **request.attributes(self._first_trial),
            interventions=json.dumps([*self.interventions.lesions, *self.interventions.stimuli]),
            for_one_run=json.dumps(self.interventions.for_one_run),
            control=self.control or "",
            notes=json.dumps(notes),
            figure=figures.name_of(self.protocol.figure),
            simulation_seconds=setup.simulation_seconds,
            versions=versions(),
        )
        claims = [
            claim if set(request.changed) <= set(claim.tolerates) else replace(claim, holds=None)
            for claim in self.protocol.claims(data)
        ]
        if self.record:
            data = data.merge(recorder.dataset(findings.states, last), combine_attrs="override")
        return Finished(data, claims, lambda: setup.snapshot(findings.states))

    @property
    def _repeats_experiment(self) -> bool:
        """An adapted protocol has another name, but keeps the figure."""
        if not self.earlier:
            return False
        data, figure = self.earlier.data, figures.name_of(self.protocol.figure)
        return bool(data.protocol == self.protocol.name or (figure and data.figure == figure))

    @property
    def _first_trial(self) -> int:
        return 1 + int(self.earlier.state.trials_done.min()) if self.earlier else 1

    def _notes(self, request: Request, last_trial: int) -> list[str]:
        notes, first = [], self._first_trial
        if self.earlier and request.circuit.later:
            notes.append(
                f"The subjects were saved after trial {first - 1}, so this run starts with trial "
                f"{first}. A change from an earlier trial holds from its start."
            )
        if missed := [str(trial) for trial in self.record_trials if trial > last_trial]:
            notes.append(f"The run has {last_trial} trials. Not recorded: {', '.join(missed)}.")
        return notes


@cache
def versions() -> str:
    return json.dumps({name: version(name) for name in ("triloop", "brian2", "numpy")})


def _trials(given: Any) -> tuple[int, ...]:
    trials = [int(t) if isinstance(t, str) and t.isdecimal() else t for t in as_list(given)]
    for trial in trials or [""]:
        require_whole_numbers(record_trials=trial)
    return tuple(sorted(set(map(int, trials))))


def require_truths(**options: Any) -> None:
    """The text "no" would count as true."""
    for name, value in options.items():
        if not isinstance(value, numbers.Integral | np.bool_ | None):
            raise InputError(f"{name} must be True or False, got {value!r:.80}.")


def require_whole_numbers(**options: Any) -> None:
    for name, value in options.items():
        low, high = _WHOLE_NUMBERS[name]
        if value is not None and not (
            isinstance(value, numbers.Integral) and low <= int(value) <= high
        ):
            raise InputError(
                f"{name} must be a whole number from {low} to {high:,}, got {value!r}."
            )
