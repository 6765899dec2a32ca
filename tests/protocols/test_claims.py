"""Every claim holds on seeds that were not used in tuning, and fails under its control."""

import numpy as np
import pytest
from claims import assert_holds_and_fails_under_controls, failing

import triloop
from triloop.catalog import VARIANTS

pytestmark = pytest.mark.slow

NAMES = [name for name, presets in VARIANTS.items() if "paper" in presets]
TRAIN_THEIR_OWN = {"acdc-learn", "acdc-song", "acdc-variability"}


@pytest.fixture(scope="module")
def paper():
    return triloop.run("acdc-learn", preset="paper", seed=501, subjects=12)


@pytest.mark.parametrize("name", NAMES)
def test_robust_preset(name):
    assert_holds_and_fails_under_controls(triloop.run(name, seed=502), name, seed=502)


@pytest.mark.xdist_group("paper")
def test_paper_preset_learns_as_published(paper):
    data = paper.data
    first = data.trial.where(abs(data.onset - data.target) < 10).min("trial")
    lowest = np.array([1, 725, 821, 841, 1547, 1628])
    highest = np.array([43, 797, 895, 915, 1653, 1713])
    assert ((first >= lowest - 20) & (first <= highest + 20)).all()
    np.testing.assert_allclose(
        data.go_action_weight[:, :4], [[2.294, 12.63, 3.389, 1.642]] * 12, 0.03
    )
    assert_holds_and_fails_under_controls(paper, "acdc-learn", preset="paper", subjects=2)


@pytest.mark.xdist_group("paper")
@pytest.mark.parametrize("name", [n for n in NAMES if n not in TRAIN_THEIR_OWN])
def test_paper_preset_on_saved_networks(paper, name):
    options = {"preset": "paper", "from_": paper}
    assert_holds_and_fails_under_controls(triloop.run(name, **options), name, **options)


def test_paper_variability():
    options = {"preset": "paper", "seed": 503, "subjects": 2}
    result = triloop.run("acdc-variability", **options)
    assert_holds_and_fails_under_controls(result, "acdc-variability", **options)
    theory = 0.05 * np.sqrt(500 * np.expm1(2 * result.data.interval_mean.sel(noise=0.05) / 1000))
    np.testing.assert_allclose(result.data.interval_sd.sel(noise=0.05), theory, rtol=0.2)


def test_paper_song_reaches_the_published_weights():
    result = triloop.run("acdc-song", preset="paper", seed=504, subjects=2)
    data = result.data
    np.testing.assert_allclose(data.go_action_weight[:, :3], [[1.446, 1.0726, 1.0234]] * 2, 0.01)
    lag = data.played.sel(version="bossa-nova") - data.bossa_nova_pulse
    assert lag.min(skipna=False) >= 2 and lag.max() <= 5
    # The published weights reach 6 ms. Networks trained here reach 5 to 7, and the claim says so.
    worst = abs(data.playback - data.target).max("action", skipna=False)
    assert (worst <= 7).all()
    assert result.claims[0].measured == (worst <= 6).mean()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("td-prediction", {"subjects": 2}),
        ("dopamine-window", {}),
        ("dopamine-window", {"dt": "0.25ms", "trials": 3}),
        *((name, {}) for name in ("conditioning", "blocking", "extinction")),
        ("blocking", {"preset": "spiking", "subjects": 2}),
        *(("dopamine-conditioning", {"delay": delay}) for delay in ("500ms", "1.37s", "3s")),
        ("dopamine-conditioning", {"dt": "1ms", "subjects": 2}),
        ("dopamine-conditioning", {"preset": "spiking", "subjects": 2, "delay": "750ms"}),
    ],
)
def test_striatum(name, options):
    options = {"seed": 505, **options}
    assert_holds_and_fails_under_controls(triloop.run(name, **options), name, **options)


def test_distal_reward():
    options = {"seed": 506, "subjects": 2}
    claims = {claim.name: claim for claim in triloop.run("distal-reward", **options).claims}
    assert claims["chosen-synapse"].holds and claims["others-weaken"].holds
    # About a tenth of the other synapses grow too, as the manual reports.
    assert claims["others-stay-low"].holds is False
    # The network is chaotic, so another CPU draws another sample, and two subjects are few.
    assert claims["more-rewards"].measured > 1
    unrewarded = triloop.run("distal-reward", control="no-reward", **options)
    assert unrewarded.data.chosen_weight.max() < 1
    unrewarded.figure().draw_without_rendering()


def test_distal_reward_spares_settled_synapses():
    result = triloop.run("distal-reward", preset="settled", seed=507, subjects=2)
    assert set(failing(result)) <= {"more-rewards"}  # It is a claim about more subjects.


def test_a_run_outside_the_conditions_is_not_judged():
    result = triloop.run("acdc-learn", preset="paper", quick=True)
    assert {claim.holds for claim in result.claims} == {None}


@pytest.mark.parametrize("name", ["acdc-dopamine", "three-loops"])
def test_coupled_circuits(name):
    options = {"seed": 521, "subjects": 1}
    assert_holds_and_fails_under_controls(triloop.run(name, **options), name, **options)
