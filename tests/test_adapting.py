"""Changing and recording a protocol's circuit from outside the package."""

import runpy

import numpy as np
import pytest
from brian2 import ms, mV
from xarray.testing import assert_equal

import triloop
from triloop import InputError
from triloop.circuits import Pathway, Population, Wire, acdc, striatum
from triloop.engine import Phase, Simulator
from triloop.plasticity import Rule

NOISY = {"subjects": 2, "trials": 12, "go_noise": 0.05, "seed": 520, "freeze_order": False}


@pytest.fixture(scope="module")
def plain():
    return triloop.run("acdc-learn", **NOISY)


@pytest.mark.parametrize(
    "change",
    [
        {"lesion": "go_action=0.3"},
        {"lesion": "cortex=0.5"},
        {"stimulate": "go=0.3@0ms:100ms"},
        {"then": {"threshold": 0.3}},
        {"then": {"gain": 1.5}},
    ],
)
def test_a_change_waits_for_its_trial_and_outlasts_a_continuation(plain, change, tmp_path):
    whole = triloop.run("acdc-learn", from_trial=7, **change, **NOISY).data.onset
    assert_equal(whole[:, :6], plain.data.onset[:, :6])
    assert not whole[:, 6].equals(plain.data.onset[:, 6])
    for first in (4, 9):
        options = NOISY | {"trials": first, "out": tmp_path / str(first)}
        triloop.run("acdc-learn", from_trial=7, **change, **options)
        rest = triloop.run("acdc-learn", from_=options["out"], trials=12 - first).data.onset
        np.testing.assert_array_equal(rest, whole[:, first:])


def test_a_rule_can_be_swapped_in_the_middle(plain):
    def frozen(circuit):
        return circuit.from_trial(3, lambda later: later.with_parameters(interval_rate=0))

    weights = triloop.run("acdc-learn", adapt=frozen, **NOISY).data.go_action_weight
    after_two = triloop.run("acdc-learn", **NOISY | {"trials": 2}).data.go_action_weight
    assert_equal(weights, after_two)


def test_a_change_that_never_comes_is_noted():
    result = triloop.run("acdc-learn", lesion="go", from_trial=5000, subjects=1)
    assert "never came" in result.notes[-1]


def test_recording_changes_nothing_and_reaches_any_variable(plain, tmp_path):
    names = ["go.g", "go.drive", "go.excitation", "go_action.w", "teacher.onset"]
    triloop.run("acdc-learn", record=names, record_trials=[2, 12], out=tmp_path, **NOISY)
    data = triloop.load(tmp_path).data
    assert_equal(data[list(plain.data)], plain.data)
    last = data.isel(recorded_time=-1).sel(recorded_trial=12)
    np.testing.assert_allclose(last["teacher.onset"], data.onset.sel(trial=12))
    assert data["teacher.onset"].units == "ms"
    before_nogo = data.sel(recorded_time=30, recorded_trial=12)
    np.testing.assert_allclose(
        before_nogo["go.drive"][:, 0], before_nogo["go.excitation"][:, 0] - 0.2
    )


def test_recording_keeps_a_stopping_rule_and_a_stride():
    for name in ("acdc-learn", "dopamine-conditioning"):
        usual = triloop.run(name, subjects=2).data
        recorded = triloop.run(name, subjects=2, record="cortex.x", record_trials="3,5,6,7").data
        assert_equal(recorded[list(usual)], usual)
        assert recorded["cortex.x"].sel(recorded_trial=3).max() > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"record": "go.gg"}, "Did you mean 'go.g'"),
        ({"record": "go.g", "record_trials": 9999}, "Nothing was recorded"),
        ({"record_trials": 1}, "needs a variable"),
        ({"then": {"gain": 2}}, "needs from_trial"),
        ({"from_trial": 3}, "needs a lesion"),
        ({"from_trial": 3, "then": {"tolerance": "9ms"}}, "cannot change in a run"),
        ({"from_trial": 3, "then": {"j_ag_mean": 3}}, "cannot change in a run"),
        ({"from_trial": 3, "then": {"cluster_size": 5}}, "size and time step"),
        ({"lesion": "go=2"}, "from 0 to 1"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        triloop.run("acdc-learn", subjects=1, **options)


@pytest.mark.parametrize(
    "mistake",
    [
        "dn/dt = excitation - n : 1",
        "dn/dt = (excitation - n) / tua : 1",
        "dn/dt = (excitation - n / tau : 1",
        "dn/dt = (excitation - n) / tau",
    ],
)
def test_a_mistake_is_shown_on_the_users_line(mistake, tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(
        f'import triloop\nMINE = """\n{mistake}\n"""\ndef adapt(c):\n'
        '    c = c.with_equation("nogo", MINE)\n    return c.with_equation("go", "more : 1")\n'
        'protocol = triloop.get_protocol("acdc-learn").adapted(adapt)\n'
    )
    with pytest.raises(InputError, match="equations of nogo") as raised:
        triloop.run(file)
    # Text that cannot be parsed fails in the call itself.
    parses = mistake.endswith(": 1") and mistake.count("(") == mistake.count(")")
    shown = f"line 3: {mistake}" if parses else 'line 6: c = c.with_equation("nogo", MINE)'
    assert str(raised.value).endswith(f"mine.py, {shown}")


def test_a_mistake_in_a_rule_is_shown_too():
    rule = Rule("wrong unit", "dw/dt = pre * post : 1")
    with pytest.raises(InputError, match=r'test_adapting\.py, line \d+: rule = Rule\("wrong'):
        triloop.run("acdc-learn", adapt=lambda circuit: circuit.with_rule("recurrent", rule))


def test_an_adaptation_declares_parameters_with_units():
    protocol = triloop.get_protocol("acdc-learn").adapted(
        lambda c: c, reversal=-70 * mV, lag=5 * ms
    )
    described = repr(triloop.describe(protocol, reversal="-0.06V", lag="1s"))
    assert "-60mV" in described and "1000ms" in described
    with pytest.raises(InputError, match="needs a unit"):
        triloop.describe(protocol, reversal=3)


@pytest.mark.parametrize("name", [entry["name"] for entry in triloop.list_protocols()])
def test_every_protocol_has_a_start_and_a_description(name, tmp_path):
    protocol = runpy.run_path(str(triloop.new(tmp_path / "my idea.py", like=name)))["protocol"]
    described = triloop.describe(protocol, strength=2)
    assert "strength * (" in described.markdown() and "strength = 2.0" in described.markdown()
    with pytest.raises(InputError, match="exists"):
        triloop.new(tmp_path / "my idea.py", like=name)


def test_a_start_gives_the_original_until_it_is_changed(tmp_path):
    file = triloop.new(tmp_path / "mine.py", like="blocking")
    original, same = (triloop.run(it, subjects=1).data.response for it in ("blocking", file))
    np.testing.assert_allclose(same, original)
    assert not np.allclose(triloop.run(file, subjects=1, strength=0.1).data.response, original)
    saved = triloop.describe(file).save(tmp_path / "methods.md")
    assert "corticostriatal" in saved.with_suffix(".svg").read_text()


def test_coupled_circuits_keep_their_own_time_steps():
    def stepped(circuit, name, stride):
        phase = Phase(1, 400 * ms, each_step=[name], stride=stride)
        return (
            Simulator(circuit.assembly.model)
            .run([circuit.initial_state()], phase)[0]
            .each_step[name]
        )

    critic = striatum().stimulate("reward", 1.0, 100 * ms, 200 * ms)
    coupled = acdc().with_circuit(critic, Wire("v_release.level", "go.modulation"), prefix="v_")
    alone = stepped(critic, "release.level", 1)
    assert alone.max() > 0.5
    np.testing.assert_allclose(stepped(coupled, "v_release.level", 5), alone)
    assert not np.allclose(stepped(coupled, "go.g", 1), stepped(acdc(), "go.g", 1))
    with pytest.raises(InputError, match="Two parts of the circuit are named 'cortex'"):
        acdc().with_circuit(critic)


def test_delayed_spikes_are_saved_with_a_result(tmp_path):
    def echoing(circuit):
        ticks = Population("ticks", 1, "dv/dt = 0.13/ms : 1", threshold="v > 1", reset="v = 0")
        echo = Pathway("echo", "ticks", "heard.count", 1.0, delay=30 * ms)
        return circuit.with_parts(ticks, Population("heard", 1, "count : 1"), echo)

    options = {"adapt": echoing, "subjects": 1}
    whole = triloop.run("acdc-learn", trials=4, **options)
    triloop.run("acdc-learn", trials=2, out=tmp_path, **options)
    rest = triloop.run("acdc-learn", trials=2, from_=tmp_path, **options)
    assert rest.state["heard.count"] == whole.state["heard.count"] < whole.state["ticks.spikes"]


def test_a_later_change_reaches_every_group_at_the_same_trial():
    options = {"preset": "rate", "granule_cells": 200, "subjects": 1, "quick": True}
    usual = triloop.run("vor", **options).data.gain
    changed = triloop.run("vor", lesion="nucleus", from_trial=3, **options).data.gain
    assert_equal(changed[..., :2], usual[..., :2])
    assert (changed[..., 2] != usual[..., 2]).all()

    usual = triloop.run("xor", subjects=1, trials=50).data.error
    changed = triloop.run("xor", subjects=1, trials=50, lesion="feedback", from_trial=20).data.error
    assert (changed != usual).any("trial").sum() >= 2
