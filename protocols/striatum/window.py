"""Dopamine strengthens a synapse only if it comes shortly after the synapse's activity."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from brian2 import Hz, ms, second

from triloop.circuits import Circuit
from triloop.circuits.striatal_slice import SliceParameters, anatomy
from triloop.core.claims import Claim, mean_within
from triloop.core.parameters import OURS, parameter
from triloop.core.protocol import NO_LEARNING, NO_LEARNING_CONTROL, Control, Protocol
from triloop.core.units import TIME, Duration, Frequency, Times
from triloop.engine import Phase
from triloop.figures.dopamine_window import draw
from triloop.protocols.setup import MS, PERCENT, Findings, Setup

PAPER = "Yagishita et al. (2014)"
PAIRING_START = 100 * ms
REST = 6 * second
"""After the latest dopamine, so that one trial's eligibility does not reach the next."""
PLAIN_TRACE = "plain-trace"


class WindowParameters(SliceParameters):
    delays: Times = parameter(
        [0, 150, 300, 450, 600, 800, 1000, 1500, 2000, 3000, 4000, 5000] * ms,
        "from the start of the pairing to that of dopamine",
        OURS,
    )
    trials: int = parameter(15, "pairings for each delay", PAPER, ge=1)
    learning: bool = parameter(True, "whether the weight changes", OURS)
    pairing_rate: Frequency = parameter(20 * Hz, "of both cells in a pairing", OURS)
    pairing_duration: Duration = parameter(220 * ms, "of a pairing", OURS)
    pairing_lag: Duration = parameter(10 * ms, "of the striatal spike after the cortical", OURS)
    burst_rate: Frequency = parameter(30 * Hz, "of the dopamine fibre", PAPER)
    burst_duration: Duration = parameter(120 * ms, "of its burst", OURS)


def experiment(setup: Setup) -> Findings:
    """Each delay is tried on a copy of the subject's synapse. The first delay's is saved."""
    p: Any = setup.parameters
    circuit = setup.circuit.stimulate("dopamine", p.burst_rate / Hz, name="burst")
    for cell, start in ("cortex", PAIRING_START), ("striatum", PAIRING_START + p.pairing_lag):
        circuit = circuit.stimulate(cell, p.pairing_rate / Hz, start, start + p.pairing_duration)
    simulator, states = setup.start(circuit)
    delays = np.unique([TIME.number(delay) for delay in p.delays])
    duration = PAIRING_START + delays[-1] * ms + REST
    phases = [
        Phase(
            p.trials,
            duration,
            {"dopamine.burst_start": start, "dopamine.burst_stop": start + p.burst_duration},
            each_trial=["corticostriatal.w"],
        )
        for start in PAIRING_START + delays * ms
    ]
    others = setup.other_groups(simulator, states)
    starts = [
        own if k == 0 else other
        for own, other in zip(states, others, strict=True)
        for k in range(delays.size)
    ]
    outcomes = simulator.run(starts, phases * len(states))
    weights = outcomes.per_trial("corticostriatal.w")[..., 0]
    weights = weights.reshape(len(states), delays.size, -1)
    before = np.array([np.ravel(state.values["corticostriatal.w"]) for state in starts])
    before = before.reshape(len(states), delays.size)
    data = xr.Dataset(
        {
            "weight": (("subject", "delay", "trial"), weights),
            "potentiation": (
                ("subject", "delay"),
                100 * (weights[..., -1] / before - 1),
                PERCENT,
            ),
        },
        coords={
            "delay": ("delay", delays, MS),
            "trial": 1 + np.arange(p.trials),
        },
    )
    return Findings(data, outcomes.states[:: delays.size], setup.continuation("the first delay"))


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
    {"slice": {}},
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
