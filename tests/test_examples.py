"""Each example runs as written, and finds what the manual says that it finds."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from claims import failing

import triloop

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def script(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")


def run(name, **options):
    return triloop.run(EXAMPLES / f"{name}.py", **{"seed": 550, "subjects": 2} | options)


def test_every_example_has_a_test():
    assert {f"test_{file.stem}" for file in EXAMPLES.glob("*.py")} <= globals().keys()


def test_a_protocols_file_is_also_a_script(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["reversal_learning.py", "--check"])
    with pytest.raises(SystemExit) as stop:
        script("reversal_learning")
    assert stop.value.code == 0 and "holds" in capsys.readouterr().out


def test_saccade_adaptation():
    # Without the error, the olive's spontaneous spikes take each subject on a random walk.
    gain = run("saccade_adaptation", subjects=8).data.gain.mean("subject")
    before, adapted, after = (
        gain.sel(trial=slice(n - 20, n)).mean("trial") for n in (50, 250, 450)
    )
    np.testing.assert_allclose(before, 1, atol=0.05)
    np.testing.assert_allclose(adapted, [0.75, 1], atol=0.06)
    np.testing.assert_allclose(after, 1, atol=0.06)


@pytest.mark.parametrize("control", [None, "no-learning"])
def test_two_intervals(control):
    assert bool(failing(run("two_intervals", control=control))) == bool(control)


@pytest.mark.parametrize("control", [None, "no-learning"])
def test_reversal_learning(control):
    assert bool(failing(run("reversal_learning", control=control, subjects=10))) == bool(control)


def test_low_dopamine():
    onsets = script("low_dopamine")["onsets"]
    halved, healthy = (np.diff(onsets.sel(dopamine=it), prepend=0) for it in (0.5, 1))
    np.testing.assert_allclose(halved / healthy, 2, rtol=0.1)


def test_distributional_dopamine():
    # The expectile of a fair gamble for 0 or 1 is its own level, less the cue's discounting.
    values = script("distributional_dopamine")["values"].isel(trial=-1)
    assert np.all(np.diff(values) > 0.1)
    np.testing.assert_allclose(values / values.sel(optimism=0.5), 2 * values.optimism, atol=0.15)


def test_oja_cortex():
    data = run("oja_cortex").data.isel(subject=0)
    first = data.cluster.values == 1
    weights = data.recurrent_weight.values[first]
    assert data.whole and weights[:, first].mean() > 10 * weights[:, ~first].mean()


def test_leaky_nogo():
    assert run("leaky_nogo").data.whole.all()


def test_olive_lesion():
    closure = run("olive_lesion", subjects=1).data.closure[0]
    # Trial 40 of the subject, probes included, is its 28th paired one.
    assert closure.sel(trial=slice(23, 27)).mean() > 0.4
    assert closure.sel(trial=slice(38, 60)).max() < 0.05


def test_granule_model():
    response = run(
        "granule_model", subjects=1, extinction_trials=0, relearning_trials=0
    ).data.response
    assert response.isel(probe=0).max() < 0.1 and response.isel(probe=-1).max() > 0.5


def test_new_rhythm():
    second = script("new_rhythm")["second"].data
    assert second.whole.all() and abs(second.playback - second.target).max() <= 2


def test_several_cues():
    data = script("several_cues")["result"].data
    assert data.whole.all() and abs(data.playback - data.target).max() <= 2
