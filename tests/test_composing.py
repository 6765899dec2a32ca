"""The right values of lesions, of changes from a trial on, and of the groups that get them."""

import json

import brian2
import numpy as np
import pytest
from brian2 import Hz, ms, mV
from tiny import run, same
from xarray.testing import assert_equal

import triloop
from triloop import InputError
from triloop.circuits import Pathway, Population, Wire, acdc, cerebellum, striatum
from triloop.engine import Phase, Simulator
from triloop.plasticity import Rule


def trace(circuit, variable, duration=300 * ms, engine="native", trials=1):
    phase = Phase(trials, duration, each_step=[variable])
    (outcome,) = Simulator(circuit.assembly.model, engine).run([circuit.initial_state()], phase)
    return outcome.each_step[variable][-1]


def with_ramp(size=1):
    ramp = Population("ramp", size, "dx/dt = 1/second : 1", "x", before_trial="x = 0.1")
    return striatum(dt=1 * ms).with_parts(ramp)


RAMP = 0.1 + 0.001 * np.arange(1, 301)


@pytest.mark.parametrize("engine", ["native", "numpy"])
def test_half_of_a_rate_unit_gives_half_the_output_even_if_it_integrates(engine):
    halved = trace(with_ramp().lesion("ramp", 0.5), "ramp.x", engine=engine, trials=2)
    np.testing.assert_allclose(halved[:, 0], RAMP / 2)


@pytest.mark.parametrize("share", [0.05, 0.5, 0.8])
def test_a_population_loses_exactly_its_share(share):
    left = trace(with_ramp(7).lesion("ramp", share), "ramp.x")
    np.testing.assert_allclose(left.mean(axis=1), (1 - share) * RAMP)
    assert (left[-1] == 0).sum() == int(7 * share)


def test_lesions_of_one_part_add_up_in_each_window():
    circuit = with_ramp().lesion("ramp", 0.25, 50 * ms, 150 * ms).lesion("ramp", 0.1)
    circuit = circuit.lesion("ramp", 0.5, 100 * ms, 200 * ms)
    left = np.repeat([0.9, 0.65, 0.15, 0.4, 0.9, 0.9], 50)
    np.testing.assert_allclose(trace(circuit, "ramp.x")[:, 0], left * RAMP)


def test_half_of_dopamine_is_half_its_rate():
    options = {"task": "bandit", "record": "dopamine.activity", "trials": 2}
    whole, half = (
        run("actor-critic", lesion=it, **options).data["dopamine.activity"].values.flat[0]
        for it in (None, {"dopamine": 0.5})
    )
    assert half == whole / 2 > 0


@pytest.mark.parametrize("lesions", [["go@0ms:100ms", "go@500ms:600ms"], ["go", "go@0ms:1ms"]])
def test_two_lesions_of_one_part_both_act(lesions):
    both = run("acdc-learn", lesion=lesions, trials=3)
    assert same(both, run("acdc-learn", lesion=lesions[::-1], trials=3))
    assert not same(both, run("acdc-learn", lesion=lesions[1], trials=3))
    assert (both.data.go.sel(time=slice(100)) == 0).all()


def test_a_silenced_cell_does_not_make_up_for_its_spikes():
    circuit = cerebellum(granule_cells=100).lesion("mossy", 1, 0 * ms, 200 * ms)
    spikes = trace(circuit, "mossy.spikes").mean(axis=1)
    assert spikes[199] == 0 and spikes[-1] == pytest.approx(15 * 0.1, rel=0.1)


def test_a_timed_lesion_leaves_learning_alone_outside_its_window():
    def weights(lesion):
        return run("xor", lesion=lesion).state["input_hidden.w"]

    assert not weights("hidden@0ms:100ms").equals(weights("hidden"))


@pytest.mark.parametrize(
    ("name", "change", "variable", "group"),
    [
        ("eyeblink", {"lesion": "olive@0ms:10ms"}, "group_response", {"group": "olive lesioned"}),
        (
            "eyeblink",
            {"lesion": "olive=0.1", "from_trial": 2},
            "group_purkinje_rate",
            {"group": "olive lesioned"},
        ),
        (
            "devaluation",
            {"lesion": "dorsolateral=0.1", "from_trial": 2},
            "presses",
            {"lesion": "dorsolateral"},
        ),
        (
            "two-step",
            {"then": {"w": 0.9}, "from_trial": 20},
            "stay",
            {"learner": ["model-free", "model-based"]},
        ),
        (
            "latent-learning",
            {"then": {"w": 0.9}, "from_trial": 2},
            "steps",
            {"controller": "habit alone"},
        ),
        ("vor", {"then": {"tau_eligibility": "50ms"}, "from_trial": 2}, "slip", {"trace": "short"}),
    ],
)
def test_what_defines_a_group_survives(name, change, variable, group):
    usual, changed = run(name), run(name, **change)
    assert not same(usual, changed)
    assert_equal(changed.data[variable].sel(group), usual.data[variable].sel(group))


def test_an_adaptation_follows_the_parameters_of_each_group_and_trial():
    def same_rule_anew(circuit):
        rule = circuit.pathways["parallel_fibres"].rule
        return circuit.with_rule("parallel_fibres", rule)

    assert same(run("vor", adapt=same_rule_anew), run("vor"))

    def depleted(circuit):
        return circuit.lesion("go_action", circuit.resolved.loss)

    protocol = triloop.get_protocol("acdc-learn").adapted(depleted, loss=0.0)
    later = run(protocol, then="loss=0.3", from_trial=3)
    assert same(later, run("acdc-learn", lesion="go_action=0.3", from_trial=3))


def test_an_adaptations_own_random_numbers_are_drawn_once():
    rng = np.random.default_rng(0)

    def noisy(circuit):
        return circuit.stimulate("go", rng.normal(0, 0.01, 6))

    options = {"adapt": noisy, "record": "go.stimulus", "record_trials": "1,3"}
    given = run("acdc-learn", then={"gain": 2}, from_trial=2, **options).data["go.stimulus"]
    np.testing.assert_array_equal(given[:, 0], given[:, 1])


def test_a_parameter_can_change_back():
    def for_a_while(circuit):
        faster = circuit.from_trial(2, lambda c: c.with_parameters(gain=2))
        return faster.from_trial(3, lambda c: c.with_parameters(gain=1))

    result = run("acdc-learn", adapt=for_a_while, record="go.gain", record_trials="1,2,3")
    assert result.data["go.gain"].values[0, :, 0, 0].tolist() == [1, 2, 1]
    assert json.loads(result.data.later_parameters)["2"]["gain"] == 2


def test_rates_in_hertz_follow_a_later_change():
    def rest(**change):
        data = run("dopamine-conditioning", trials=4, **change).data
        return data.training_dopamine.sel(time=slice(0)).mean("time").values[0]

    np.testing.assert_allclose(rest(then={"dopamine_gain": "10Hz"}, from_trial=3), 5)
    np.testing.assert_allclose(rest(then={"dopamine_baseline": "8Hz"}, from_trial=3), [5, 5, 8, 8])


def test_a_change_reaches_every_group_or_is_named():
    lesioned = run("acdc-dopamine", lesion="go")
    assert lesioned.data.onset.isnull().all() and not lesioned.notes
    assert (
        "The lesion of striatal_critic is left out"
        in run("acdc-dopamine", lesion="striatal_critic").notes[-1]
    )

    def faster(circuit):
        return circuit.with_equation("input_hidden", "dw/dt = 2 * rate * pre * error / dt : 1")

    usual, result = run("feedback-alignment"), run("feedback-alignment", adapt=faster)
    differs = (result.data.error != usual.data.error).any(("subject", "trial"))
    assert differs.all("task").values.tolist() == [True, True, False]
    assert "input_hidden is left out" in result.notes[-1] and "shallow" in result.notes[-1]


def test_with_a_task_given_only_that_task_runs():
    data = run("actor-critic", task="bandit", stimulate="dopamine=0.3").data
    assert "corridor_steps" not in data and np.isfinite(data.policy).all()


@pytest.mark.parametrize("engine", ["native", "numpy"])
def test_brian2s_preferences_change_no_result(engine, monkeypatch, tmp_path):
    options = {"targets": "60ms,120ms", "trials": 3, "engine": engine}
    usual = run("acdc-learn", **options)
    monkeypatch.setenv("TRILOOP_CACHE", str(tmp_path))
    monkeypatch.setitem(brian2.prefs, "core.default_float_dtype", np.float32)
    backwards = brian2.prefs["core.network.default_schedule"][::-1]
    monkeypatch.setitem(brian2.prefs, "core.network.default_schedule", backwards)
    assert same(run("acdc-learn", **options), usual)
    assert brian2.prefs.core.default_float_dtype is np.float32


def test_a_port_can_be_driven():
    circuit = cerebellum("rate", granule_cells=50).stimulate("mossy.input", 0.5)
    circuit, ramp = circuit.with_driven("mossy.input"), np.linspace(0, 1, 4)
    simulator = Simulator(circuit.assembly.model)
    phase = Phase(1, 20 * ms, drive={"mossy.input": ramp}, each_step=["mossy.activity"])
    (driven,) = simulator.run([circuit.initial_state()], phase)
    np.testing.assert_allclose(driven.each_step["mossy.activity"][0, :, 0], 15 + 110 * (ramp + 0.5))
    (after,) = simulator.run([driven.state], Phase(1, 5 * ms))
    np.testing.assert_allclose(after.state.values["mossy.activity"], 15 + 110 * 0.5)


def test_a_wire_from_a_subexpression_keeps_the_sources_parameters():
    source = Population("source", 1, "x = 2 * slope : 1", parameters={"slope": 3})
    reader = Population(
        "reader", 1, "y : 1", ports={"seen": "1"}, parameters={"slope": 5}, each_step="y = seen"
    )
    circuit = acdc().with_parts(source, reader, Wire("source.x", "reader.seen"))
    assert (trace(circuit, "reader.y", 2 * ms) == 6).all()
    copy = Population("copy", 28, "y : 1", ports={"seen": "1"}, each_step="y = seen")
    assert trace(acdc().with_parts(copy, Wire("cortex.rate", "copy.seen")), "copy.y").max() > 0.9


def swap_the_rule(circuit):
    return circuit.with_rule("recurrent", Rule("still"))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("acdc-learn", {"lesion": "go@5s:6s"}, "lesion of go starts at 5000ms"),
        ("acdc-learn", {"stimulate": "go=1@5s:6s", "from_trial": 2}, "every trial is over"),
        ("acdc-learn", {"lesion": "go_action@10ms:10.4ms"}, "no whole time step"),
        ("two-step", {"stimulate": "dopamine=1@0ms:100ms"}, "no whole time step"),
        ("two-step", {"w": 0.5, "control": "no-planner"}, "control sets w"),
        ("two-step", {"then": "w=0.5", "from_trial": 9, "control": "no-planner"}, "control sets w"),
        ("two-step", {"lesion": "race=0.5"}, "only all of it"),
        ("two-step", {"lesion": "relay"}, "carries nothing"),
        ("delayed-response", {"then": "dopamine_baseline=10Hz", "from_trial": 2}, "cannot change"),
        ("eyeblink", {"then": "granule_inputs=3", "from_trial": 2}, "wiring of mossy_granule"),
        ("eyeblink", {"lesion": "olive=0.01"}, "none of olive"),
        ("acdc-sustain", {"then": "j_na=2", "from_trial": 2}, "needs one value"),
        ("acdc-learn", {"onset_rate": "1/s"}, "no effect with timing_rule=interval"),
        ("blocking", {"critic_cells": 5}, "no effect with cells=rate"),
        ("actor-critic", {"sweeps": 5}, "no effect without a planner"),
        ("acdc-learn", {"adapt": swap_the_rule, "tau_trace": "5ms"}, "adaptation replaces"),
        (
            "acdc-learn",
            {"adapt": lambda c: c.with_parameters(trials=3), "trials": 5},
            "adaptation replaces",
        ),
        ("acdc-learn", {"adapt": lambda c: c.with_parts("junk")}, "got a str"),
        (
            "acdc-learn",
            {"adapt": lambda c: c.with_parts(brian2.PoissonGroup(1, 1 * Hz))},
            "PoissonGroup",
        ),
        ("acdc-learn", {"adapt": lambda c: c.with_equation("go", "", gain=2)}, "is a variable"),
        ("acdc-learn", {"adapt": lambda c: c.stimulate("go", 5 * mV)}, "value is in volt"),
        (
            "acdc-learn",
            {"adapt": lambda c: c.with_parts(Pathway("p", "go", "go.excitation", 1 * mV))},
            "in volt",
        ),
        (
            "acdc-learn",
            {"adapt": lambda c: c.with_parts(Wire("inhibition.inh", "recurrent.reward"))},
            "no rule there",
        ),
        (
            "conditioning",
            {"design": {"g": {"a": "9 TONE+", "b": "NOTE?"}}},
            "write T for one cue, or ENOT",
        ),
    ],
)
def test_what_would_have_no_effect_is_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        run(name, **options)


def test_a_circuit_that_changes_later_is_not_built_as_if_it_did_not():
    with pytest.raises(InputError, match="from a trial on"):
        acdc().from_trial(3, lambda later: later.lesion("go")).build()


@pytest.mark.parametrize(
    ("vary", "options"),
    [({"w": "0,0.5,1"}, {"control": "no-planner"}), ({"seed": "1,2"}, {"seed": 3})],
)
def test_a_sweep_refuses_what_is_set_and_varied(vary, options):
    with pytest.raises(InputError, match="varied"):
        triloop.sweep("two-step", vary, **options)


def test_a_sweep_of_lesions_can_wait_for_a_trial():
    options = {"from_trial": 3, "trials": 4, "subjects": 1, "jobs": 1}
    onset = triloop.sweep("acdc-learn", {"lesion": "none,go"}, **options).data.onset
    assert onset.notnull().any(("subject", "action")).values.tolist() == [
        [1, 1, 1, 1],
        [1, 1, 0, 0],
    ]
