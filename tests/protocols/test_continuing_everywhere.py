"""Continuing is the same as not stopping, or starts again with fresh draws and true controls."""

import json

import numpy as np
import pytest
from tiny import run
from xarray.testing import assert_equal

import triloop
from triloop import InputError

pytestmark = pytest.mark.slow

ONE_COURSE = """acdc-learn acdc-dopamine three-loops dopamine-conditioning dopamine-window
distal-reward actor-critic devaluation two-step granule-expansion pursuit delta-rule xor
feedback-alignment temporal-credit compare-learners"""


@pytest.mark.parametrize(
    "name", [pytest.param(it, marks=pytest.mark.xdist_group(it)) for it in ONE_COURSE.split()]
)
def test_two_runs_are_one(name):
    assert_equal(run(name, from_=run(name, trials=2), trials=3).state, run(name, trials=5).state)


@pytest.mark.parametrize(
    ("name", "variable", "control", "options"),
    [
        ("eyeblink", "group_response", {"group": ["unpaired", "olive lesioned"]}, {"trials": 40}),
        ("blocking", "value", {"group": "control", "trial": 1}, {}),
    ],
)
def test_a_control_has_not_had_the_saved_groups_training(name, variable, control, options):
    again = run(name, from_=run(name, **options), trials=1)
    assert again.data[variable].sel(control).max() < 0.05
    assert again.data[variable].max() > 0.2
    assert "started afresh" in again.notes[-1]


@pytest.mark.parametrize(
    ("name", "variable", "control", "trials"),
    [
        ("actor-critic", "discounted_return_raw_reward", {}, 40),
        ("delayed-response", "correct_without_memory", {}, 40),
        ("devaluation", "presses", {"lesion": "dorsolateral"}, 2),
        ("latent-learning", "steps", {"group": ["always", "never"]}, 4),
        ("three-loops", "course_error", {"lesion": ["striatum", "cerebellum"]}, 4),
        ("vor", "gain", {"condition": ["gain down", "reversal"]}, 1),
        ("dopamine-window", "weight", {"delay": 600}, 3),
    ],
)
def test_the_other_groups_owe_nothing_to_the_saved_weights(name, variable, control, trials):
    """Both saved runs are as long, so the continued ones draw alike."""
    saved = (run(name, trials=trials, learning=it) for it in (True, False))
    one, other = (run(name, from_=it, trials=trials, learning=True) for it in saved)
    assert not one.state.equals(other.state)
    assert_equal(one.data[variable].sel(control), other.data[variable].sel(control))
    assert "started afresh" in one.notes[-1]


def test_planners_that_start_afresh_have_their_practice():
    first = triloop.run("two-step", subjects=100, trials=20, seed=530)
    term = triloop.run("two-step", from_=first, trials=20).data.coefficient
    assert term.sel(learner="model-based", term="reward × transition").mean() > 0.15


def test_a_schedule_that_starts_again_draws_afresh():
    design = {"partial": {"training": "40 A+ p=0.5"}}
    first = triloop.run("conditioning", design=design, subjects=1)
    second = triloop.run("conditioning", from_=first)
    third = triloop.run("conditioning", from_=second)
    assert len({tuple(it.data.reward.values.flat) for it in (first, second, third)}) == 3
    assert "fresh draws" in second.notes[-1]


def test_a_new_design_starts_all_its_groups_from_the_saved_networks():
    trained = run("conditioning", design={"only": {"training": "20 A+"}})
    tested = run("conditioning", from_=trained, design={g: {"test": "A?"} for g in "ab"}).data
    assert tested.value.min() > 0.2


def test_the_recorded_parameters_are_those_that_ran():
    saved = run("acdc-learn", then={"gain": 2}, from_trial=2, trials=3)
    for given, gain in ({}, 2), ({"gain": 0.5}, 0.5):
        result = run("acdc-learn", from_=saved, record="go.gain", **given)
        assert result.parameters["gain"] == result.data["go.gain"].values.flat[0] == gain


def halve(circuit):
    return circuit.lesion("go_action", 0.1).with_parameters(gain=circuit.resolved.gain / 2)


@pytest.mark.parametrize(
    "changes",
    [
        {"adapt": halve, "lesion": "go_action=0.1"},
        {"lesion": "inhibition=0.2", "stimulate": "go=0.1", "from_trial": 2},
        {
            "adapt": lambda c: c.from_trial(
                2, lambda it: it.with_equation("nogo_go", "dw/dt = Hz : 1")
            )
        },
    ],
)
def test_repeating_the_command_makes_each_change_once(changes):
    options = {"duration": "3s", "freeze_order": False, **changes}
    again = run("acdc-learn", from_=run("acdc-learn", trials=3, **options), trials=2, **options)
    assert_equal(again.state, run("acdc-learn", trials=5, **options).state)


def test_a_saved_lesion_stays_unless_it_is_given_again():
    saved = run("acdc-learn", lesion=["go_action=0.2", "nogo@0ms:5ms"], trials=1)
    for lesion, shares in ("go_action@0ms:1ms", {"go_action": 0.2}), ("go_action=0", {}):
        result = run("acdc-learn", from_=saved, lesion=lesion)
        assert json.loads(result.data.lesions) == shares
        assert "nogo@0ms:5ms does not go on" in result.notes[0]


def test_subjects_that_stop_on_either_side_of_a_change_are_saved():
    trials = run("acdc-learn", subjects=8).data.trials
    change = {"lesion": "inhibition=0.01", "from_trial": int(trials.min()) + 1}
    saved = run("acdc-learn", subjects=8, **change)
    assert saved.data.trials.min() < change["from_trial"] <= saved.data.trials.max()
    played = run("acdc-rescale", subjects=8, from_=saved).data.playback
    np.testing.assert_array_equal(played, saved.data.playback)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("acdc-learn", {"j_ag_mean": 3}, "only sets how a network starts out"),
        ("acdc-rescale", {"trials": 50}, "does not train saved networks"),
        ("acdc-rescale", {"control": "no-learning"}, "does not train saved networks"),
    ],
)
def test_what_cannot_reach_saved_networks_is_refused(learned, name, options, message):
    with pytest.raises(InputError, match=message):
        triloop.run(name, from_=learned, **options)


def test_a_later_change_reaches_the_groups_that_start_afresh():
    saved = run("eyeblink", trials=20)
    first = int(saved.state.trials_done[0]) + 2
    result = run("eyeblink", from_=saved, trials=3, stimulate="output=5", from_trial=first)
    assert (result.data.group_response.max("time") > 0.9).all()
    assert f"From trial {first} on: stimulus output=5." in result.notes
    assert any(f"starts with trial {first - 1}." in note for note in result.notes)


def test_a_continued_run_names_the_lesions_that_it_has():
    saved = run("eyeblink", lesion="purkinje=25%", from_trial=2)
    result = run("eyeblink", from_=saved)
    assert json.loads(result.data.lesions) == {"purkinje": 0.25} and "lesion" in result.changed


def test_returns_and_policies_are_valued_with_one_discount():
    usual, changed = run("actor-critic"), run("actor-critic", then={"discount": 0.5}, from_trial=9)
    fixed = {"chooser": ["random", "optimal"]}
    assert_equal(changed.data.policy_value.sel(fixed), usual.data.policy_value.sel(fixed))
