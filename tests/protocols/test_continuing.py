import numpy as np
import pytest
import xarray as xr

import triloop
from triloop import InputError


@pytest.mark.parametrize(
    ("options", "first", "second"),
    [
        ({"preset": "paper", "go_noise": 0.05}, 30, 25),
        ({"go_noise": 0.05}, 1, 8),
        ({"targets": "[100ms,200ms],[150ms]"}, 3, 8),
    ],
)
def test_continuing_gives_what_one_run_would_have(tmp_path, options, first, second):
    options = {"seed": 7, "subjects": 2, **options}
    triloop.run("acdc-learn", trials=first, out=tmp_path, **options)
    continued = triloop.run("acdc-learn", from_=tmp_path, trials=second)
    straight = triloop.run("acdc-learn", trials=first + second, **options)
    np.testing.assert_array_equal(continued.data.onset, straight.data.onset[:, first:])
    xr.testing.assert_identical(continued.state, straight.state)


def test_saved_weights_play_back_exactly(learned, learned_folder):
    again = triloop.run("acdc-rescale", from_=learned_folder, gains="1")
    np.testing.assert_array_equal(again.data.onset.sel(gain=1), learned.data.playback)
    xr.testing.assert_equal(again.data.cortex, learned.data.cortex)


def test_a_subject_is_the_same_alone_in_a_batch_and_on_any_cores():
    options = {"preset": "paper", "trials": 20, "go_noise": 0.1}
    runs = [
        triloop.run("acdc-learn", subjects=n, jobs=j, **options)
        for n, j in ((1, 1), (3, 1), (3, 2))
    ]
    xr.testing.assert_identical(runs[1].state, runs[2].state)
    xr.testing.assert_identical(runs[0].state, runs[2].state.isel(subject=[0]))
    assert np.ptp(runs[2].data.go_action_weight.values, axis=0).all()


def test_the_numpy_engine_gives_the_same_result_on_several_cores():
    options = {"targets": "60ms,120ms", "subjects": 2, "jobs": 2}
    ours, theirs = (triloop.run("acdc-learn", engine=e, **options) for e in ("native", "numpy"))
    xr.testing.assert_allclose(ours.data, theirs.data)


def test_a_lesion_stays(learned):
    lesioned = triloop.run("acdc-learn", from_=learned, lesion="go", trials=0)
    assert triloop.run("acdc-rescale", from_=lesioned).data.onset.isnull().all()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("acdc-learn", {"targets": "100ms,200ms"}, "structure: cortex has.*go has 2 units"),
        ("acdc-learn", {"cluster_size": 3, "units": 28}, "wiring of action_cortex"),
        ("acdc-learn", {"subjects": 5}, "saved run has 4"),
        ("acdc-learn", {"preset": "paper"}, "saved run used robust"),
        ("blocking", {}, "cannot continue from acdc-learn"),
        ("acdc-rescale", {"targets": "1s,2s,3s,4s,5s,6s"}, "Teach them first"),
    ],
)
def test_what_cannot_be_continued_is_named(learned, name, options, message):
    with pytest.raises(InputError, match=message):
        triloop.run(name, from_=learned, **options)


def test_a_circuit_without_one_of_the_usual_parts_is_continued():
    first = triloop.run("xor", biases=False, trials=5, subjects=1)
    assert triloop.run("xor", from_=first).state.trials_done.item() == 10
