"""Run a conditioning design that is given as data. The default one shows overshadowing."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Annotated, Any

import numpy as np
import xarray as xr
from brian2 import ms
from pydantic import BeforeValidator

from triloop.experiment import (
    NO_LEARNING,
    OURS,
    Array,
    Claim,
    Cohort,
    Control,
    InputError,
    Number,
    Protocol,
    Subject,
    Trace,
    Trial,
    TrialCount,
    in_ms,
    mean_within,
    parameter,
)
from triloop.figures.striatum.conditioning import draw
from triloop.protocols.striatum.common import (
    CUE_TIME,
    PavlovParameters,
    cue,
    impulse,
    learning_of,
    mean_between,
    mid_step_times,
    pavlov_protocol,
)
from triloop.tasks.files import read_toml, user_path
from triloop.tasks.striatum.designs import (
    Design,
    Presentation,
    checked,
    cues_of,
    require_no_words,
    schedule,
    stimulates,
)

UNPAIRED_MS = 2500
"""The time from the reward to an unpaired stimulation, which falls between trials."""
NO_LIGHT = "no-light"
NO_LIGHT_CONTROL = {NO_LIGHT: Control("The stimulation has size zero.", {"stimulation": 0})}
TOLERATED = {"delay", "dt"}

OVERSHADOWING = {
    "alone": {"training": "60 X+", "test": "4 X?"},
    "in compound": {"training": "60 AX+", "test": "4 X?"},
}


class DesignParameters(PavlovParameters):
    design: Annotated[Design, BeforeValidator(checked)] = parameter(
        OVERSHADOWING, "the design's groups, phases and trials, or a TOML file of them", OURS
    )
    trials: TrialCount | None = parameter(
        None, "if given, replaces every count of trials in the design but the probes'", OURS, ge=1
    )
    stimulation: Number = parameter(
        1.0, "size of the stimulation of the dopamine cells, where a reward is 1", OURS
    )
    response_threshold: Number = parameter(
        0.4, "the critic's value at which responding is one half", OURS
    )
    response_slope: Number = parameter(
        8.0, "slope of the logistic function from the critic's value to responding", OURS, gt=0
    )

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


def experiment(naive: Cohort[DesignParameters]) -> xr.Dataset:
    """Each subject's network is copied into every group. The first group's is the one saved."""
    p, saved = naive.parameters, naive.saved.parameters if naive.saved else {}
    if saved and saved.get("cues") != p.cues:
        raise InputError(
            f"The saved networks know the cues {saved.get('cues')}, and this design has {p.cues}."
        )
    # With the training of the saved run's first group, its other groups would be no controls.
    continued = [group for group in p.design if group not in list(saved.get("design", ()))[1:]]
    window = (-CUE_TIME, p.delay + (UNPAIRED_MS + 500) * ms)
    presented: dict[tuple[int, object], list[Presentation]] = {}

    def trials(subject: Subject) -> list[Trial]:
        group, rate = str(subject.labels["group"]), learning_of(subject)

        @cache
        def trial(it: Presentation) -> Trial:
            lit_at = p.delay + (UNPAIRED_MS if it.kind.stimulate == "unpaired" else 0) * ms
            return Trial(
                it.kind.label,
                cue([name in it.kind.cues for name in p.cues]),
                impulse(p, "reward", it.reward, p.delay),
                impulse(p, "dopamine", p.stimulation if it.kind.stimulate else 0.0, lit_at),
                window=window,
                learning=0 if it.kind.outcome == "?" else rate,
            )

        own = schedule(p.design[group], subject.random(f"trials of {group}"), p.trials)
        presented[subject.number, group] = own
        return list(map(trial, own))

    groups = naive.split(continued, group=dict.fromkeys(p.design))
    recording = groups.run(trials, {"value": Trace("value.level")}, label="conditioning")
    first = recording.cohort.sel(group=next(iter(p.design)))
    first.keep(f"the group {'; '.join(continued)}" if continued else "none of the groups")
    trace = recording["value"]

    def labels(read: Callable[[Presentation], Any], blank: Any) -> tuple[Any, Array]:
        rows = [list(map(read, presented[k, it])) for k in trace.subject.values for it in p.design]
        table = np.array([row + [blank] * (trace.sizes["trial"] - len(row)) for row in rows])
        return trace.dims[:3], table.reshape(trace.shape[:3])

    value = mean_between(trace.values, mid_step_times(p, trace), 0, in_ms(p.delay))
    data = xr.Dataset(
        {
            "phase": labels(lambda it: it.phase, ""),
            "kind": labels(lambda it: it.kind.label, ""),
            "stimulation": labels(lambda it: it.kind.stimulate, ""),
            "reward": labels(lambda it: it.reward, np.nan),
            "value": (trace.dims[:3], value),
        },
        coords={"group": list(p.design), "trial": trace.trial.values},
    )
    data["response"] = (1 + np.tanh(p.response_slope * (data.value - p.response_threshold) / 2)) / 2
    for note in _probe_notes(data):
        naive.note(note)
    if saved:
        naive.note("The design started from its first phase, with fresh draws.")
    return data


def _probe_notes(data: xr.Dataset) -> list[str]:
    table = data[["phase", "kind", "response"]].to_dataframe().reset_index()
    probes = table[table.kind.str.endswith("?")].groupby(["group", "phase", "kind"], sort=False)
    return [
        f"{group}, {phase}: responding to {kind[:-1]} is {response:.2f}."
        for (group, phase, kind), response in probes.response.mean().items()
    ]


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
) -> Protocol[DesignParameters]:
    """A protocol from a design and its claims."""
    defaults, quick = {"design": design}, {"trials": 10}
    return pavlov_protocol(
        name, DesignParameters, experiment, defaults, controls, quick, claims=claims, figure=draw
    )


protocol = design_protocol("conditioning", OVERSHADOWING, claims)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
