"""Recorded and random input to a circuit, and a delay for each synapse."""

import numpy as np
import pytest
from brian2 import Hz, ms, mV
from xarray.testing import assert_equal

import triloop
from triloop import InputError
from triloop.circuits import Pathway, Population, acdc, poisson_input, spike_trains, waveforms
from triloop.engine import Phase, Simulator

TARGET = Population("target", 2, "heard : 1", before_trial="heard = 0")


def recorded(variable, *parts, trials=3, steps=5, engine="native"):
    circuit = acdc().with_parts(*parts)
    phase = Phase(trials, steps * circuit.anatomy.dt, each_step=[variable])
    (outcome,) = Simulator(circuit.assembly.model, engine).run([circuit.initial_state()], phase)
    return outcome.each_step[variable]


@pytest.mark.parametrize("engine", ["native", "numpy"])
def test_waveforms_take_turns_and_end_at_zero(engine):
    wave = waveforms("wave", [[1, 2] * mV, [3] * mV], 2 * ms)
    found = recorded("wave.activity", wave, engine=engine)[..., 0] * 1000
    np.testing.assert_allclose(found, [[1, 1, 2, 2, 0], [3, 3, 0, 0, 0], [1, 1, 2, 2, 0]])


@pytest.mark.parametrize("engine", ["native", "numpy"])
def test_spike_trains_take_turns_and_lose_no_spike(engine):
    trains = spike_trains("cue", 2, [([1, 0, 1], [3, 1, 3.2] * ms), ([], []), ([0], [0] * ms)])
    counts = recorded("cue.spikes", trains, trials=4, engine=engine).reshape(-1, 2)
    steps, cells = np.nonzero(np.diff(counts, axis=0, prepend=0))
    assert list(zip(steps, cells, strict=True)) == [
        (1, 0),
        (3, 1),
        (4, 1),
        (10, 0),
        (16, 0),
        (18, 1),
        (19, 1),
    ]


def test_poisson_cells_fire_at_their_rates():
    cells = poisson_input("noise", 2, [10, 100] * Hz)
    counts = recorded("noise.spikes", cells, trials=1, steps=50_000)[0, -1]
    np.testing.assert_allclose(counts / 50, [10, 100], rtol=0.15)


@pytest.mark.parametrize("engine", ["native", "numpy"])
def test_each_synapse_has_its_delay(engine):
    cue = spike_trains("cue", 1, [([0], [0] * ms)])
    pathway = Pathway("axons", "cue", "target.heard", 1.0, delay=[3, 1] * ms)
    heard = recorded("target.heard", cue, TARGET, pathway, trials=1, engine=engine)[0]
    assert list(heard.argmax(axis=0)) == [3, 1]


def test_drawn_delays_are_each_subjects_own_and_continue():
    def adapt(circuit):
        def delays(streams):
            return streams("delays").uniform(50, 300, 2) * ms

        target = Population("target", 2, "heard : 1")
        axons = Pathway("axons", "noise", "target.heard", 1.0, delay=delays)
        return circuit.with_parts(poisson_input("noise", 1, 100 * Hz), target, axons)

    def run(**options):
        return triloop.run("acdc-learn", adapt=adapt, targets="100ms", subjects=3, **options)

    first = run(trials=1)
    assert_equal(run(from_=first, trials=1).state, run(trials=2).state)
    assert len(set(first.state["target.heard"].diff("target.heard element").values.ravel())) > 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: poisson_input("a", 1, 5), "in Hz"),
        (lambda: waveforms("a", [[1, np.nan]], 1 * ms), "missing value"),
        (lambda: waveforms("a", [[1] * mV, [1]], 1 * ms), "physical unit"),
        (lambda: spike_trains("a", 2, [([2], [1] * ms)]), "from 0 to 1"),
        (lambda: spike_trains("a", 2, [([0], [1])]), "unit of time"),
        (
            lambda: recorded(
                "target.heard",
                poisson_input("a", 1, 5 * Hz),
                TARGET,
                Pathway("axons", "a", "target.heard", 1.0, delay=[1, 2, 3] * ms),
            ),
            "each of its 2 synapses",
        ),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
