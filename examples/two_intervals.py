"""One cerebellum learns two cues with different intervals, and times a blink to each."""

import numpy as np
from brian2 import ms

import triloop
from triloop.circuits import cerebellum
from triloop.experiment import Claim, Protocol, Pulse, Rate, Trace, Trial, in_ms, mean_within
from triloop.tasks.cerebellum import with_eyelid

WINDOW = (-200 * ms, 1000 * ms)


def experiment(naive):
    p = naive.parameters
    paired, probes = [], []
    for k, (name, interval) in enumerate({"tone": p.short, "light": p.long}.items()):
        cs = Pulse("mossy.input", np.arange(p.mossy_fibres) * 10 // p.mossy_fibres == k)
        us = Pulse("eyelid.puff", 400, start=interval, duration=20 * ms)
        paired.append(Trial(f"{name} and puff", cs, us, window=WINDOW))
        probes.append(Trial(name, cs, window=WINDOW, learning=False) * 5)
    trained = naive.adapted(with_eyelid).run(paired * p.trials).cohort
    record = {"closure": Trace("eyelid.closure"), "purkinje": Rate("purkinje")}
    data = trained.run(probes, record, every=10 * ms).binned.groupby("kind").mean(keep_attrs=True)
    return data.assign(interval=("kind", [in_ms(p.long), in_ms(p.short)]))


def claims(data):
    miss = abs(data.closure.idxmax("time") / data.interval - 1).max("kind")
    expected = "for both cues, the blink peaks within 25% of the interval from the time of the puff"
    return [Claim.of("timing", expected, mean_within(miss, high=0.25), control="no-learning")]


protocol = Protocol.of(
    "two-intervals",
    cerebellum("rate"),
    experiment,
    claims=claims,
    trials=40,
    short=250 * ms,
    long=600 * ms,
)

if __name__ == "__main__":
    triloop.main(protocol)
