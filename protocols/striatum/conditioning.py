"""Run a conditioning design that is given as data. The default one shows overshadowing."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import xarray as xr
from brian2 import ms
from pydantic import BeforeValidator

from triloop.core.claims import Claim, mean_within
from triloop.core.errors import InputError
from triloop.core.parameters import OURS, parameter, read_toml
from triloop.core.paths import user_path
from triloop.core.protocol import NO_LEARNING, Control, Protocol
from triloop.core.state import Array
from triloop.core.units import Number
from triloop.figures.conditioning import draw
from triloop.protocols.setup import Findings, Setup
from triloop.protocols.striatum.pavlov import Chamber, PavlovParameters, Trials, pavlov_protocol
from triloop.tasks.designs import (
    Design,
    Trial,
    checked,
    cues_of,
    require_no_words,
    schedule,
    stimulates,
    trial_count,
)

UNPAIRED_MS = 2500
"""From the reward's time to a stimulation between trials."""
NO_LIGHT = "no-light"
NO_LIGHT_CONTROL = {NO_LIGHT: Control("The stimulation has size zero.", {"stimulation": 0})}
TOLERATED = {"delay", "dt"}

OVERSHADOWING = {
    "alone": {"training": "60 X+", "test": "4 X?"},
    "in compound": {"training": "60 AX+", "test": "4 X?"},
}


class DesignParameters(PavlovParameters):
    design: Annotated[Design, BeforeValidator(checked)] = parameter(
        OVERSHADOWING, "groups, phases and trials; or a TOML file of them", OURS
    )
    trials: int | None = parameter(
        None, "if given, replaces every count but the probes'", OURS, ge=1
    )
    stimulation: Number = parameter(1.0, "input to the dopamine cells; a reward is 1", OURS)
    response_threshold: Number = parameter(0.4, "the value at which responding is one half", OURS)
    response_slope: Number = parameter(8.0, "of the logistic from value to responding", OURS, gt=0)

    @classmethod
    def read_files(cls, values: dict[str, Any]) -> dict[str, Any]:
        if "design" not in values:
            return values
        design = values["design"]
        if isinstance(design, str | os.PathLike):
            design = read_toml(user_path(design, "design"))
        require_no_words(checked(design))
        return values | {"design": design}

    def derived(self) -> dict[str, Any]:
        return super().derived() | {"cues": cues_of(self.design)}

    def unused(self, continued: bool) -> dict[str, str]:
        unlit = {} if stimulates(self.design) else {"stimulation": "unless a trial has stimulate="}
        return super().unused(continued) | unlit

    def check(self) -> None:
        super().check()
        if missing := set(cues_of(self.design)) - set(self.cues or ""):
            raise InputError(
                f"The design uses {', '.join(sorted(missing))}, not among cues={self.cues}."
            )


def experiment(setup: Setup) -> Findings:
    """Each subject's network is copied into every group. The first group's is the one saved."""
    p: Any = setup.parameters
    if setup.earlier and setup.earlier.parameters.get("cues") != p.cues:
        saved = setup.earlier.parameters.get("cues")
        raise InputError(f"The saved networks know the cues {saved}, and this design has {p.cues}.")
    chamber = Chamber(setup, (UNPAIRED_MS + 500) * ms, trial_count(p.design, p.trials))
    orders = {group: setup.generators(f"trials of {group}") for group in p.design}
    schedules = [
        schedule(phases, orders[group][k], p.trials)
        for k in range(setup.subjects)
        for group, phases in p.design.items()
    ]
    unsaved = _unsaved_groups(setup)
    naive = setup.newborn(chamber.circuit) if unsaved else chamber.states
    states = [
        fresh if group in unsaved else own
        for own, fresh in zip(chamber.states, naive, strict=True)
        for group in p.design
    ]
    tables = [_as_trials(chamber, trials) for trials in schedules]
    outcomes = chamber.run(states, tables, ["value.level"], "conditioning")
    values = [chamber.mean(o.each_step["value.level"][..., 0], 0, chamber.delay) for o in outcomes]

    def padded(rows: Sequence[Sequence[Any]], fill: Any) -> tuple[tuple[str, ...], Array]:
        longest = max(map(len, rows))
        table = np.array([[*row, *[fill] * (longest - len(row))] for row in rows])
        return ("subject", "group", "trial"), table.reshape(setup.subjects, len(p.design), longest)

    def of_trials(read: Callable[[Trial], Any], fill: Any) -> tuple[tuple[str, ...], Array]:
        return padded([list(map(read, trials)) for trials in schedules], fill)

    data = xr.Dataset(
        {
            "phase": of_trials(lambda trial: trial.phase, ""),
            "kind": of_trials(lambda trial: trial.kind.label, ""),
            "stimulation": of_trials(lambda trial: trial.kind.stimulate, ""),
            "reward": of_trials(lambda trial: trial.reward, np.nan),
            "value": padded([list(row) for row in values], np.nan),
        },
        coords={"group": list(p.design)},
    )
    data["response"] = (1 + np.tanh(p.response_slope * (data.value - p.response_threshold) / 2)) / 2
    data = data.assign_coords(trial=1 + np.arange(data.sizes["trial"]))
    notes = _probe_notes(data)
    if setup.earlier:
        notes.append("The design started from its first phase, with fresh draws.")
    if unsaved:
        notes.append(f"These groups were not saved, and started afresh: {'; '.join(unsaved)}.")
    return Findings(data, outcomes.states[:: len(p.design)], notes)


def _unsaved_groups(setup: Setup) -> list[str]:
    """The saved run's other groups. With its first group's training, they would be no controls."""
    had = list(setup.earlier.parameters.get("design", ())) if setup.earlier else []
    return [group for group in setup.parameters.design if group in had[1:]]


def _probe_notes(data: xr.Dataset) -> list[str]:
    table = data[["phase", "kind", "response"]].to_dataframe().reset_index()
    probes = table[table.kind.str.endswith("?")].groupby(["group", "phase", "kind"], sort=False)
    return [
        f"{group}, {phase}: responding to {kind[:-1]} is {response:.2f}."
        for (group, phase, kind), response in probes.response.mean().items()
    ]


def _as_trials(chamber: Chamber, trials: list[Trial]) -> Trials:
    kinds = [trial.kind for trial in trials]
    return Trials(
        reward=np.array([trial.reward for trial in trials]),
        cues=np.array([[cue in kind.cues for cue in chamber.p.cues] for kind in kinds]),
        light=[chamber.p.stimulation * bool(kind.stimulate) for kind in kinds],
        light_time=[chamber.delay + UNPAIRED_MS * (kind.stimulate == "unpaired") for kind in kinds],
        learning=[kind.outcome != "?" for kind in kinds],
    )


def responding(data: xr.Dataset, group: str, phase: str, kind: str | None = None) -> xr.DataArray:
    """Each subject's mean response in some trials, or NaN if the design has none such."""
    chosen = (data.group == group) & (data.phase == phase) & ((data.kind == kind) | (kind is None))
    count = chosen.sum(("group", "trial"))
    return data.response.where(chosen).sum(("group", "trial")) / count.where(count > 0)


def claims(data: xr.Dataset) -> list[Claim]:
    if list(data.group) != list(OVERSHADOWING):
        return []
    difference = responding(data, "alone", "test") - responding(data, "in compound", "test")
    return [
        Claim.of(
            "overshadowing",
            "a cue trained in a compound gets 0.2 or more less responding than one trained alone",
            mean_within(difference, low=0.2),
            source="Rescorla & Wagner (1972)",
            control=NO_LEARNING,
            tolerates=TOLERATED,
        )
    ]


def design_protocol(
    name: str,
    design: Mapping[str, Any],
    claims: Callable[[xr.Dataset], Sequence[Claim]],
    controls: Mapping[str, Control] | None = None,
) -> Protocol:
    """A protocol from a design and its claims."""
    parts = {"parameters": DesignParameters, "experiment": experiment, "figure": draw}
    return pavlov_protocol(
        name, {"design": design}, controls, {"trials": 10}, claims=claims, **parts
    )


protocol = design_protocol("conditioning", OVERSHADOWING, claims)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
