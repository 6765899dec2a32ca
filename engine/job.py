"""One subject's phase as checked arrays: what every engine starts from."""

from collections import ChainMap
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from brian2 import second

from triloop.core.errors import InputError, require_known
from triloop.core.limits import COPIES_OF_AN_OUTCOME, usable_memory
from triloop.core.packing import Packed
from triloop.core.state import Array, State, Wiring
from triloop.engine.outline import Outline
from triloop.engine.phase import Outcome, Phase

MOST_STEPS = 1e11
_BYTES_OF_A_SPIKE = 24 * COPIES_OF_AN_OUTCOME


@dataclass(frozen=True, eq=False)
class Layout:
    """What subjects with the very same wiring have in common."""

    outline: Outline
    wiring: Mapping[str, Wiring | None]
    sizes: Mapping[str, int]
    changing: Mapping[str, Any]
    """The places of the variables that are not constant."""
    checked: Sequence[str]
    """The variables that could diverge."""


@dataclass(frozen=True)
class Job:
    """An engine advances `values` in place and fills the recordings."""

    phase: Phase
    start: State
    steps: int
    """In one trial."""
    layout: Layout
    values: Packed
    vary: Mapping[str, Array]
    drive: Mapping[str, Array]
    each_trial: Mapping[str, Array]
    each_step: Mapping[str, Array]
    chosen_cells: Mapping[str, Array]
    """For each group whose spikes are recorded, whether each cell's are."""
    steps_taken: Array
    """By trial."""
    most_spikes: int
    """That the memory has room for, in each group."""

    @property
    def wiring(self) -> Mapping[str, Wiring | None]:
        return self.layout.wiring

    @property
    def changing(self) -> Collection[str]:
        return self.layout.changing

    @property
    def checked(self) -> Sequence[str]:
        return self.layout.checked

    def as_state(self) -> State:
        return replace(self.start, values=self.values, wiring=self.wiring)

    def outcome(
        self,
        trials: int,
        seconds: float,
        spikes: Mapping[str, Array],
        pending: Mapping[str, Array] | None = None,
    ) -> Outcome:
        for name, rows in spikes.items():
            if len(rows) >= self.most_spikes:
                raise InputError(
                    f"Too large for memory: a subject's {name} fired over {self.most_spikes:,} "
                    "spikes. Record fewer cells or trials."
                )
        start = self.start
        layers: list[Any] = [Packed(self.layout.changing, self.values.buffer), start.values]
        if isinstance(start.values, ChainMap):
            # The last phase's values are all superseded, and must not pile up.
            layers[1:] = [m for m in start.values.maps if not _superseded(m, self.layout)]
        if not self.layout.outline.has_settings:
            last = {key: rows[trials - 1] for key, rows in self.vary.items() if trials}
            given = {key: self.values[key] for key in self.phase.set} | last
            if constants := {k: it for k, it in given.items() if k not in self.changing}:
                layers = [layers[0], {**ChainMap(*layers[1:]), **constants}]
        values, done = ChainMap(*layers), start.trials_done + trials
        return Outcome(
            state=replace(
                start, values=values, trials_done=done, pending={} if pending is None else pending
            ),
            trials=trials,
            each_trial={key: rows[:trials] for key, rows in self.each_trial.items()},
            each_step={key: rows[:trials] for key, rows in self.each_step.items()},
            seconds=seconds,
            steps=self.steps_taken[:trials],
            spikes=spikes,
        )


def _superseded(values: Mapping[str, Any], layout: Layout) -> bool:
    return isinstance(values, Packed) and values.places.keys() <= layout.changing.keys()


def bytes_needed(model: Outline, state: State, phase: Phase) -> int:
    """The size of a job's state and recordings."""
    sizes = _sizes(model, _wiring(model, state))
    for key in (*phase.each_trial, *phase.each_step):
        require_known("variable", key, sizes)
        if key in model.event_driven:
            raise InputError(f"{key} is event-driven, so a recording of it would be out of date.")
    steps = _steps(model, phase)
    per_trial = 1 + sum(_kept(phase, sizes, key) for key in phase.each_trial)
    per_trial += steps // phase.stride * sum(_kept(phase, sizes, key) for key in phase.each_step)
    driven = steps * sum(sizes.get(model.driven.get(key, ""), 0) for key in phase.drive)
    return 8 * (sum(sizes.values()) + driven + phase.trials * per_trial)


def prepare(model: Outline, states: Sequence[State], phases: Sequence[Phase]) -> list[Job]:
    """Each job starts as a copy of the last, if it is wired alike, and takes only what differs."""
    jobs: list[Job] = []
    before: dict[str, Any] = {}
    places: Mapping[str, Any] | None = None
    logs = sum(len(phase.spikes) for phase in phases)
    most_spikes = int(usable_memory()[0] / (_BYTES_OF_A_SPIKE * logs)) if logs else 0
    for state, phase in zip(states, phases, strict=True):
        evolved, given = _given(state, phase, places)
        last = jobs[-1] if jobs else None
        is_alike = (evolved is None) == (places is None) and given.keys() == before.keys()
        if last and is_alike and _wired_alike(state, last.start):
            layout, values = last.layout, last.values.copy()
            fresh = {key: value for key, value in given.items() if value is not before[key]}
            if evolved is not None:
                # The variables that change lie first, so one copy takes them all.
                end = max((end for _, end, _ in layout.changing.values()), default=0)
                values.buffer[:end] = evolved.buffer[:end]
                fresh |= {key: value for key, value in phase.set.items() if key in evolved}
        else:
            fresh = given if evolved is None else {**evolved, **given}
            layout, values = _laid_out(model, state, fresh)
            top = state.values.maps[0] if isinstance(state.values, ChainMap) else None
            places = (
                top.places if isinstance(top, Packed) and top.places == layout.changing else None
            )
            given = _given(state, phase, places)[1] if places is not None else fresh
        for key, value in fresh.items():
            _fill(values[key], np.ravel(value), key)
        if not jobs or phase.duration is not jobs[-1].phase.duration:
            steps = _steps(model, phase)
        jobs.append(_job(model, state, phase, steps, layout, values, most_spikes))
        before = given
    return jobs


def _given(
    state: State, phase: Phase, places: Mapping[str, Any] | None
) -> tuple[Packed | None, dict[str, Any]]:
    """What an earlier phase left packed in these very `places`, if any, and all other values."""
    layers: list[Any] = state.values.maps if isinstance(state.values, ChainMap) else [state.values]
    if not (isinstance(layers[0], Packed) and layers[0].places is places):
        return None, {key: it for layer in (*layers[::-1], phase.set) for key, it in layer.items()}
    rest = {
        k: it for layer in layers[:0:-1] for k, it in layer.items() if k not in layers[0].places
    }
    return layers[0], rest | dict(phase.set)


def _wired_alike(one: State, other: State) -> bool:
    def are_same(these: Mapping[str, Any], those: Mapping[str, Any]) -> bool:
        return these.keys() == those.keys() and all(these[name] is those[name] for name in these)

    return are_same(one.wiring, other.wiring) and are_same(one.delays, other.delays)


def _laid_out(model: Outline, state: State, given: Mapping[str, Any]) -> tuple[Layout, Packed]:
    """With the model's own values for the variables that are not `given`."""
    wiring = _wiring(model, state)
    sizes = _sizes(model, wiring)
    for key in given:
        require_known("variable", key, sizes)
    # Those that could diverge lie side by side, so that one pass checks them all.
    ordered = sorted(
        model.variables.items(), key=lambda it: (it[1].constant, it[1].value.dtype.str)
    )
    values = Packed.zeros({key: (sizes[key], variable.value.dtype) for key, variable in ordered})
    for key, variable in model.variables.items():
        if key not in given and variable.value.size:
            _fill(values[key], variable.value, key)
    changing = {key: values.places[key] for key in model.changing}
    checked = [key for key, (_, _, dtype) in changing.items() if dtype.kind == "f"]
    return Layout(model.with_delays(state.delays), wiring, sizes, changing, checked), values


def _job(
    model: Outline,
    state: State,
    phase: Phase,
    steps: int,
    layout: Layout,
    values: Packed,
    most_spikes: int,
) -> Job:
    sizes = layout.sizes
    for key in (*phase.vary, *filter(None, (phase.until, phase.trial_ends))):
        require_known("variable", key, sizes)
    for key in phase.drive:
        require_known("driven variable", key, model.driven)
    if steps * phase.trials > MOST_STEPS:
        raise InputError(
            f"{phase.trials:,} trials of {steps:,} time steps are too many: the limit is "
            f"{MOST_STEPS:.0e} steps a subject. Check dt and the length of a trial."
        )

    def recording(key: str, *samples: int) -> Array:
        return np.zeros((phase.trials, *samples, _kept(phase, sizes, key)), values.places[key][2])

    def tables(given: Mapping[str, Any], rows: int) -> dict[str, Array]:
        filled = {key: np.zeros((rows, sizes[key]), values.places[key][2]) for key in given}
        for key, table in given.items():
            _fill(filled[key], np.asarray(table)[:, None] if np.ndim(table) == 1 else table, key)
        return filled

    return Job(
        phase=phase,
        start=state,
        steps=steps,
        layout=layout,
        values=values,
        vary=tables(phase.vary, phase.trials),
        drive=tables({model.driven[key]: rows for key, rows in phase.drive.items()}, steps),
        each_trial={key: recording(key) for key in phase.each_trial},
        each_step={key: recording(key, steps // phase.stride) for key in phase.each_step},
        chosen_cells={name: _chosen(model, name, cells) for name, cells in phase.spikes.items()},
        steps_taken=np.full(phase.trials, steps, np.int64),
        most_spikes=most_spikes,
    )


def _chosen(model: Outline, group: str, cells: Any) -> Array:
    require_known("spiking group", group, model.spiking)
    chosen = np.full(model.neurons[group], cells is None)
    if cells is not None:
        cells = np.asarray(cells)
        if cells.dtype.kind not in "iu" or np.any((cells < 0) | (cells >= chosen.size)):
            raise InputError(f"The cells of {group} are numbered from 0 to {chosen.size - 1}.")
        chosen[cells] = True
    return chosen


def _steps(model: Outline, phase: Phase) -> int:
    steps = float(phase.duration) / model.dt
    if not 0.5 < steps < 2**53 or phase.trials < 0 or phase.stride < 1:
        raise InputError(
            f"Cannot run {phase.trials} trials of {phase.duration} in steps of "
            f"{model.dt * second}, recording every {phase.stride}."
        )
    for period in model.periods:
        if round(steps) % period:
            raise InputError(
                f"A trial of {phase.duration} is no multiple of {period * model.dt * second}."
            )
    return round(steps)


def _kept(phase: Phase, sizes: Mapping[str, int], key: str) -> int:
    return min(sizes[key], phase.elements.get(key, sizes[key]))


def _wiring(model: Outline, state: State) -> dict[str, Wiring | None]:
    wiring = dict(state.wiring)
    for name in wiring:
        require_known("synapses", name, model.synapses)
    for name, synapses in model.synapses.items():
        if (synapses.wiring is not None) == (name in wiring):
            raise InputError(f"Wire {name} either with connect() or in the state.")
        if (pairs := wiring.setdefault(name, synapses.wiring)) is None:
            continue
        # A copy of Brian2's own arrays, whose memory it may free when the user connects more.
        copy = pairs is synapses.wiring or None
        sources, targets = (np.array(side, np.int32, copy=copy, order="C") for side in pairs)
        for side, units in (sources, synapses.sources), (targets, synapses.targets):
            if side.shape != (sources.size,) or np.any((side < 0) | (side >= units)):
                raise InputError(f"The wiring of {name} does not fit the units that it joins.")
        wiring[name] = (sources, targets)
    return wiring


def _sizes(model: Outline, wiring: Mapping[str, Wiring | None]) -> dict[str, int]:
    def size(name: str) -> int:
        if name not in wiring:
            return model.neurons[name]
        synapses, pairs = model.synapses[name], wiring[name]
        return synapses.sources * synapses.targets if pairs is None else len(pairs[0])

    return {
        key: 1 if variable.scalar else size(key.partition(".")[0])
        for key, variable in model.variables.items()
    }


def _fill(array: Array, value: Any, key: str) -> None:
    value = np.asarray(value)
    if not np.isfinite(value).all():
        raise InputError(f"The value given for {key} is infinite or NaN.")
    try:
        array[...] = value
    except ValueError:
        raise InputError(f"{key} takes shape {array.shape}, but got {value.shape}.") from None
