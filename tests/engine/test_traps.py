"""Ways in which Brian2 or a build can go wrong without saying so."""

import brian2
import numpy as np
import pytest
from brian2 import NetworkOperation, NeuronGroup, StateMonitor, Synapses, ms

from triloop import InputError, SimulationError
from triloop.engine import ENGINES, Model, Phase, Simulator, State


def counter(rate=1.0, size=2, equations="dx/dt = rate / ms : 1"):
    def build():
        group = NeuronGroup(
            size,
            f"{equations}\ndone : 1",
            dt=1 * ms,
            name="g",
            namespace={"rate": rate},
            method="euler",
        )
        return Model([group], after_trial=[(group, "done = int(x > 10 + i)")])

    return build


@pytest.fixture
def builds(tmp_path, monkeypatch):
    monkeypatch.setenv("TRILOOP_CACHE", str(tmp_path / "a cache é"))
    return lambda: {file: file.stat().st_mtime_ns for file in tmp_path.rglob("model.so")}


@pytest.mark.parametrize("engine", ENGINES)
def test_divergence_names_the_variable_and_trial_despite_a_reset(engine):
    def build():
        equations = "dx/dt = (1 + k * x**2) / ms : 1\nk : 1 (constant)"
        group = NeuronGroup(1, equations, dt=1 * ms, name="g", method="euler")
        return Model([group], before_trial=[(group, "x = 0")])

    with pytest.raises(SimulationError, match=r"g\.x became infinite or NaN in trial 13"):
        Simulator(build, engine).run(
            [State(trials_done=10)], Phase(4, 20 * ms, vary={"g.k": [0, 0, 1, 0]})
        )


def test_a_nan_factor_is_not_hidden_by_silent_sources():
    def build():
        group = NeuronGroup(1, "x : 1\ny : 1\ntotal : 1", dt=1 * ms, name="g")
        group.run_regularly("y -= 1")
        model = "total_post = x_pre * log(y_post + 3) : 1 (summed)"
        return Model([group, Synapses(group, group, model, dt=1 * ms, name="s")])

    with pytest.raises(SimulationError, match=r"g\.total"):
        Simulator(build).run([State(wiring={"s": None})], Phase(1, 9 * ms))


@pytest.mark.parametrize("engine", ENGINES)
def test_the_stopping_rule_waits_for_every_element(engine):
    phase = Phase(50, 1 * ms, until="g.done", each_trial=["g.x"])
    (outcome,) = Simulator(counter(), engine).run([State()], phase)
    assert outcome.trials == outcome.state.trials_done == len(outcome.each_trial["g.x"]) == 12


@pytest.mark.parametrize(
    ("phase", "message"),
    [
        (Phase(1, 1 * ms, set={"g.x": np.nan}), "infinite or NaN"),
        (Phase(1, 1 * ms, set={"g.x": [1, 2, 3]}), "takes shape"),
        (Phase(1, 1 * ms, each_step=["g.xx"]), "Did you mean 'g.x'"),
        (Phase(10**7, 10**4 * ms, each_step=["g.x"]), "Too large for memory"),
        (Phase(10**7, 10**7 * ms), "too many"),
    ],
)
def test_bad_inputs_are_refused_before_running(phase, message):
    with pytest.raises(InputError, match=message):
        Simulator(counter()).run([State()], phase)


def test_wiring_out_of_range_is_refused():
    def build():
        group = NeuronGroup(2, "x : 1", name="g")
        return Model([group, Synapses(group, group, "w : 1", name="s")])

    with pytest.raises(InputError, match="does not fit"):
        Simulator(build).run([State(wiring={"s": ([0], [2])})], Phase(1, 1 * ms))


def test_what_cannot_run_is_refused_and_not_dropped():
    calls = []

    def with_extra(extra):
        def build():
            group = NeuronGroup(1, "x : 1", name="g")
            return Model([group, extra(group)])

        return build

    operation = with_extra(lambda group: NetworkOperation(lambda: calls.append(1)))
    for engine in ("native", "standalone"):
        with pytest.raises(InputError, match="numpy engine"):
            Simulator(operation, engine)
    Simulator(operation, "numpy").run([State()], Phase(1, 1 * ms))
    assert len(calls) == 10
    with pytest.raises(InputError, match="StateMonitor"):
        Simulator(with_extra(lambda group: StateMonitor(group, "x", 0)))
    in_python = brian2.Function(np.cos, arg_units=[1], return_unit=1)
    with pytest.raises(InputError, match=r"calls rate, which has no C\+\+.*standalone"):
        Simulator(counter(in_python, equations="dx/dt = rate(x) / ms : 1"))


def test_only_new_equations_compile(builds):
    def run(build, trials=1):
        return Simulator(build).run([State()], Phase(trials, 2 * ms))[0].state.values["g.x"]

    assert list(run(counter())) == [2, 2]
    first = builds()
    run(counter(equations="dx/dt = -rate / ms : 1"))
    both = builds()
    assert list(run(counter(rate=3.0, size=3), trials=10)) == [60] * 3
    assert len(first) == 1 and len(both) == 2 and builds() == both


def test_a_damaged_build_is_made_again(builds, tmp_path):
    from triloop.engine.native.cache import compiled

    source = 'extern "C" int answer() { return 42; }'
    library = compiled(source, lambda: None)
    intact = library.read_bytes()
    library.write_bytes(intact[:100])
    assert compiled(source, lambda: None).read_bytes() == intact


@pytest.mark.parametrize("engine", ["native", "standalone"])
def test_a_missing_compiler_gets_one_message(engine, monkeypatch):
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(SimulationError, match=r"apt install g\+\+.*--engine numpy"):
        Simulator(counter(), engine).run([State()], Phase(1, 1 * ms))
    assert Simulator(counter(), "numpy").run([State()], Phase(1, 1 * ms))[0].trials == 1


@pytest.mark.parametrize("engine", ["native", "numpy"])
def test_the_users_own_brian2_work_is_untouched(engine, monkeypatch):
    monkeypatch.setitem(brian2.prefs, "codegen.target", "numpy")
    # A clock of this test's own, as one that has run would stay so for the tests that follow.
    monkeypatch.setattr(brian2.get_device(), "defaultclock", brian2.Clock(0.25 * ms))
    own = brian2.Network(NeuronGroup(1, "dv/dt = 1/ms : 1", name="g", method="euler"))
    own.run(1 * ms)
    device, preferences = brian2.get_device(), dict(brian2.prefs)
    np.random.seed(1)
    Simulator(counter(), engine).run([State()], Phase(1, 3 * ms))
    assert np.random.rand() == np.random.RandomState(1).rand()
    own.run(1 * ms)
    assert own["g"].v[0] == pytest.approx(2)
    assert brian2.get_device() is device and dict(brian2.prefs) == preferences
    assert brian2.defaultclock.dt == 0.25 * ms
    assert np.float64(1e-310) * 1 > 0


def pointer():
    table = NeuronGroup(4, "held : 1", dt=1 * ms, name="table")
    equations = "at : integer\nheld : 1 (linked)\nread : 1\ndone : 1\nlast : 1 (constant)"
    reader = NeuronGroup(1, equations, dt=1 * ms, name="g")
    reader.held = brian2.linked_var(table, "held", index="at")
    reader.run_regularly("at += 1", order=1, name="move")
    reader.run_regularly(
        "held += 10\nread = held - 10\ndone = int(at == last)", order=2, name="use"
    )
    return Model([table, reader], before_trial=[(reader, "at = -1")])


@pytest.mark.parametrize("engine", ENGINES)
def test_a_computed_index_and_a_trial_that_ends_early(engine):
    phase = Phase(3, 4 * ms, vary={"g.last": [1, 3, 0]}, each_step=["g.read"], trial_ends="g.done")
    (outcome,) = Simulator(pointer, engine).run([State({"table.held": [1, 2, 3, 4]})], phase)
    assert outcome.each_step["g.read"][..., 0].tolist() == [
        [1, 2, 0, 0],
        [11, 12, 3, 4],
        [21, 0, 0, 0],
    ]
    assert outcome.state.values["table.held"].tolist() == [31, 22, 13, 14]


def test_an_index_out_of_range_fails_the_run():
    with pytest.raises(SimulationError, match=r"index g\.at"):
        Simulator(pointer).run([State()], Phase(1, 5 * ms))
