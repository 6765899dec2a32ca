"""A simulator treats a user's own Brian2 objects as Brian2 would."""

import brian2
import numpy as np
import pytest
from brian2 import NeuronGroup, SpikeGeneratorGroup, Synapses, TimedArray, ms

from triloop import InputError
from triloop.engine import ENGINES, Model, Phase, Simulator, State


def cells(equations, size=1, **options):
    return NeuronGroup(size, equations, **{"dt": 1 * ms, "name": "g", "method": "euler"} | options)


def joined(group, model="", **options):
    synapses = Synapses(group, group, model, dt=1 * ms, **options)
    synapses.connect()
    return synapses


def final(model, steps=1, state=None, **phase):
    (outcome,) = Simulator(lambda: model).run([state or State()], Phase(1, steps * ms, **phase))
    return outcome.state.values


def summed_twice():
    group = cells("x : 1")
    return [group, *(joined(group, "x_post = 1 : 1 (summed)") for _ in range(2))]


def summed_in_another_unit():
    group = cells("x : 1")
    return [group, joined(group, "x_post = 1*mV : 1 (summed)")]


def negative_delays():
    group = cells("x : 1", 2, threshold="True")
    synapses = joined(group, on_pre="x += 1")
    synapses.delay = [1, -1, 0, 2] * ms
    return [group, synapses]


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        (summed_twice, "Multiple 'summed"),
        (summed_in_another_unit, "unit"),
        (lambda: [cells("dx/dt = r/ms : 1\nr = randn() : 1")], "constant over dt"),
        (lambda: [cells("x : 1"), cells("y : 1")], "unique names"),
        (lambda: [cells("dx/dt = -x/ms : 1", method="gsl")], "GSL"),
        (negative_delays, "none negative"),
    ],
)
def test_what_brian_refuses_or_we_cannot_run_is_refused(objects, message):
    with pytest.raises(InputError, match=message):
        Simulator(lambda: Model(objects()))


def test_changes_between_runs_take_effect():
    group = cells("dx/dt = rate * gain / ms : 1\ngain : 1 (constant)\nsteps : 1")
    counting = group.run_regularly("steps += 1")
    model = Model([group], namespace={"rate": 1.0})
    simulator, state = Simulator(lambda: model), State()

    def gained(**options):
        nonlocal state
        before = [np.sum(state.values.get(key, 0)) for key in ("g.x", "g.steps")]
        state = simulator.run([state], Phase(1, 4 * ms, **options))[0].state
        return list(np.ravel([state.values["g.x"], state.values["g.steps"]]) - before)

    assert gained(set={"g.gain": 2}) == pytest.approx([8, 4])
    assert gained() == pytest.approx([8, 4])
    model.namespace["rate"] = 3.0
    assert gained() == pytest.approx([24, 4])
    group.clock.dt = 0.5 * ms
    assert gained() == pytest.approx([24, 8])
    counting.active = False
    assert gained() == pytest.approx([24, 0])


@pytest.mark.parametrize("steps", [1, 20])
def test_a_spike_keeps_the_delay_with_which_it_left(steps):
    source = cells("fired : 1", threshold="fired == 0", reset="fired = 1")
    target = cells("heard : 1\nage : 1\nwhen : 1", 2, name="h")
    target.run_regularly("age += 1")
    synapses = Synapses(source, target, on_pre="heard += 1; when = age", dt=1 * ms)
    synapses.connect()
    synapses.delay = [2, 9] * ms
    model = Model([source, target, synapses])
    simulator = Simulator(lambda: model)
    state = simulator.run([State()], Phase(1, 4 * ms))[0].state
    synapses.delay = [9, 2] * ms
    for _ in range(20 // steps):
        state = simulator.run([state], Phase(1, steps * ms))[0].state
    assert list(state.values["h.heard"]) == [1, 1] and list(state.values["h.when"]) == [3, 10]


@pytest.mark.parametrize("engine", ENGINES)
def test_objects_that_exist_run_alike_on_every_engine_and_stay_as_they_were(engine):
    group = cells("dx/dt = 1/ms : 1\nheard : 1", 3, threshold="x > 4.5", reset="x = 0")
    group.x = [0, 1, 2]
    synapses = joined(group, "w : 1", on_pre="heard += w", delay=1 * ms)
    synapses.w = "j"
    model = Model([group, synapses])
    simulator = Simulator(lambda: model, engine)
    for outcome in simulator.run([State()] * 2, Phase(1, 6 * ms)):
        assert list(outcome.state.values["g.x"]) == [1, 2, 3]
        assert list(outcome.state.values["g.heard"]) == [0, 3, 6]
    assert list(group.x[:]) == [0, 1, 2] and group.t == 0 * ms
    assert list(final(model, 6)["g.heard"]) == [0, 3, 6]


def test_each_subject_and_each_seed_has_its_own_noise():
    def noise(seed):
        group = NeuronGroup(1, "dx/dt = xi / ms**0.5 : 1", dt=1 * ms, method="euler")
        brian2.seed(seed)
        outcomes = Simulator(lambda: Model([group])).run([State()] * 3, Phase(1, 2 * ms))
        return group, [outcome.state.values[f"{group.name}.x"][0] for outcome in outcomes]

    # The groups stay alive, so Brian2 numbers their names differently.
    (one, first), (other, again), (_, reseeded) = noise(1), noise(1), noise(2)
    assert one.name != other.name and first == again and len({*first, *reseeded}) == 6


def test_another_schedule_is_followed(monkeypatch):
    def heard():
        group = cells("heard : 1", threshold="True")
        return final(Model([group, joined(group, on_pre="heard += 1")]), 3)["g.heard"][0]

    usual, schedule = heard(), ["start", "groups", "synapses", "thresholds", "resets", "end"]
    monkeypatch.setitem(brian2.prefs.prefs, "core.network.default_schedule", schedule)
    assert (usual, heard()) == (3, 2)


def test_legacy_refractory_timing_is_followed(monkeypatch):
    def spikes(engine):
        group = cells("n : 1", threshold="True", reset="n += 1", refractory=2 * ms)
        (outcome,) = Simulator(lambda: Model([group]), engine).run([State()], Phase(1, 60 * ms))
        return outcome.state.values["g.n"][0]

    usual = spikes("native")
    monkeypatch.setitem(brian2.prefs.prefs, "legacy.refractory_timing", True)
    assert usual == 30 > spikes("numpy") == spikes("native")


def test_corners_of_the_notation():
    group = cells(
        "early : 1\nbig : integer\nflag : boolean\nxi1 : 1\nxi2 : 1", dtype={"big": np.int64}
    )
    group.big, group.xi1 = 2**60, 5
    group.run_regularly(
        "early = timestep(t - 2.5*ms, dt)\nbig += 1\nflag = 0.5\nxi2 = xi1\nxi1 = 7"
    )
    values = final(Model([group]))
    found = [values[f"g.{name}"][0] for name in ("early", "big", "flag", "xi1", "xi2")]
    assert found == [-2, 2**60 + 1, True, 7, 5]


def test_a_negative_zero_does_not_end_a_trial():
    group = cells("steps : 1\nover : 1")
    group.run_regularly("steps += 1\nover = -steps * int(steps > 3)")
    assert final(Model([group]), 9, trial_ends="g.over")["g.steps"][0] == 4


def test_inputs_and_subgroups_run():
    source = SpikeGeneratorGroup(1, [0], [1] * ms, dt=1 * ms)
    group = cells("dx/dt = wave(t)/ms : 1", 2, namespace={"wave": TimedArray([1, 2], 2 * ms)})
    synapses = Synapses(source, group[1:], on_pre="x += 10", dt=1 * ms)
    synapses.connect()
    assert list(final(Model([source, group, synapses]), 4)["g.x"]) == pytest.approx([6, 16])
