"""The cerebellum's rates, its stability, and its claims on seeds that were not used in tuning."""

import numpy as np
from brian2 import ms, second
from cerebellum_peers import CELLS
from measuring import claims_of

from triloop.circuits.cerebellum.microcircuit import cerebellum
from triloop.engine import Phase, Simulator
from triloop.protocols.cerebellum.common import cue_pattern
from triloop.protocols.cerebellum.eyeblink import EyeblinkParameters

SEED = 3000

RUNS = [
    *(
        (name, {"preset": preset})
        for preset in ("spiking", "rate")
        for name in ("pursuit", "eyeblink", "vor")
    ),
    ("granule-expansion", {}),
]
ENDS = [("eyeblink", {"isi": isi}) for isi in ("250ms", "750ms")]
VARIANTS = [
    *(("eyeblink", {"isi": f"{isi}ms"}) for isi in (100, 375, 625)),
    *(("eyeblink", {"granule_cells": cells, "subjects": 1}) for cells in (2000, 100_000)),
    ("eyeblink", {"dt": "0.5ms", "subjects": 1}),
    ("eyeblink", {"control": "fixed-nucleus"}),
    ("pursuit", {"control": "ungraded"}),
    ("granule-expansion", {"control": "fixed-cells"}),
]


def rates_and_stability() -> None:
    """100 s of rest, and then 1,000 trials of a cue with nothing to learn."""
    usual = EyeblinkParameters()
    cue = cue_pattern(usual.mossy_fibres, usual.cue_share)
    circuit = cerebellum().stimulate("mossy.input", cue, 500 * ms, name="cue")
    simulator, state = Simulator(circuit.assembly.model), circuit.initial_state(SEED)
    (rest,) = simulator.run([state], Phase(1, 100 * second, {"mossy.cue_amplitude": 0}))
    print(*(f"{n} {rest.state.values[f'{n}.spikes'].mean() / 100:.2f} Hz" for n in CELLS), sep="; ")
    for block in range(4):
        phase = Phase(250, 1 * second, each_trial=["purkinje.spikes"])
        (outcome,) = simulator.run([state], phase)
        state = outcome.state
        w = state.values["parallel_fibres.w"]
        rates = np.diff(outcome.each_trial["purkinje.spikes"], axis=0).mean(0)
        print(
            f"after {250 * (block + 1)} trials: weights {w.mean():.3f} ± {w.std():.3f}, "
            f"{np.mean((w < 0.01) | (w > 1.99)):.2%} at a bound; Purkinje cells "
            f"{rates.min():.0f} to {rates.max():.0f} Hz; "
            f"excitability {state.values['excitability.w'].mean():.3f}",
            flush=True,
        )


if __name__ == "__main__":
    rates_and_stability()
    for name, options in RUNS + ENDS + VARIANTS:
        claims_of(name, seed=SEED, **options)
