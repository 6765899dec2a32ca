import brian2
import numpy as np
import pytest
from brian2 import ms
from toy import TOY

import triloop
from triloop import InputError
from triloop.circuits import Pathway, Population, acdc, fixed_in_degree
from triloop.plasticity import Rule


def first_onset(learned, adapt):
    result = triloop.run("acdc-learn", from_=learned, trials=0, subjects=1, adapt=adapt)
    return float(result.data.playback[0, 0])


def test_adapting_leaves_the_original_alone_and_survives_new_parameters():
    base = acdc()
    edited = base.with_equation("nogo", "dn/dt = (excitation - n) / tau : 1").lesion("nogo_go")
    larger = edited.with_parameters(actions=9)
    assert "- n" not in base.populations["nogo"].equations and not base.anatomy.lesions
    assert larger.populations["nogo"].size == 9 and "- n" in larger.populations["nogo"].equations
    assert larger.anatomy.lesions == {"nogo_go": 1}


def test_stimulation_acts_in_its_window(learned):
    assert first_onset(learned, lambda c: c.stimulate("go", -0.8, 50 * ms, 80 * ms)) == 230


def test_a_partial_lesion_of_a_pathway_slows_the_ramp(learned):
    # The drive falls from 1 - 0.2 to 0.6 - 0.2.
    assert first_onset(learned, lambda c: c.lesion("cortex_go", 0.4)) == pytest.approx(400, abs=4)


@pytest.mark.parametrize("part", ["cortex", "go", "action", "recurrent", "go_action"])
def test_a_lesion_abolishes_the_sequence(learned, part):
    assert np.isnan(first_onset(learned, lambda c: c.lesion(part)))


def test_a_users_rule_learns_and_is_switched_off_in_playback():
    growth = Rule("growth", "dw/dt = rate : 1", parameters={"rate": 0.001 / ms})
    result = triloop.run(
        "acdc-learn", subjects=1, trials=2, adapt=lambda c: c.with_rule("action_nogo", growth)
    )
    np.testing.assert_allclose(result.state["action_nogo.w"], 1 + 2 * 1.05)


def test_a_new_pathway_leaves_other_initial_weights_alone():
    extra = Population("extra", 2, "y : 1", "y"), Pathway("new", "extra", "go.excitation", 1.0)
    before, after = (c.initial_state(4, 1).values for c in (acdc(), acdc().with_parts(*extra)))
    for key in ("cortex_go.w", "go_action.w", "cortex.own_cue"):
        np.testing.assert_array_equal(before[key], after[key])


def test_built_objects_run_in_a_plain_brian2_network(monkeypatch):
    monkeypatch.setitem(brian2.prefs, "codegen.target", "numpy")
    model = acdc(actions=1).build(seed=1)
    monitor = brian2.StateMonitor(model.groups["action"], "a", 0, dt=1 * ms)
    brian2.Network(*model.objects, monitor).run(350 * ms, namespace={})
    assert 200 < np.argmax(monitor.a[0] > 0.5) < 340


@pytest.mark.parametrize(
    ("adapt", "message"),
    [
        (lambda c: c.lesion("cortx"), "Did you mean 'cortex'"),
        (lambda c: c.with_rule("recurent", None), "Did you mean 'recurrent'"),
        (lambda c: c.stimulate("go.gain", 1), "Unknown port"),
        (lambda c: c.stimulate("go", 1, 0, 5), "with a unit"),
        (lambda c: c.stimulate("go", 1, name="x; exit(1)"), "letters, digits"),
        (lambda c: c.with_equation("go", "dg/dt = -g : 1"), "equations of go"),
        (lambda c: c.with_equation("go", "dg/dt = -g / tua : 1"), "equations of go.*tua"),
        (lambda c: c.with_equation("go", "dg/dt = (-g / tau : 1"), "equations of go"),
        (lambda c: None, "must return a circuit"),
    ],
)
def test_mistakes_are_named(adapt, message):
    with pytest.raises(InputError, match=message):
        triloop.run("acdc-learn", adapt=adapt)


def test_a_joined_circuit_keeps_its_taps():
    joined = TOY.with_circuit(TOY.with_taps("sum.total"), prefix="guest_")
    assert joined.anatomy.taps == ("guest_sum.total",)


def test_impossible_counts_are_refused():
    with pytest.raises(InputError, match="5 inputs from 3 sources"):
        fixed_in_degree("link", 3, 2, 5)
    with pytest.raises(InputError, match="count from 1"):
        TOY.at_trial(0)
