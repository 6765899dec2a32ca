"""The cerebellar circuit by its behaviour."""

import numpy as np
import pytest
from brian2 import ms, second

from triloop.circuits.cerebellum.microcircuit import cerebellum
from triloop.core.errors import InputError
from triloop.engine import Phase, Simulator

CUE = 1.0 * (np.arange(500) < 50)
PUBLISHED_REST = {
    "mossy": (4, 30),
    "granule": (1, 5),
    "golgi": (8, 14),
    "purkinje": (47, 100),
    "nucleus": (40, 50),
    "olive": (0.7, 1.3),
}


def cued(amplitude=CUE, **parameters):
    return cerebellum(**parameters).stimulate("mossy.input", amplitude, 200 * ms)


def run(circuit, phase, engine="native"):
    return Simulator(circuit.assembly.model, engine).run([circuit.initial_state(500)], phase)[0]


def rates(circuit, seconds=10):
    values = run(circuit, Phase(seconds, 1 * second)).state.values
    return {name: values[f"{name}.spikes"] / seconds for name in PUBLISHED_REST}


@pytest.mark.parametrize(
    "parameters", [{}, {"granule_cells": 2000}, {"granule_cells": 2000, "dt": "0.25ms"}]
)
def test_resting_rates_are_in_the_published_ranges(parameters):
    found = rates(cued(0.0, **parameters))
    for name, (low, high) in PUBLISHED_REST.items():
        assert low <= found[name].mean() <= high, name
    assert found["purkinje"].min() >= 47 and found["purkinje"].max() <= 100


def test_the_anatomy():
    circuit = cerebellum()
    wiring = circuit.initial_state(500).wiring
    assert circuit.populations["granule"].size >= 10_000
    assert set(np.bincount(wiring["mossy_granule"][1])) == {4}
    assert set(np.bincount(wiring["climbing_fibres"][1], minlength=16)) == {1}
    assert list(cerebellum("rate").anatomy.parts) == list(circuit.anatomy.parts)
    assert {f"{name}.stimulus" for name in circuit.populations} <= set(circuit.ports)


def test_weights_are_stable_through_a_thousand_trials_with_nothing_to_learn():
    circuit = cued(granule_cells=2000)
    outcome = run(circuit, Phase(1000, 600 * ms, each_trial=["purkinje.spikes", "olive.spikes"]))
    weights = outcome.state.values["parallel_fibres.w"]
    assert abs(weights.mean() - 1) < 0.03 and weights.std() < 0.1
    assert np.mean((weights < 0.01) | (weights > 1.99)) < 0.002
    simple, complex_ = ((counts[-1] - counts[-201]) / 120 for counts in outcome.each_trial.values())
    assert simple.min() > 40 and simple.max() < 110 and 0.9 < complex_.mean() < 1.1


def test_the_nucleus_is_what_holds_a_biased_olive_at_balance():
    def final_purkinje_rate(circuit):
        circuit = circuit.stimulate("olive", 0.03)
        counts = run(circuit, Phase(300, 600 * ms, each_trial=["purkinje.spikes"])).each_trial
        return np.diff(counts["purkinje.spikes"][-51:], axis=0).mean() / 0.6

    circuit = cued(granule_cells=1000, learning_rate=0.2)
    assert (
        final_purkinje_rate(circuit)
        > 40
        > 25
        > final_purkinje_rate(circuit.with_parameters(nucleus_olive_gain=0))
    )


def test_a_steady_cue_is_told_apart_in_time_only_by_the_granular_layer():
    def likeness(circuit):
        """Of the granule cells' rates 100 to 200 ms and 700 to 800 ms into the cue."""
        phase = Phase(4, 1 * second, each_step=["granule.spikes"], stride=100)
        counts = np.diff(run(circuit, phase).each_step["granule.spikes"], axis=1).sum(0)
        return np.corrcoef(counts[2], counts[8])[0, 1]

    assert likeness(cued(granule_cells=2000)) < 0.4
    assert likeness(cued(granule_cells=2000, slow_gain=0, fast_gain=4)) > 0.9


def test_golgi_cells_keep_the_code_sparse():
    circuit = cued(granule_cells=2000)
    intact, lesioned = (
        np.mean(rates(it, 2)["granule"] > 10) for it in (circuit, circuit.lesion("golgi"))
    )
    assert intact < 0.15 and lesioned > 0.3


def test_an_error_teaches_only_its_own_microzone():
    error = np.repeat([1.0, 0.0], 8)
    circuit = cued(granule_cells=2000, microzones=2).stimulate("olive.error", error, 400 * ms)
    level = run(circuit, Phase(30, 600 * ms, each_step=["output.level"])).each_step["output.level"]
    taught, other = level[-5:, 300:400].mean((0, 1))
    assert taught > 0.4 and abs(other) < 0.15


@pytest.mark.parametrize("preset", ["spiking", "rate"])
@pytest.mark.slow
def test_native_agrees_with_brian2(preset):
    sizes = {"granule_cells": 200, "purkinje_cells": 2, "golgi_cells": 10, "interneurons": 8}
    # The engines draw different noise, so the olive is told when to fire.
    circuit = cued(
        preset=preset, mossy_jitter=0, duration_spread=0, burst_threshold=0, **sizes
    ).with_equation("olive", "hazard = 2/dt * int(t > 280*ms) : Hz")
    ours, theirs = (
        run(circuit, Phase(2, 350 * ms), engine).state.values for engine in ("native", "numpy")
    )
    assert ours["parallel_fibres.w"].min() < 0.95 and ours["excitability.w"].max() > 0
    for key in (key for key in ours if not key.startswith("coupling")):
        np.testing.assert_allclose(ours[key], theirs[key], rtol=1e-7, atol=1e-9, err_msg=key)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"microzones": 3}, "shared equally"),
        ({"granule_inputs": 501}, "more than mossy_fibres"),
        ({"granule_cells": 0}, "granule_cells"),
        ({"granule_cells": 10**10}, "memory"),
        ({"dt": "2ms"}, "1ms or less"),
        ({"tau_slow_shortest": "2s"}, "tau_slow_longest"),
        ({"tau_slow_shortest": "2ms"}, "ever wider"),
        ({"olive_rate": "20Hz"}, "olive_refractory"),
    ],
)
def test_bad_parameters_are_refused(parameters, cause):
    with pytest.raises(InputError, match=cause):
        cerebellum(**parameters)
