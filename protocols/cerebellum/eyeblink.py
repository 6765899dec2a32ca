"""A cue that predicts a puff of air comes to pause Purkinje cells, and so to close the eye."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from brian2 import ms

from triloop.circuits import Circuit
from triloop.experiment import (
    NO_LEARNING,
    OURS,
    Auto,
    Claim,
    Cohort,
    Control,
    Duration,
    InputError,
    Number,
    Pulse,
    Rate,
    Schedule,
    Trace,
    Trial,
    TrialCount,
    as_text,
    in_ms,
    mean_within,
    parameter,
)
from triloop.figures.cerebellum.eyeblink import draw
from triloop.protocols.cerebellum.common import (
    NO_OLIVE,
    TOLERATED,
    UNSAVED,
    Delay,
    ExperimentParameters,
    cerebellar_protocol,
    cue_pattern,
    sampling,
)
from triloop.tasks.cerebellum import with_eyelid

MEDINA = "Medina & Mauk (2000)"
JIRENHED = "Jirenhed, Bengtsson & Hesslow (2007)"
PHASES = ("acquisition", "extinction", "relearning")
PROBES = 6
SAMPLE = 10 * ms
BEFORE_MS = 200
GRANULES_SHOWN = 2000
SMOOTHING = 5
"""The number of trials over which a learning curve is smoothed."""
GROUPS = {"paired": None, "unpaired": None, "olive lesioned": {"olive.intact": 0}}
RECORD: dict[str, Trace | Rate] = {
    "closure": Trace("eyelid.closure"),
    "simple": Rate("purkinje"),
    "complex": Rate("dendrite"),
}


class EyeblinkParameters(ExperimentParameters):
    isi: Duration = parameter(500 * ms, "interval from the start of the cue to the puff", MEDINA)
    trials: TrialCount = parameter(60, "number of paired trials of acquisition", OURS, ge=1)
    extinction_trials: Auto[TrialCount] = parameter(
        None, "number of cue-alone trials of extinction; auto is 2 × trials", OURS, ge=0
    )
    relearning_trials: Auto[TrialCount] = parameter(
        None, "number of paired trials after extinction; auto is trials / 2", OURS, ge=0
    )
    repeats: TrialCount = parameter(
        3, "number of cue-alone trials that a probe averages", OURS, ge=1
    )
    cue_share: Number = parameter(
        0.1, "share of the mossy fibres that the cue drives", OURS, ge=0, le=1
    )
    puff: Number = parameter(
        400.0, "strength of the air puff, as an error at the olive", OURS, ge=0
    )
    puff_duration: Duration = parameter(20 * ms, "duration of the air puff", OURS)
    puff_delay: Delay = parameter(20 * ms, "delay from the puff at the cornea to the olive", OURS)
    lid_threshold: Number = parameter(
        0.4, "cerebellar output at which the lid starts to move", OURS, ge=0
    )
    lid_gain: Number = parameter(
        1.0, "closure of the lid for each unit of cerebellar output above lid_threshold", OURS, ge=0
    )
    lid_covering: Number = parameter(
        0.75, "closure of the lid that shields the cornea from the puff", OURS, gt=0, le=1
    )
    tau_lid: Duration = parameter(28 * ms, "time constant of each of the lid's three stages", OURS)

    def derived(self) -> dict[str, Any]:
        return {"extinction_trials": 2 * self.trials, "relearning_trials": self.trials // 2}

    def check(self) -> None:
        super().check()
        if not 20 * ms <= self.isi <= 5000 * ms:
            raise InputError(f"isi must be from 20ms to 5s, got {as_text(self.isi)}.")
        if self.puff_duration < self.dt:
            raise InputError("puff_duration must be at least dt.")


def with_lid(circuit: Circuit[EyeblinkParameters]) -> Circuit:
    p = circuit.resolved
    lid = {"gain": p.lid_gain, "threshold": p.lid_threshold, "covering": p.lid_covering}
    return with_eyelid(circuit, **lid, reflex=4 / max(p.puff, 1), tau=p.tau_lid, delay=p.puff_delay)


def experiment(naive: Cohort[EyeblinkParameters]) -> xr.Dataset:
    p = naive.parameters
    every, window = sampling(p.dt, SAMPLE, -BEFORE_MS * ms, 1.4 * p.isi + 200 * ms)
    # The CS stays on to the end, so that nothing but its start tells the time.
    cs = Pulse("mossy.input", cue_pattern(p.mossy_fibres, p.cue_share))
    us = Pulse("eyelid.puff", p.puff, p.isi, p.puff_duration)
    trial = partial(Trial, window=window)
    paired, cs_alone, us_alone = trial("paired", cs, us), trial("CS", cs), trial("US", us)
    probe, test = (trial(kind, cs, learning=False) for kind in ("probe", "test"))
    probed_after = np.unique(np.linspace(0, p.trials, PROBES).round().astype(int))
    *blocks, last = np.diff(probed_after, prepend=0)

    groups = naive.adapted(with_lid).split(group=GROUPS)
    schedules: dict[str, Schedule] = {
        "paired": [*(paired * n + probe * p.repeats for n in blocks), paired * last],
        "unpaired": (us_alone + cs_alone) * p.trials,
        "olive lesioned": paired * p.trials,
    }
    schedules = {group: trials + test * p.repeats for group, trials in schedules.items()}
    training = groups.run(schedules, RECORD, every=every, label="acquisition")
    trained = training.cohort.sel(group="paired")
    trained.keep("the paired group", schedule_restarts=True, without=UNSAVED)
    extinction = cs_alone * p.extinction_trials + paired * p.relearning_trials
    later = trained.run(extinction, RECORD, every=every, label="extinction")

    shown = range(0, p.granule_cells, -(-p.granule_cells // GRANULES_SHOWN))
    granules = {"rate": Rate("granule", cells=shown, dim="granule")}
    sample = groups.sel(0, group="paired").run(probe, granules, every=every, label="granule cells")
    data = _summary(p, training.binned, later.binned).assign_coords(probe=probed_after)
    data["granule_rate"] = sample.binned.rate.squeeze(("subject", "trial"), drop=True).T.variable
    return data


def _summary(p: EyeblinkParameters, training: xr.Dataset, later: xr.Dataset) -> xr.Dataset:
    tested = training.where(training.kind == "test").mean("trial", keep_attrs=True)
    own = training.sel(group="paired", drop=True)
    probes = own.isel(trial=own.kind.isin(["probe", "test"]).values).reset_coords(drop=True)
    probes = probes.coarsen(trial=p.repeats).construct(trial=("probe", "repeat")).drop_vars("trial")
    probes = probes.mean("repeat", keep_attrs=True)
    course = xr.concat([own.isel(trial=(own.kind == "paired").values), later], "trial")
    course = course.reset_coords(drop=True).assign_coords(
        trial=1 + np.arange(course.sizes["trial"])
    )

    isi, width = in_ms(p.isi), float(course.time[1] - course.time[0])
    felt = course.time.values - isi - in_ms(p.puff_delay)
    before_puff = course.sel(time=(course.time < isi) & (course.time >= isi - width))
    after_puff = course.sel(time=(felt > 0) & (felt < in_ms(p.puff_duration) + width))
    counts = [p.trials, p.extinction_trials, p.relearning_trials]
    return xr.Dataset(
        {
            "response": probes.closure,
            "purkinje_rate": probes.simple,
            "group_response": tested.closure,
            "group_purkinje_rate": tested.simple,
            "closure": before_puff.closure.mean("time"),
            "complex_spikes": after_puff.complex.drop_attrs().sum("time") * width / 1000,
            "phase": ("trial", np.repeat(PHASES, counts)),
        },
        attrs={"isi_ms": isi},
    )


def _trials_to_reach(curve: xr.DataArray, level: xr.DataArray) -> xr.DataArray:
    """NaN for a subject that never does."""
    if curve.sizes["trial"] < SMOOTHING:
        return level * np.nan
    reached = curve.rolling(trial=SMOOTHING, center=True, min_periods=1).mean() >= level
    return (1 + reached.argmax("trial")).where(reached.any("trial"))


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(Claim.of, source=MEDINA, control=NO_LEARNING, tolerates=TOLERATED | {"isi"})
    isi = float(data.isi_ms)
    cue = data.sel(time=slice(0, None))
    naive, blink = cue.response.isel(probe=0), cue.response.isel(probe=-1)
    peak = blink.max("time")
    learned = peak.where(peak - naive.max("time") >= 0.3)
    smooth = cue.purkinje_rate.isel(probe=-1).rolling(time=9, center=True, min_periods=1).mean()
    rest = data.purkinje_rate.sel(time=slice(-BEFORE_MS / 2, 0)).mean(("probe", "time"))
    depth = 1 - smooth.min("time") / rest.where(rest > 0)
    # A complete pause has no single lowest point.
    middle = smooth.time.where(smooth <= smooth.min("time") + 0.1 * depth * rest).mean("time")
    curves = {name: data.closure.isel(trial=(data.phase == name).values) for name in PHASES}
    reached, left = (
        curves[name].isel(trial=slice(-2 * SMOOTHING, None)).mean("trial") for name in PHASES[:2]
    )
    reached = reached.where(reached >= 0.3)
    first, again = (_trials_to_reach(curves[name], reached / 2) for name in PHASES[::2])

    def share_of_paired(group: str) -> xr.DataArray:
        return cue.group_response.sel(group=group).max("time") / learned

    return [
        claim(
            "blink",
            "training raises the peak closure on cue-alone probes by half of a blink or more",
            mean_within(peak - naive.max("time"), low=0.5),
            control=NO_OLIVE,
        ),
        claim(
            "timing",
            "the blink peaks within 15% of the interval from the time of the puff",
            mean_within((100 * abs(blink.idxmax("time") / isi - 1)).where(learned > 0), high=15),
        ),
        claim(
            "purkinje-pause",
            "simple spikes fall by half or more, and are lowest from 0.5 to 1.15 of the interval",
            mean_within(depth.where(abs(middle / isi - 0.825) <= 0.325), low=0.5),
            source=JIRENHED,
        ),
        claim(
            "extinction",
            "the cue alone brings the closure down to under a quarter of what was learned",
            mean_within(left / reached, high=0.25),
        ),
        claim(
            "savings",
            "relearning half of the closure takes at most 0.75 of the trials that learning it did",
            mean_within(again / first.mean(skipna=False), high=0.75),
            source="Medina, Garcia & Mauk (2001)",
            kind="built in",
        ),
        claim(
            "needs-pairing",
            "with as many cues and puffs apart, the blink is under a tenth of the paired one",
            mean_within(share_of_paired("unpaired"), high=0.1),
        ),
        claim(
            "needs-olive",
            "with the olive lesioned, the blink is under a tenth of the intact one",
            mean_within(share_of_paired("olive lesioned"), high=0.1),
        ),
    ]


protocol = cerebellar_protocol(
    "eyeblink",
    EyeblinkParameters,
    experiment,
    controls={"fixed-nucleus": Control("The nucleus keeps its gain.", {"excitability_max": 0})},
    quick={"trials": 10, "repeats": 1},
    claims=claims,
    figure=draw,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
