"""Dopamine strengthens a synapse only if it comes shortly after the synapse's activity."""

from functools import partial

import numpy as np
import xarray as xr
from brian2 import Hz, ms, second

from triloop.circuits import Circuit
from triloop.circuits.striatum.slice import SliceParameters, anatomy
from triloop.experiment import (
    MS,
    NO_LEARNING,
    NO_LEARNING_CONTROL,
    OURS,
    PERCENT,
    Claim,
    Cohort,
    Control,
    Duration,
    Final,
    Frequency,
    Protocol,
    Pulse,
    Times,
    Trial,
    TrialCount,
    in_ms,
    mean_within,
    parameter,
)
from triloop.figures.striatum.dopamine_window import draw

PAPER = "Yagishita et al. (2014)"
PAIRING_START = 100 * ms
REST = 6 * second
"""The pause after the latest dopamine, so that one trial's eligibility does not reach the next."""
PLAIN_TRACE = "plain-trace"


class WindowParameters(SliceParameters):
    delays: Times = parameter(
        [0, 150, 300, 450, 600, 800, 1000, 1500, 2000, 3000, 4000, 5000] * ms,
        "delays from the start of the pairing to the start of the dopamine burst",
        OURS,
    )
    trials: TrialCount = parameter(15, "number of pairings for each delay", PAPER, ge=1)
    learning: bool = parameter(True, "whether the weight changes", OURS)
    pairing_rate: Frequency = parameter(
        20 * Hz, "firing rate of the cortical and the striatal cell in a pairing", OURS
    )
    pairing_duration: Duration = parameter(220 * ms, "duration of a pairing", OURS)
    pairing_lag: Duration = parameter(
        10 * ms, "lag of the striatal spike after the cortical one in a pairing", OURS
    )
    burst_rate: Frequency = parameter(
        30 * Hz, "firing rate of the dopamine fibre in its burst", PAPER
    )
    burst_duration: Duration = parameter(120 * ms, "duration of the dopamine fibre's burst", OURS)


def experiment(naive: Cohort[WindowParameters]) -> xr.Dataset:
    """Each delay is tried on a copy of the subject's synapse. The first delay's is saved."""
    p = naive.parameters
    delays = np.unique([in_ms(delay) for delay in p.delays]).tolist()
    window = (-PAIRING_START, delays[-1] * ms + REST)
    pairing = [
        Pulse(cell, p.pairing_rate / Hz, start, p.pairing_duration)
        for cell, start in (("cortex", 0 * ms), ("striatum", p.pairing_lag))
    ]

    def pairings(delay: float) -> Trial:
        burst = Pulse("dopamine", p.burst_rate / Hz, delay * ms, p.burst_duration)
        return Trial("pairing", *pairing, burst, window=window) * p.trials

    synapses = naive.split(delay=dict.fromkeys(delays))
    record = {"weight": Final("corticostriatal.w")}
    paired = synapses.run({delay: pairings(delay) for delay in delays}, record)
    paired.cohort.sel(delay=delays[0]).keep("the first delay")
    weight = paired["weight"].drop_vars("kind")
    before = synapses.value("corticostriatal.w").squeeze("element")
    potentiation = 100 * (weight.isel(trial=-1, drop=True) / before - 1)
    data = xr.Dataset({"weight": weight, "potentiation": potentiation.assign_attrs(PERCENT)})
    return data.assign_coords(delay=("delay", delays, MS))


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(Claim.of, source=PAPER, kind="built in", tolerates={"dt", "trials"})
    peak = data.potentiation.max("delay")
    peak = peak.where(peak > 1e-6)
    share = (data.potentiation / peak).reindex(delay=[0, 4000])
    return [
        claim(
            "peak-delay",
            "potentiation peaks at a delay of 300 to 2,000 ms",
            mean_within(data.potentiation.idxmax("delay").where(peak > 0), 300, 2000),
            control=PLAIN_TRACE,
        ),
        claim(
            "not-at-once",
            "with no delay it is under a fifth of the peak",
            mean_within(share.sel(delay=0), high=0.2),
            control=PLAIN_TRACE,
        ),
        claim(
            "not-late",
            "at 4 s it is under a fifth of the peak",
            mean_within(share.sel(delay=4000), high=0.2),
            control=NO_LEARNING,
        ),
    ]


protocol = Protocol(
    "dopamine-window",
    WindowParameters,
    presets={"slice": {}},
    circuit=lambda p: Circuit(p, anatomy),
    experiment=experiment,
    claims=claims,
    figure=draw,
    controls={
        PLAIN_TRACE: Control("The eligibility only decays.", {"rising_trace": False}),
        **NO_LEARNING_CONTROL,
    },
    quick={"slice": {"trials": 3}},
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
