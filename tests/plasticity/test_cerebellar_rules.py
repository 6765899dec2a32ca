"""The cerebellum's rules against closed forms."""

import numpy as np
import pytest
from brian2 import Hz, ms, second

from triloop.circuits import Anatomy, Circuit, Pathway, Population
from triloop.circuits.cerebellum.microcircuit import cerebellum
from triloop.core.parameters import Parameters
from triloop.engine import Phase, Simulator
from triloop.plasticity.cerebellar import climbing_fibre_rule, excitability_rule

RATE, TAU = 1e-3, 0.07
LAGS = np.array([-0.1, 0.02, 0.07, 0.15, 0.4])
DURATIONS = np.array([4, 8, 12])


def run(circuit, phase, state=None):
    return Simulator(circuit.assembly.model).run([state or circuit.initial_state(500)], phase)[0]


def paired_once(learning=1.0, **options):
    """Each fibre fires once, by its lag before each cell's one complex spike."""

    def firing(name, times, more="", **initial):
        equations = f"when : second (constant)\n{more}"
        return Population(
            name,
            len(times),
            equations,
            threshold="abs(t - when) < dt/2",
            initial={"when": times} | initial,
        )

    settings = {"rate": RATE * second, "balance": 1 * Hz, "tau_eligibility": TAU * second} | options
    rule = climbing_fibre_rule(mean_duration=8 * ms, **settings)
    cells = firing("cell", [0.5] * 3, "duration : second\nv : 1", duration=DURATIONS * ms)
    anatomy = Anatomy(
        0.1 * ms,
        (firing("fibre", 0.5 - LAGS), cells),
        (Pathway("pf", "fibre", "cell.v", 1.0, rule=rule),),
    )
    outcome = run(
        Circuit(Parameters(), lambda p: anatomy), Phase(1, 1 * second, {"pf.learning": learning})
    )
    return outcome.state.values["pf.w"].reshape(LAGS.size, -1) - 1


@pytest.mark.parametrize("graded", [1.0, 0.0])
def test_one_complex_spike_depresses_by_eligibility_and_duration(graded):
    eligibility = np.clip(LAGS, 0, None) / TAU**2 * np.exp(-LAGS / TAU)
    size = DURATIONS / 8 if graded else np.ones(3)
    expected = RATE * (1 - np.outer(eligibility, size))
    np.testing.assert_allclose(paired_once(graded=graded), expected, atol=0.03 * RATE)


def test_weights_keep_their_bounds_and_freeze():
    change = paired_once(rate=5 * second, w_max=1.5)
    assert change.min() == -1 and change.max() == 0.5
    assert not paired_once(learning=0.0).any()


@pytest.mark.parametrize("error", [0.3, -0.09])
def test_the_rate_preset_follows_the_delta_rule_on_average(error):
    """Δw = −rate × error × eligibility, summed over time, from nothing but complex spikes."""
    linear_olive = {
        "nucleus_olive_gain": 0,
        "olive_refractory": 0 * ms,
        "olive_synchrony": 0,
        "microzones": 200,
    }
    circuit = (
        cerebellum(
            "rate", granule_cells=300, purkinje_cells=200, learning_rate=1e-4, **linear_olive
        )
        .stimulate("mossy.input", 1.0 * (np.arange(500) < 50))
        .stimulate("olive.error", error, 200 * ms, 500 * ms)
    )
    trials, p = 200, circuit.resolved
    trace = "granule.parallel_fibres_eligibility"
    outcome = run(circuit, Phase(trials, 600 * ms, each_step=[trace]))
    integral = outcome.each_step[trace][:, 41:101].sum((0, 1)) * float(p.dt)
    expected = -p.learning_rate / 100 * float(p.olive_gain) * error * integral
    change = outcome.state.values["parallel_fibres.w"].reshape(300, 200).mean(1) - 1
    assert np.linalg.norm(change - expected) < 0.05 * np.linalg.norm(expected)


def test_excitability_grows_only_in_bursts():
    rule = excitability_rule(rate=2 * Hz, threshold=0.3, tau_burst=1 * ms, w_max=1.5, pre="x")
    source = Population("source", 2, "x : 1", "x", initial={"x": [0.2, 0.8]})
    target = Population("target", 1, "y : 1", "y", {"input": "1"})
    anatomy = Anatomy(
        1 * ms, (source, target), (Pathway("gain", "source", "target.input", 0.0, rule=rule),)
    )
    weights = run(Circuit(Parameters(), lambda p: anatomy), Phase(1, 1 * second)).state.values[
        "gain.w"
    ]
    np.testing.assert_allclose(weights, [0, 1.5 * (1 - np.exp(-2 * 0.5))], rtol=0.005)
