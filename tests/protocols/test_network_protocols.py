"""Claims on seeds that were not used in tuning, their controls, and the protocols' options."""

import numpy as np
import pytest
from claims import assert_holds_and_fails_under_controls
from commands import invoke

import triloop
from triloop import InputError, SimulationError

# A control's run is kept small, with options that leave its claims judged.
SMALL = {"no-recurrence": {"trials": 1}, "unit-gain": {"trials": 1}}


@pytest.mark.parametrize(
    "name", ["delta-rule", "xor", "feedback-alignment", "temporal-credit", "compare-learners"]
)
@pytest.mark.slow
def test_claims_hold_and_fail_under_their_controls(name):
    result = triloop.run(name, seed=507)
    assert_holds_and_fails_under_controls(
        result, name, lambda control: {"subjects": 1, **SMALL.get(control, {})}, seed=507
    )
    if name == "feedback-alignment":
        assert result.data.angle.sel(learner="backpropagation").max(skipna=False) < 1e-6
    if name == "temporal-credit":
        np.testing.assert_allclose(result.data.gradient, result.data.exact_gradient, 1e-9)


@pytest.mark.parametrize(
    ("name", "weights"), [("xor", "input_hidden.w"), ("temporal-credit", "recurrent.w")]
)
def test_two_runs_in_a_row_are_one_long_run(name, weights):
    options = {"seed": 508, "subjects": 1}
    first = triloop.run(name, trials=10, **options)
    both = triloop.run(name, from_=first).state[weights]
    assert (both != first.state[weights]).all()
    np.testing.assert_array_equal(both, triloop.run(name, trials=20, **options).state[weights])


def test_a_users_table_is_learned_and_continued(tmp_path):
    points = np.random.default_rng(509).normal(size=(400, 2))
    rows = [f"{x:.2f};{1000 * y:.1f};{'=same' if x * y > 0 else '$other'}" for x, y in points]
    file, out = tmp_path / "cells $1$.csv", tmp_path / "out"
    file.write_text("\n".join(["Recorded in May", "x;y;Kind", *rows]).replace(".", ","))
    settings = f"--set=data={file}", "--set=label=kind", "--set=trials=3"
    assert invoke("run", "compare-learners", *settings, "--subjects=2", "--out", out).exit_code == 0
    result = triloop.load(out)
    assert "400 rows, 2 features, 2 classes" in result.notes[0]
    assert result.claims[0].holds is None
    error = result.data.error.sel(task="data")
    delta, *others = error.isel(trial=-1).mean("subject").values
    assert delta > 30 and max(others) < 15
    again = triloop.run("compare-learners", from_=out, trials=1).data.error.sel(task="data")
    continued = {"learner": "backpropagation"}
    np.testing.assert_array_equal(again.sel(continued)[:, 0], error.sel(continued)[:, -1])


def test_a_lesion_reaches_every_learner_that_has_the_part():
    data = triloop.run("compare-learners", lesion="hidden", trials=1, subjects=1, seed=510).data
    delta, *others = data.error.sel(task="data", trial=1, subject=0).values
    assert delta < 15 and min(others) > 85


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("delta-rule", {"hidden": 3}, "needs hidden=0"),
        ("delta-rule", {"patterns": 21}, "as many inputs"),
        ("xor", {"hidden": 0}, "needs a hidden layer"),
        ("xor", {"trials": 10**12}, "Too large"),
        ("feedback-alignment", {"feedback": "none"}, "feedback to it"),
        ("temporal-credit", {"dt": "20ms"}, "longer than tau_unit"),
        ("temporal-credit", {"delays": "1000s"}, "limited to"),
        ("compare-learners", {"data": "absent.csv"}, "No such file"),
        ("compare-learners", {"label": "kind"}, "data=FILE"),
    ],
)
def test_bad_requests_name_the_cause(name, options, message):
    with pytest.raises(InputError, match=message):
        triloop.run(name, **options)


def test_divergence_points_to_the_learning_rate():
    with pytest.raises(SimulationError, match="lower learning_rate"):
        triloop.run("delta-rule", learning_rate=5)
