"""Taking groups through their schedules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from brian2 import Quantity

from triloop.core.errors import InputError, require_known
from triloop.core.limits import COPIES_OF_AN_OUTCOME, require_memory
from triloop.core.state import State
from triloop.engine.job import bytes_needed
from triloop.experiment.groups import Group
from triloop.experiment.measures import Count, Measure, Rate, Spikes
from triloop.experiment.phases import Block, Planner
from triloop.experiment.recording import Course, Piece, phase_that_records, recorded_variable
from triloop.experiment.stages import Runner
from triloop.experiment.trials import Trial, distinct, trials_in


@dataclass
class _Member:
    """One subject of one group, on its way through its blocks."""

    runner: Runner
    state: State
    waiting: list[Block]
    course: Course


def run_groups(
    groups: Sequence[Group],
    schedules: Sequence[Any],
    measures: Mapping[str, Measure],
    every: Quantity,
    until: str | None,
    label: str | None,
) -> tuple[list[Group], list[Course]]:
    """Each group has a schedule, or a function from a subject to one. The courses are ordered by
    subject and then by group."""
    session, count = groups[0].session, len(groups) * len(groups[0].subjects)
    trials = [_trials_by_subject(*it, count) for it in zip(groups, schedules, strict=True)]
    for group, own in zip(groups, trials, strict=True):
        declare_needs(group, [it for each in distinct(own) for it in distinct(each)], measures)
        session.has_fresh_groups |= group.is_fresh
    by_group = []
    for group, own in zip(groups, trials, strict=True):
        runner = session.runner(group.circuit)
        options = {"until": until, "label": label or _label(own[0])}
        like = phase_that_records(
            measures, runner.circuit, stride=_stride(runner, every), **options
        )
        needs = session.expect(group.circuit, lambda needs: needs)
        planner, blocks = Planner(runner.circuit, runner.outline, needs, like), {}
        for k, (schedule, state) in enumerate(zip(own, group.states, strict=True)):
            if id(schedule) not in blocks:
                blocks[id(schedule)] = planner.blocks(schedule)
            if not k:
                _require_room(runner, runner.admitted(state), blocks[id(schedule)], count)
        by_group.append(
            [
                _Member(
                    runner,
                    runner.admitted(state),
                    list(blocks[id(schedule)]),
                    Course(runner.circuit, runner.outline.dt, []),
                )
                for schedule, state in zip(own, group.states, strict=True)
            ]
        )
    members = [member for subject in zip(*by_group, strict=True) for member in subject]
    for runner in distinct([member.runner for member in members]):
        _run_blocks(runner, [member for member in members if member.runner is runner])
    after = (
        group.after_trials([member.state for member in own])
        for group, own in zip(groups, by_group, strict=True)
    )
    return list(after), [member.course for member in members]


def declare_needs(group: Group, trials: Sequence[Trial], measures: Mapping[str, Measure]) -> None:
    circuit, derived = group.circuit, []
    for measure in measures.values():
        if not isinstance(measure, Measure):
            raise InputError(
                f"A recording is a Trace, Final, Rate, Count or Spikes: {measure!r:.80}"
            )
        if isinstance(measure, Rate | Count | Spikes):
            require_known("population", measure.population, circuit.populations)
            if f"{measure.population}.spikes" not in circuit.assembly.variables:
                raise InputError(
                    f"{measure.population} does not spike. Record a Trace of its output."
                )
        if (variable := recorded_variable(measure)) and not circuit.assembly.is_stored(variable):
            derived.append(variable)
    if group.is_main:
        group.session.recorder.require_found(circuit)
    group.session.expect(circuit, lambda needs: needs.with_those_of(trials, derived))


def _run_blocks(runner: Runner, members: list[_Member]) -> None:
    while going := [member for member in members if member.waiting]:
        blocks = [member.waiting.pop(0) for member in going]
        pairs = list(zip(going, blocks, strict=True))
        phases = [block.phase_for(member.state, runner.switches) for member, block in pairs]
        outcomes = runner.run([member.state for member in going], phases)
        for (member, block), outcome in zip(pairs, outcomes, strict=True):
            member.course.pieces.append(Piece(block, member.state, outcome))
            member.state, until = outcome.state, block.phase.until
            if until and outcome.trials and np.all(outcome.state.values[until]):
                member.waiting.clear()


def _trials_by_subject(group: Group, schedule: Any, members: int) -> list[list[Trial]]:
    """A run that is too large is refused before the other subjects' schedules are made."""

    def listed(own: Any) -> list[Trial]:
        trials = list(trials_in(own))
        count = sum(map(len, trials))
        numbers = count + sum(trial.numbers for trial in distinct(trials))
        require_memory(
            8 * COPIES_OF_AN_OUTCOME * numbers * members,
            f"{count:,} trials of {members:,} networks",
        )
        return trials

    if not callable(schedule):
        return [listed(schedule)] * len(group.subjects)
    first, *others = group.members
    return [listed(schedule(first)), *(list(trials_in(schedule(it))) for it in others)]


def _require_room(runner: Runner, state: State, blocks: Sequence[Block], members: int) -> None:
    """The engine checks each phase by itself."""
    if len(blocks) > 1:
        needed = sum(bytes_needed(runner.outline, state, block.phase) for block in blocks)
        needed -= (len(blocks) - 1) * bytes_needed(runner.outline, state, runner.no_trials)
        require_memory(COPIES_OF_AN_OUTCOME * members * needed, f"recording {members:,} networks")


def _stride(runner: Runner, every: Quantity) -> int:
    steps = float(every) / runner.outline.dt
    if not (steps > 0.5 and abs(steps - round(steps)) < 1e-6):
        raise InputError(f"every must be a multiple of the step of {1000 * runner.outline.dt:g}ms.")
    return round(steps)


def _label(trials: Sequence[Trial]) -> str:
    return trials[0].kind if trials and isinstance(trials[0].kind, str) else "simulating"
