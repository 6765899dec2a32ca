"""From a request to its result: the experiment, its notes and attributes, and its claims."""

import json
from dataclasses import replace
from functools import cache
from importlib.metadata import version

import xarray as xr

from triloop import figures
from triloop.catalog import remembered
from triloop.core.claims import Claim
from triloop.core.errors import InputError, require_known
from triloop.core.progress import Progress, no_progress
from triloop.core.result import FORMAT_VERSION, Result
from triloop.experiment import Protocol
from triloop.experiment.cohort import first_cohort
from triloop.experiment.recorder import Recorder
from triloop.experiment.session import Session
from triloop.running.order import ALL_TRIALS, Order
from triloop.running.request import Request


def carry_out(
    order: Order, request: Request, progress: Progress = no_progress, with_state: bool = True
) -> Result:
    """The result as yet without its claims."""
    protocol, circuit = order.protocol, request.circuit
    recorder = Recorder(order.record, order.record_spikes, order.record_trials)
    how = order.engine, order.jobs, progress, order.earlier, _repeats_experiment(order), recorder
    session = Session(circuit, order.seed, order.subjects, *how)
    data = _by_subject(protocol.experiment(first_cohort(session)), order.subjects)
    session.require_windows_reached()
    notes = [*circuit.resolved.notes(), *request.notes, *session.notes]
    notes += _notes(order, request, session.furthest_trial)
    data = data.assign_attrs(
        format_version=FORMAT_VERSION,
        protocol=protocol.name,
        preset=request.preset,
        engine=order.engine,
        seed=order.seed,
        **request.attributes(order.first_trial),
        interventions=json.dumps([*order.interventions.lesions, *order.interventions.stimuli]),
        for_one_run=json.dumps(order.interventions.for_one_run),
        control=order.control or "",
        notes=json.dumps(notes),
        figure=figures.name_of(protocol.figure),
        simulation_seconds=session.simulation_seconds,
        versions=versions(),
    )
    if protocol.file and not data.attrs["figure"]:
        data.attrs["figure_key"] = remembered(protocol.file)
    if recorder.trials:
        recorder.require_found(session.to_save.circuit)
        recorded = recorder.dataset(session.to_save.states, session.furthest_trial)
        for name in recorded.keys() & data.keys():
            raise InputError(f"The protocol already records {name}.")
        data = data.merge(recorded, combine_attrs="override")
    state = session.snapshot() if with_state else xr.Dataset()
    return Result(data, [], state, protocol.figure or figures.by_name(figures.OVERVIEW))


def judged(result: Result, protocol: Protocol) -> Result:
    claims = protocol.claims(result.data) if protocol.claims else []
    if not (isinstance(claims, list | tuple) and all(isinstance(it, Claim) for it in claims)):
        raise InputError(f"A protocol's claims must be a list of Claim, got {claims!r:.80}.")
    if len({claim.name for claim in claims}) < len(claims):
        raise InputError("Two of the protocol's claims have the same name.")
    for control in {claim.control for claim in claims if claim.control}:
        require_known("control", control, protocol.controls)
    changed = set(result.changed)
    verdicts = [
        it if it.tolerates is None or changed <= set(it.tolerates) else replace(it, holds=None)
        for it in claims
    ]
    return replace(result, claims=verdicts)


@cache
def versions() -> str:
    return json.dumps({name: version(name) for name in ("triloop", "brian2", "numpy")})


def _by_subject(data: object, subjects: int) -> xr.Dataset:
    if not isinstance(data, xr.Dataset):
        raise InputError(
            "An experiment must return an xarray.Dataset, such as a recording's data; "
            f"got {data!r:.80}."
        )
    if "subject" in data.coords and "subject" not in data.dims:
        data = data.drop_vars("subject")
    if "subject" not in data.coords:
        data = data.assign_coords(subject=range(data.sizes.get("subject", subjects)))
    return data.transpose("subject", ...)


def _repeats_experiment(order: Order) -> bool:
    """An adapted protocol has another name, but keeps the figure."""
    if not order.earlier:
        return False
    data, figure = order.earlier.data, figures.name_of(order.protocol.figure)
    has_same_figure = figure not in ("", figures.OVERVIEW) and data.figure == figure
    return bool(data.protocol == order.protocol.name or has_same_figure)


def _notes(order: Order, request: Request, last_trial: int) -> list[str]:
    notes, first = [], order.first_trial
    if order.earlier and request.circuit.later:
        notes.append(
            f"The subjects were saved after trial {first - 1}, so this run starts with trial "
            f"{first}. A change from an earlier trial holds from its start."
        )
    beyond = [range(max(it.start, last_trial + 1), it.stop) for it in order.record_trials]
    missed = [f"{it[0]}-{it[-1]}" if it[1:] else str(it[0]) for it in beyond if it]
    if missed and order.record_trials[-1].stop != ALL_TRIALS.stop:
        notes.append(f"The run has {last_trial} trials. Not recorded: {', '.join(missed)}.")
    return notes
