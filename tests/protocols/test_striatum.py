from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from brian2 import ms, second

import triloop
from triloop import InputError
from triloop.engine import Phase, Simulator
from triloop.experiment import Cohort
from triloop.protocols.striatum.conditioning import responding
from triloop.protocols.striatum.distal_reward import with_rewarder
from triloop.protocols.striatum.td_prediction import walking, with_chain
from triloop.running.request import resolve
from triloop.tasks.striatum.chains import corridor

EXAMPLES = Path(__file__).parents[2] / "examples"


def dopamine(result, condition, start, stop):
    return result.data.dopamine.sel(condition=condition, time=slice(start, stop))


def test_a_users_chain_converges_to_its_values():
    options = {
        "chain": "[0,1,0],[0.5,0,0.4],[0.3,0.3,0.3]",
        "chain_rewards": "0,-1,2",
        "discount": 1,
    }
    data = triloop.run("td-prediction", subjects=1, sets=1, **options).data
    exact = np.linalg.solve(np.eye(3) - [[0, 1, 0], [0.5, 0, 0.4], [0.3, 0.3, 0.3]], [0, -1, 2])
    np.testing.assert_allclose(data.chain_value.sel(schedule="diminishing")[0], exact, atol=0.15)


def test_a_chain_is_continued_from_a_saved_run(tmp_path):
    options = {"transitions": 2000, "sets": 1, "subjects": 1}
    first = triloop.run("td-prediction", out=tmp_path, **options).data
    second = triloop.run("td-prediction", from_=tmp_path).data
    errors = [data.chain_error.sel(schedule="diminishing").values[0] for data in (first, second)]
    assert errors[1][0] == pytest.approx(errors[0][-1], rel=0.1) and errors[1][-1] < errors[0][-1]


def test_without_the_floor_values_are_unbiased():
    data = triloop.run("dopamine-conditioning", dopamine_gain="4Hz", trials=400, seed=1).data
    np.testing.assert_allclose(data.learned_value.mean("subject"), data.probability, atol=0.03)


@pytest.mark.parametrize("preset", ["rate", "spiking"])
def test_light_and_silencing_act_only_in_their_windows(preset):
    # The trial starts 500 ms before the cue.
    result = triloop.run(
        "dopamine-conditioning",
        preset=preset,
        trials=1,
        subjects=1,
        stimulate="dopamine=0.5@700ms:900ms",
        lesion="dopamine@1s:1.2s",
    )
    assert dopamine(result, "naive", 220, 400).mean() == pytest.approx(15, abs=0.7)
    assert dopamine(result, "naive", 560, 700).max() < 0.01
    assert dopamine(result, "naive", 740, 1000).mean() == pytest.approx(5, abs=0.5)
    assert dopamine(result, "naive", -300, 200).min() > 2


def test_without_the_delayed_pathway_a_predicted_reward_still_surprises():
    trained = triloop.run("dopamine-conditioning", subjects=1)
    cut = triloop.run(
        "dopamine-conditioning", from_=trained, lesion="pallidum", learning=False, trials=1
    )
    assert dopamine(trained, "trained", 1020, 1100).mean() == pytest.approx(5, abs=0.5)
    assert dopamine(cut, "trained", 1020, 1100).mean() > 20


def test_conditioned_inhibition_from_a_file():
    data = triloop.run("conditioning", design=EXAMPLES / "conditioned_inhibition.toml").data
    summation = {
        kind: responding(data, "inhibition", "test", kind) for kind in ("B?", "BX?", "BY?")
    }
    assert (summation["BX?"] < summation["B?"] - 0.5).all()
    np.testing.assert_allclose(summation["BY?"], summation["B?"])


def test_a_phase_mixes_its_trials_and_pays_the_stated_share():
    data = triloop.run("conditioning", design={"g": {"mixed": "20 A+ p=0.25 size=2, 10 B-"}}).data
    assert (data.reward.sum("trial") == 10).all() and ((data.kind == "B-").sum("trial") == 10).all()
    assert not data.reward.where(data.kind == "B-", 0).any()
    assert len({tuple(row) for row in data.kind.values[:, 0]}) == 4


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"g": {"p": "30 a+"}}, "cues in capitals"),
        ({"g": {"p": "30 A+ p=1.5"}}, "p must be from 0 to 1"),
        ({"g": {"p": "30 A+ prob=1"}}, "Unknown option"),
        ({"g": {"p": "30 A- size=2"}}, "have none"),
        ({"g": {"p": "30 A+ stimulate=pared"}}, "Did you mean 'paired'"),
        ({"g": "30 A+"}, "must list its phases"),
        ({"=SUM(A1)": {"p": "A+"}}, "letters, digits"),
        ({"g": {"p": "999999999 A+"}}, "it needs 1 to"),
        ("missing.toml", "Cannot read"),
    ],
)
def test_bad_designs_are_named(design, message):
    with pytest.raises(InputError, match=message):
        triloop.run("conditioning", design=design)


@pytest.mark.parametrize(
    ("name", "options"),
    [("distal-reward", {}), ("conditioning", {"preset": "spiking", "design": {"g": {"p": "A+"}}})],
)
@pytest.mark.slow
def test_continuing_a_spiking_run_gives_what_one_would_have(name, options, tmp_path):
    triloop.run(name, trials=2, subjects=1, out=tmp_path, **options)
    continued = triloop.run(name, from_=tmp_path, trials=1)
    xr.testing.assert_identical(
        continued.state, triloop.run(name, trials=3, subjects=1, **options).state
    )


def test_the_critic_is_the_same_on_the_numpy_engine():
    options = {"design": {"g": {"p": "3 AB+"}}, "subjects": 1, "delay": "300ms"}
    ours, theirs = (triloop.run("conditioning", engine=e, **options) for e in ("native", "numpy"))
    assert ours.data.value.max() > 0.1
    xr.testing.assert_allclose(ours.state, theirs.state, atol=1e-9)


@pytest.mark.slow
def test_under_frozen_input_the_network_spikes_as_on_stock_brian2():
    network = resolve(triloop.get_protocol("distal-reward"), {"thalamic": 0}).circuit
    circuit = with_rewarder(network).stimulate("cortex", 0.0, name="frozen")
    circuit = circuit.with_driven("cortex.frozen_amplitude")
    drive = {"cortex.frozen_amplitude": np.random.default_rng(0).uniform(-6.5, 6.5, (2000, 1000))}
    phase = Phase(3, 2 * second, {"dopamine.level": 0.5}, drive=drive, each_step=["cortex.spikes"])
    ours, theirs = (
        Simulator(circuit.assembly.model, engine).run([circuit.initial_state()], phase)[0]
        for engine in ("native", "standalone")
    )
    first_second = int(1 * second / ms)
    counts = [outcome.each_step["cortex.spikes"] for outcome in (ours, theirs)]
    assert counts[0][0, first_second].sum() > 1000
    np.testing.assert_array_equal(counts[0][0, :first_second], counts[1][0, :first_second])
    assert counts[0][-1, -1].sum() == pytest.approx(counts[1][-1, -1].sum(), rel=0.02)


def test_the_critic_of_states_is_the_same_on_the_numpy_engine():
    circuit = resolve(triloop.get_protocol("td-prediction"), {"trace_decay": 0.5}).circuit
    trial = walking(corridor(8, 0.7, left_exit=True).walk(np.random.default_rng(0), 300), 1e-3)
    ours, theirs = (
        Cohort.of(with_chain(np.eye(8), circuit), engine=engine)
        .run(trial)
        .cohort.value("corticostriatal.w")
        for engine in ("native", "numpy")
    )
    assert ours.all()
    np.testing.assert_allclose(ours, theirs)


def test_another_protocol_takes_the_networks_but_keeps_its_own_design():
    trained = triloop.run("dopamine-conditioning", subjects=1, delay="700ms")
    result = triloop.run("extinction", from_=trained)
    assert result.parameters["delay"] == "700ms" and result.data.sizes["trial"] == 108
    assert result.data.response.isel(trial=0).min() > 0.9
