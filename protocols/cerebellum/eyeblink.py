"""A cue that predicts a puff of air comes to pause Purkinje cells, and so to close the eye."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from brian2 import ms

from triloop.circuits import Circuit, Pathway
from triloop.core.claims import Claim, mean_within
from triloop.core.errors import InputError
from triloop.core.parameters import OURS, parameter
from triloop.core.protocol import NO_LEARNING, Control
from triloop.core.state import Array, State
from triloop.core.units import TIME, Duration, Number
from triloop.engine import Phase
from triloop.figures.eyeblink import draw
from triloop.protocols.cerebellum.rig import (
    NO_OLIVE,
    TOLERATED,
    Delay,
    ExperimentParameters,
    Grid,
    cerebellar_protocol,
    cue_pattern,
    delayed,
    to_save,
)
from triloop.protocols.outcomes import Outcomes
from triloop.protocols.runner import Runner
from triloop.protocols.setup import HZ, MS, Findings, Setup
from triloop.tasks.eyelid import eyelid

MEDINA = "Medina & Mauk (2000)"
JIRENHED = "Jirenhed, Bengtsson & Hesslow (2007)"
PHASES = ("acquisition", "extinction", "relearning")
PROBES = 6
SAMPLE_MS = 10
BEFORE_MS = 200
GRANULES_SHOWN = 2000
SMOOTHING = 5
"""Trials, for a learning curve."""


class EyeblinkParameters(ExperimentParameters):
    isi: Duration = parameter(500 * ms, "from the start of the cue to the puff", MEDINA)
    trials: int = parameter(60, "paired trials of acquisition", OURS, ge=1)
    extinction_trials: int | None = parameter(None, "cue alone; auto is 2 × trials", OURS, ge=0)
    relearning_trials: int | None = parameter(None, "paired again; auto is trials/2", OURS, ge=0)
    repeats: int = parameter(3, "cue-alone trials that a probe averages", OURS, ge=1)
    cue_share: Number = parameter(0.1, "of the mossy fibres", OURS, ge=0, le=1)
    puff: Number = parameter(400.0, "its strength, as an error", OURS, ge=0)
    puff_duration: Duration = parameter(20 * ms, "its length", OURS)
    puff_delay: Delay = parameter(20 * ms, "from the cornea to the olive", OURS)
    lid_threshold: Number = parameter(0.4, "output that starts to move the lid", OURS, ge=0)
    lid_gain: Number = parameter(1.0, "closure for each unit of output above that", OURS, ge=0)
    lid_covering: Number = parameter(0.75, "closure that shields the cornea", OURS, gt=0, le=1)
    tau_lid: Duration = parameter(28 * ms, "of each of the lid's three stages", OURS)

    def derived(self) -> dict[str, Any]:
        return {"extinction_trials": 2 * self.trials, "relearning_trials": self.trials // 2}

    def check(self) -> None:
        super().check()
        if not 20 * ms <= self.isi <= 5000 * ms:
            raise InputError(f"isi must be from 20ms to 5s, got {TIME.format(self.isi)}.")
        if self.puff_duration < self.dt:
            raise InputError("puff_duration must be at least dt.")


def trial_grid(p: Any) -> Grid:
    """The cue stays on to the end, so that nothing but its start tells the time."""
    return Grid.of(p.dt, SAMPLE_MS, BEFORE_MS, 1.4 * TIME.number(p.isi) + 200)


def with_task(circuit: Circuit) -> Circuit:
    p: Any = circuit.resolved
    grid, isi = trial_grid(p), TIME.number(p.isi)
    lid = eyelid(
        gain=p.lid_gain,
        threshold=p.lid_threshold,
        reflex=4 / max(p.puff, 1),
        covering=p.lid_covering,
        tau=p.tau_lid,
    )
    return (
        circuit.with_parts(
            lid,
            Pathway("motor", "output", "eyelid.command", 1 / p.microzones),
            *delayed(
                "eyelid",
                p.puff_delay / p.dt,
                {"trigeminal": ("olive.error", p.purkinje_cells)},
                restarts=True,
            ),
        )
        .stimulate("mossy.input", cue_pattern(p), grid.at(0), name="cue")
        .stimulate("eyelid.puff", p.puff, grid.at(isi), grid.at(isi) + p.puff_duration, "air")
    )


@dataclass(frozen=True)
class Chamber:
    p: Any
    grid: Grid
    simulator: Runner
    switches: list[str]
    """The variables that turn learning on."""

    def run(self, states: list[State], kinds: str, label: str, *more: str) -> Outcomes:
        """A trial for each letter: Paired, Cue alone, Air alone, or a Test without learning."""
        kind = np.array(list(kinds), str)
        vary = {
            "mossy.cue_amplitude": np.outer(kind != "A", cue_pattern(self.p)),
            "eyelid.air_amplitude": self.p.puff * np.isin(kind, ("P", "A")),
            **dict.fromkeys(self.switches, 1.0 * (kind != "T")),
        }
        phase = Phase(
            kind.size,
            self.grid.duration,
            vary=vary,
            each_step=["eyelid.closure", "purkinje.spikes", "dendrite.spikes", *more],
            stride=self.grid.stride,
            label=label,
        )
        return self.simulator.run(states, phase)

    def traces(self, outcomes: Outcomes) -> tuple[Array, Array]:
        """The lid's closure and the Purkinje cells' mean rate, by subject, trial and time."""
        closure = self.grid.values(outcomes, "eyelid.closure")[..., 0]
        return closure, self.grid.rates(outcomes, "purkinje").mean(-1)

    def tested(self, states: list[State], kinds: str, label: str) -> list[Array]:
        """The traces of a probe that follows these trials."""
        outcomes = self.run(states, kinds + "T" * self.p.repeats, label)
        return [trace[:, len(kinds) :].mean(1) for trace in self.traces(outcomes)]


def experiment(setup: Setup) -> Findings:
    p: Any = setup.parameters
    grid, isi = trial_grid(p), TIME.number(p.isi)
    most_trials = 2 * p.trials + PROBES * p.repeats + p.extinction_trials + p.relearning_trials
    recorded = grid.samples * max(3 * p.purkinje_cells * most_trials, p.granule_cells)
    simulator, start = setup.start(with_task(setup.circuit), recorded)
    chamber = Chamber(p, grid, simulator, list(setup.circuit.learning_off()))

    probed_after = np.unique(np.linspace(0, p.trials, PROBES).round().astype(int))
    kinds = "".join("P" * block + "T" * p.repeats for block in np.diff(probed_after, prepend=0))
    acquisition = chamber.run(start, kinds, "acquisition")
    trained = acquisition.states
    later = "C" * p.extinction_trials + "P" * p.relearning_trials
    blocks = [acquisition] + ([chamber.run(trained, later, "extinction")] if later else [])
    is_probe = np.array(list(kinds + later)) == "T"
    closure, rate = np.concatenate([chamber.traces(block) for block in blocks], axis=2)
    complex_rate = np.hstack([grid.rates(block, "dendrite").mean(-1) for block in blocks])

    def probes(trace: Array) -> Array:
        return trace[:, is_probe].reshape(len(start), -1, p.repeats, grid.times.size).mean(2)

    others = setup.other_groups(simulator, start)
    lesioned = [state.with_values({"olive.intact": 0}) for state in others]
    groups = {
        "paired": [probes(closure)[:, -1], probes(rate)[:, -1]],
        "unpaired": chamber.tested(others, "AC" * p.trials, "unpaired"),
        "olive lesioned": chamber.tested(lesioned, "P" * p.trials, "olive lesioned"),
    }
    group_closure, group_rate = np.stack(list(groups.values()), axis=2)
    before_puff = (grid.times < isi) & (grid.times >= isi - grid.width)
    felt = grid.times - isi - TIME.number(p.puff_delay)
    after_puff = (felt > 0) & (felt < TIME.number(p.puff_duration) + grid.width)
    counts = [p.trials, p.extinction_trials, p.relearning_trials]
    by_probe, by_group = (("subject", dim, "time") for dim in ("probe", "group"))
    by_trial = ("subject", "trial")
    data = xr.Dataset(
        {
            "response": (by_probe, probes(closure)),
            "purkinje_rate": (by_probe, probes(rate), HZ),
            "group_response": (by_group, group_closure),
            "group_purkinje_rate": (by_group, group_rate, HZ),
            "closure": (by_trial, closure[:, ~is_probe][..., before_puff].mean(-1)),
            "complex_spikes": (
                by_trial,
                complex_rate[:, ~is_probe][..., after_puff].sum(-1) * grid.width / 1000,
            ),
            "phase": ("trial", np.repeat(PHASES, counts)),
            "granule_rate": (("granule", "time"), _granules(chamber, start[0]), HZ),
        },
        coords={
            "probe": probed_after,
            "group": list(groups),
            "trial": 1 + np.arange(sum(counts)),
            "time": ("time", grid.times, MS),
        },
        attrs={"isi_ms": isi},
    )
    notes = setup.continuation("the paired group", True) if setup.repeats_experiment else []
    return Findings(data, [to_save(state) for state in trained], notes)


def _granules(chamber: Chamber, state: State) -> Array:
    """An even sample of one subject's granule cells, in the order of their time constants."""
    probe = chamber.run([state], "T", "granule cells", "granule.spikes")
    every = -(-chamber.p.granule_cells // GRANULES_SHOWN)
    return chamber.grid.rates(probe, "granule")[0, 0, :, ::every].T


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
    controls={"fixed-nucleus": Control("The nucleus keeps its gain.", {"excitability_max": 0})},
    quick={"trials": 10, "repeats": 1},
    parameters=EyeblinkParameters,
    experiment=experiment,
    claims=claims,
    figure=draw,
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
