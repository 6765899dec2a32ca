"""All that a user asks of one run, checked."""

import numbers
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from triloop.catalog import get_protocol
from triloop.core.errors import InputError, require_known
from triloop.core.parameters import read_toml
from triloop.core.paths import user_path
from triloop.core.result import Result, read_result
from triloop.core.units import as_list
from triloop.engine import ENGINES
from triloop.experiment import Protocol
from triloop.options import OPTIONS
from triloop.running.interventions import Interventions
from triloop.running.request import Request, resolve

ALL_TRIALS = range(1, 10**12 + 2)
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
    record_spikes: Mapping[str, Sequence[int] | None] = field(default_factory=dict)
    record_trials: tuple[range, ...] = ()
    jobs: int | None = None
    overwrite: bool = False

    @classmethod
    def of(cls, protocol: str | os.PathLike[str] | Protocol, /, **keywords: Any) -> "Order":
        """From the `OPTIONS` and the protocol's parameters."""
        given = SimpleNamespace(**{k: keywords.pop(k, it.default) for k, it in OPTIONS.items()})
        chosen = get_protocol(protocol)
        chosen = chosen if given.adapt is None else chosen.adapted(given.adapt)
        for name in chosen.parameters.model_fields.keys() & {
            *OPTIONS,
            "out",
            "animate",
            "progress",
        }:
            raise InputError(f"{name} is an option of a run, so no parameter can have that name.")
        if given.config is None or isinstance(given.config, Mapping):
            configured = {str(key): value for key, value in (given.config or {}).items()}
        else:
            configured = read_toml(user_path(given.config, "config"))
        for name in "preset", "control", "seed", "subjects", "engine":
            in_config = configured.pop(name, None)
            if getattr(given, name) is None:
                setattr(given, name, in_config)
        seed, subjects, earlier = given.seed, given.subjects, given.from_
        require_whole_numbers(
            seed=seed, subjects=subjects, from_trial=given.from_trial, jobs=given.jobs
        )
        require_known(
            "engine", engine := ENGINES[0] if given.engine is None else given.engine, ENGINES
        )
        require_truths(quick=given.quick, overwrite=given.overwrite)
        earlier = (
            earlier if earlier is None or isinstance(earlier, Result) else read_result(earlier)
        )
        if earlier and "varied" in earlier.data.attrs:
            raise InputError("A sweep keeps no state to continue from. Run one point of it.")
        if seed is None:
            seed = int(earlier.data.seed) if earlier else DEFAULT_SEED
        if subjects is None:
            subjects = earlier.state.sizes["subject"] if earlier else chosen.subjects
            subjects = min(subjects, QUICK_SUBJECTS) if given.quick else subjects
        variables, spikes = tuple(dict.fromkeys(_names(given.record))), _cells(given.record_spikes)
        if given.record_trials is not None and not (variables or spikes):
            raise InputError("record_trials needs a variable or spikes to record.")
        first = int(earlier.state.trials_done[0]) + 1 if earlier else 1
        trials = first if given.record_trials is None else given.record_trials
        return cls(
            chosen,
            configured | keywords,
            given.preset,
            int(seed),
            int(subjects),
            earlier,
            Interventions.of(given.lesion, given.stimulate, given.then, given.from_trial),
            given.control,
            engine,
            given.quick,
            variables,
            spikes,
            _trials(trials, first) if variables or spikes else (),
            given.jobs,
            bool(given.overwrite),
        )

    @property
    def first_trial(self) -> int:
        return 1 + int(self.earlier.state.trials_done.min()) if self.earlier else 1

    def request(self) -> Request:
        asked = self.overrides, self.preset, self.earlier, self.interventions
        request = resolve(self.protocol, *asked, self.control, self.quick)
        # A protocol with many subjects needs them, and a quick run cannot judge its claims.
        if self.quick and self.protocol.subjects > 2 * max(self.subjects, QUICK_SUBJECTS):
            return replace(request, changed=[*request.changed, "subjects"])
        return request


def _names(given: Any) -> list[Any]:
    return [] if given is None else [name for it in as_list(given) for name in as_list(it)]


def _span(text: str) -> range | None:
    """From "3" or "3-7", with both ends."""
    match = re.fullmatch(r"([0-9]+)(?:\s*-\s*([0-9]+))?", text.strip())
    return range(int(match[1]), 1 + int(match[2] or match[1])) if match else None


def _cells(given: Any) -> dict[str, Sequence[int] | None]:
    items: Iterable[tuple[Any, Any]]
    if isinstance(given, Mapping):
        items = given.items()
    else:
        texts = (str(text).partition("=") for text in _names(given))
        items = ((name.strip(), cells if equals else None) for name, equals, cells in texts)
    found: dict[str, Sequence[int] | None] = {}
    for name, cells in items:
        chosen: Any = _span(cells) if isinstance(cells, str) else cells
        if cells is not None and not isinstance(chosen, range):
            chosen = [] if chosen is None else as_list(chosen)
            chosen = chosen if all(isinstance(it, numbers.Integral) for it in chosen) else []
        if name in found or (cells is not None and not chosen):
            raise InputError(
                "record_spikes names each population once, as in granule or granule=0-99; "
                f"got {given!r:.80}."
            )
        found[name] = chosen
    return found


def _trials(given: Any, first: int) -> tuple[range, ...]:
    if isinstance(given, str) and given == "all":
        return (range(first, ALL_TRIALS.stop),)
    spans = []
    for item in [given] if isinstance(given, range) and given.step == 1 else as_list(given) or [""]:
        span = _span(item) if isinstance(item, str) else item
        ends: Any = (span[0], span[-1]) if isinstance(span, range) and span else (item, item)
        for trial in ends:
            require_whole_numbers(record_trials=trial)
        spans.append((int(ends[0]), int(ends[1]) + 1))
    merged: list[range] = []
    for start, stop in sorted(spans):
        if merged and start <= merged[-1].stop:
            start, stop = merged[-1].start, max(merged.pop().stop, stop)
        merged.append(range(start, stop))
    return tuple(merged)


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
