"""The experiment layer on a circuit whose every value has a closed form."""

import numpy as np
import pytest
from brian2 import Hz, ms, mV
from toy import TOY

from triloop import InputError
from triloop.circuits import actor_critic, striatum
from triloop.engine import ENGINES
from triloop.experiment import (
    ByTrial,
    Cohort,
    Count,
    Final,
    Pulse,
    Rate,
    Spikes,
    Stream,
    Trace,
    Trial,
    lesion,
    mean_within,
    side_by_side,
)
from triloop.tasks.action import World, grid

TOTAL = {"total": Final("sum.total")}
PLAIN = Trial("plain", duration=10 * ms)
LESSON = Trial("lesson", Pulse("sum", 1), duration=10 * ms)


@pytest.fixture
def naive():
    return Cohort.of(TOY, subjects=2)


def test_pulses_lie_on_the_windows_time_axis_and_add_up(naive):
    early, late = Pulse("sum", 1, -2 * ms, 3 * ms), Pulse("sum", 10, duration=2 * ms)
    trials = [
        Trial(k, *it, window=(-4 * ms, 3 * ms))
        for k, it in (("both", (early, late)), ("one", [late]))
    ]
    data = naive.run(trials, {"input": Trace("sum.stimulus")}).data
    assert data.input.dims == ("subject", "trial", "time") and data.time.units == "ms"
    assert data.time.values.tolist() == [-3, -2, -1, 0, 1, 2, 3]
    assert data.input[0].values.tolist() == [[0, 0, 1, 1, 11, 10, 0], [0, 0, 0, 0, 10, 10, 0]]
    assert data.kind.values.tolist() == ["both", "one"]


def test_values_by_trial_repeat_with_their_trial(naive):
    pulse = Pulse("sum", ByTrial([1, 2]), ByTrial([0, 5] * ms))
    trials = Trial(ByTrial(["a", "b"]), pulse, duration=10 * ms) * 2 + LESSON + PLAIN
    total = naive.run(trials, TOTAL)["total"][0]
    np.testing.assert_allclose(total, [10, 10, 10, 10, 10, 0])
    assert total.kind.values.tolist() == ["a", "b", "a", "b", "lesson", "plain"]


def test_shorter_schedules_windows_and_episodes_are_padded(naive):
    late = Trial("late", Pulse("sum", 1, 2 * ms), window=(2 * ms, 5 * ms))
    ending = Trial("ending", Pulse("sum", 1), duration=5 * ms, ends="sum.full")
    groups = naive.split(group=["two", "one"])
    trace = groups.run({"two": [late, ending], "one": ending}, {"x": Trace("sum.total")})["x"][0]
    nan = np.nan
    ended = [1, 2, 3, nan, nan]
    np.testing.assert_allclose(trace, [[[nan, nan, 1, 2, 3], ended], [ended, [nan] * 5]])
    assert trace.kind.values.tolist() == [["late", "ending"], ["ending", ""]]


def test_a_stream_has_a_value_for_each_step_and_is_then_zero(naive):
    trials = [Trial("s", Stream("sum.stimulus", [1, 2, 3]), duration=it) for it in (None, 5 * ms)]
    found = naive.run([*trials, PLAIN], TOTAL)["total"][0]
    np.testing.assert_allclose(found, [6, 6, 0])


def test_recordings_have_their_units_and_cells(naive):
    record = {
        "volts": Final("cells.v"),
        "chosen": Final("cells.v", cells=[2], dim="cell", unit=mV),
        "time": Final("sum.elapsed"),
    }
    with pytest.raises(InputError, match="time labels the recordings"):
        naive.run(PLAIN, record)
    record["elapsed"] = record.pop("time")
    data = naive.run(PLAIN, record).data.isel(subject=0, trial=0)
    assert (data.volts.dims, data.volts.units) == (("cells_cell",), "volt")
    assert (data.chosen.sel(cell=2).item(), data.chosen.units) == (pytest.approx(3), "mV")
    assert (data.elapsed.item(), data.elapsed.units) == (pytest.approx(10), "ms")


def test_a_probe_learns_nothing_and_a_factor_scales_the_subjects_own_rate(naive):
    trials = [
        Trial("t", Pulse("sum", 1), duration=10 * ms, learning=it) for it in (True, False, 0.5)
    ]
    groups = naive.split(group={"usual": None, "slow": {"link.learning": 0.1}})
    weights = groups.run(trials, {"w": Final("link.w", cells=[0])})["w"][0]
    np.testing.assert_allclose(weights, [[1, 1, 1.5], [0.1, 0.1, 0.15]])


def test_a_cohort_does_not_change_and_keeps_what_it_learned_in_a_changed_circuit(naive):
    trained = naive.run(LESSON * 3).cohort
    treatments = {"same": None, "faster": {"rate": 2}, "cut": lesion("sum")}
    after = trained.split(group=treatments).run(LESSON).cohort
    np.testing.assert_allclose(after.weights("link")[0, :, 0, 0], [4, 5, 3])
    assert trained.value("link.w").max() == pytest.approx(3) and not naive.value("link.w").any()
    assert not trained.variant("again").value("link.w").any()
    assert [it.trials_done for it in after.subjects] == [4, 4]


def test_a_list_splits_by_the_parameter_of_its_name(naive):
    groups = naive.split(rate=[0.5, 2]).split(cue=["A", "B"])
    weights = groups.run(LESSON).cohort.value("link.w").isel(element=0)
    assert weights.dims == ("subject", "rate", "cue")
    np.testing.assert_allclose(weights.sel(subject=1, cue="B"), [0.5, 2])
    assert groups.sel(rate=2, cue=["B"]).parameters.rate == 2


def test_groups_share_their_noise_unless_given_their_own(naive):
    both = side_by_side(group={"a": naive, "b": naive})
    shared, own = (
        it.run(PLAIN, {"n": Final("sum.noise")})["n"] for it in (both, both.with_own_noise())
    )
    assert np.unique(shared).size == 2 and np.unique(own).size == 4


def test_each_subject_stops_by_itself(naive):
    def lessons(subject):
        return Trial("lesson", Pulse("sum", 0.1 * (1 + 4 * subject.number)), duration=10 * ms) * 4

    recording = naive.run(
        lambda it: [lessons(it), Trial("other", duration=3 * ms)], TOTAL, until="sum.full"
    )
    assert recording.trials.values.tolist() == [5, 1]


@pytest.mark.parametrize("engine", ENGINES)
def test_spike_times_rates_and_counts_agree_on_every_engine(engine):
    record = {
        "times": Spikes("cells", cells=[0, 2]),
        "rate": Rate("cells", dim="cell"),
        "count": Count("cells"),
    }
    trials = [Trial("t", window=(-4 * ms, 4 * ms)) * 2]
    recording = Cohort.of(TOY, engine=engine).run(trials, record, every=2 * ms)
    spikes = recording.spikes("times")
    assert list(spikes.columns) == ["subject", "trial", "kind", "cell", "time"]
    # Cell k fires in every (k + 2)-th step, across the trials.
    assert spikes.query("cell == 2").groupby("trial").time.agg(list).tolist() == [[-1, 3], [-1, 3]]
    assert spikes.query("cell == 0 and trial == 2").time.tolist() == [-3, -1, 1, 3]
    assert set(spikes.cell) == {0, 2}
    assert recording["rate"][0, :, :, 0].values.tolist() == [[500] * 4] * 2
    assert recording["count"][0].values.tolist() == [4 + 2 + 2, 4 + 3 + 2]
    assert recording.binned.time.values.tolist() == [-1, 1, 3]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda it: Trial("t"), "either a duration or a window"),
        (lambda it: Trial("t", duration=10), "needs a unit of time"),
        (lambda it: Trial(Pulse("sum", 1), duration=ms), "first argument is its kind"),
        (lambda it: LESSON * 2.5, "whole number"),
        (lambda it: it.run([]), "needs a trial"),
        (lambda it: it.run(Trial("t", Pulse("summ.stimulus", 1), duration=ms)), "Did you mean"),
        (lambda it: it.run(Trial("t", Pulse("sum", 1, 5 * ms), duration=ms)), "outside its trial"),
        (lambda it: it.run(Trial("t", Pulse("sum", 1, duration=ms / 3), duration=ms)), "shorter"),
        (lambda it: it.run(Trial("t", Pulse("sum", 1 * Hz), duration=ms)), "sum has the unit 1"),
        (lambda it: it.run(Trial("t", Pulse("sum", [1, 2]), duration=ms)), "pulse to sum"),
        (lambda it: it.run(Trial("t", Stream("sum.stimulus", [1, 2]), duration=ms)), "outlasts"),
        (lambda it: it.run(PLAIN, {"x": "sum.total"}), "A recording is a Trace"),
        (lambda it: it.run(PLAIN, {"x": Trace("sum.totl")}), "Did you mean 'sum.total'"),
        (lambda it: it.run(PLAIN, {"x": Rate("sum")}), "does not spike"),
        (lambda it: it.run(PLAIN, {"x": Final("cells.v", cells=[3])}), "from 0 to 2"),
        (lambda it: it.run(PLAIN, {"x": Final("cells.v", unit=ms)}), "cannot be recorded in"),
        (lambda it: it.run(PLAIN, {"x": Trace("cells.v")}, every=1.5 * ms), "multiple"),
        (lambda it: it.run(PLAIN, {"x": Trace("cells.v")}, every=20 * ms), "longer than"),
        (lambda it: it.run(PLAIN * 10**12), "Too large for memory"),
        (lambda it: it.split(group=["a"]).run({"b": PLAIN}), "not the groups"),
        (lambda it: it.split(group=["a", "b"]).keep(), "one group"),
        (lambda it: it.split(group={"a": {"sum.totl": 1}}).run(PLAIN), "Did you mean"),
        (lambda it: it.run(PLAIN).cohort.adapted({"size": 4}).run(PLAIN), "4 units in place of 3"),
    ],
)
def test_a_mistake_is_named(naive, mistake, message):
    with pytest.raises(InputError, match=message):
        mistake(naive)


@pytest.mark.parametrize("misspelt", [Pulse("summ", 1), Stream("sum.stimulos", [1.0])])
def test_a_refused_trial_leaves_the_cohort_usable(naive, misspelt):
    groups = naive.split(rate=[1, 2])
    with pytest.raises(InputError, match="Did you mean"):
        groups.run(Trial("typo", misspelt, duration=10 * ms))
    assert np.all(groups.run(LESSON, TOTAL)["total"] == 10)


def test_mistakes_that_would_otherwise_go_unseen(naive):
    with pytest.raises(InputError, match="learning is True, False or a number"):
        Trial("probe", duration=10 * ms, learning="False")
    with pytest.raises(AttributeError, match="Did you mean 'rate'"):
        naive.run(LESSON * naive.parameters.raet)
    with pytest.raises(InputError, match="critic_cells has no effect"):
        Cohort.of(striatum("rate")).split(critic_cells=[10, 20])
    with pytest.raises(InputError, match="also vary by trial"):
        mean_within(naive.run(LESSON * 2, TOTAL)["total"])


def test_a_maze_cannot_be_swapped_for_one_with_other_walls():
    maze = grid("#S./..G")
    world = World(maze, actor_critic(features=maze.states, actions=4).resolved)
    with pytest.raises(InputError, match="same walls"):
        world.episode("detour", grid(".S./#.G"))


def test_the_variables_of_a_part_are_listed(naive):
    assert {"sum.total", "sum.stimulus"} <= set(naive.circuit.variables("sum"))


def test_a_misspelt_treatment_is_refused_in_groups_with_other_parameters(naive):
    with pytest.raises(InputError, match="Did you mean 'link'"):
        naive.split(rate=[1, 2]).adapted(lesion("linc")).run(LESSON)
