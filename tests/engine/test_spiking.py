"""Spikes, delays, refractoriness and slower clocks, against Brian2's own engines."""

import numpy as np
import pytest
from brian2 import Clock, NeuronGroup, Synapses, ms

from triloop import InputError
from triloop.engine import Model, Phase, Simulator, State

NEURON = """
dv/dt = (drive + kick - v) / (10*ms) : 1 (unless refractory)
dadaptation/dt = -adaptation / (30*ms) : 1
drive : 1 (constant)
kick : 1 (shared, constant)
spikes : 1
bursts : 1
"""
STDP = """
w : 1
dapre/dt = -apre / (20*ms) : 1 (event-driven)
dapost/dt = -apost / (20*ms) : 1 (event-driven)
"""
SIZES = {"e": 37, "h": 9}
RECORDED = ["e.spikes", "h.spikes", "e.v"]


def network(seed):
    def build():
        rng, clock = np.random.default_rng(seed), Clock(0.5 * ms, name="fast")
        e, h = (
            NeuronGroup(
                size,
                NEURON,
                threshold="v > 1 + adaptation",
                reset="v = 0\nadaptation += 0.2\nspikes += 1",
                refractory=refractory,
                events={"burst": "adaptation > 0.3"},
                method=method,
                clock=clock,
                name=name,
            )
            for (name, size), refractory, method in zip(
                SIZES.items(), (3 * ms, 1 * ms), ("euler", "rk2"), strict=True
            )
        )
        e.run_on_event("burst", "bursts += 1")
        plastic = Synapses(
            e,
            e,
            STDP,
            on_pre="v_post += w\napre += 0.02\nw = clip(w + apost, 0, 0.3)",
            on_post="apost -= 0.025\nw = clip(w + apre, 0, 0.3)",
            clock=clock,
            name="plastic",
        )
        plastic.connect(i=rng.integers(0, 37, 200), j=rng.integers(0, 37, 200))
        plastic.delay = rng.integers(0, 12, 200) * 0.5 * ms
        slow = "dc/dt = (sin(t/ms) + v_post - c) / (40*ms) : 1 (clock-driven)"
        forward = Synapses(
            e,
            h,
            slow,
            on_pre="v_post += 0.05 * c + 0.03",
            dt=2 * ms,
            method="euler",
            name="forward",
        )
        back = Synapses(h, e, on_pre="v_post -= 0.04", delay=1.5 * ms, clock=clock, name="back")
        return Model([e, h, plastic, forward, back], driven=["e.kick"])

    rng = np.random.default_rng(seed)
    values = {f"{name}.drive": rng.uniform(0.8, 2.5, size) for name, size in SIZES.items()}
    state = State(values | {"plastic.w": rng.uniform(0, 0.3, 200)}, {"forward": None, "back": None})
    return build, state


def phase(trials):
    drive = {"e.kick": np.random.default_rng(0).normal(0, 1, 120)}
    return Phase(trials, 60 * ms, drive=drive, each_step=RECORDED, elements={"e.v": 5})


@pytest.mark.parametrize(("engine", "seed"), [("numpy", 0), ("numpy", 1), ("standalone", 2)])
@pytest.mark.slow
def test_spikes_and_weights_agree(engine, seed):
    build, state = network(seed)
    ours, theirs = (Simulator(build, name).run([state], phase(4))[0] for name in ("native", engine))
    assert all(ours.state.values[key].sum() > 20 for key in ("e.spikes", "h.spikes", "e.bursts"))
    for key in RECORDED:
        np.testing.assert_allclose(
            ours.each_step[key], theirs.each_step[key], 1e-9, 1e-9, err_msg=key
        )
    for key, expected in theirs.state.values.items():
        np.testing.assert_allclose(ours.state.values[key], expected, 1e-9, 1e-9, err_msg=key)


def test_spikes_on_their_way_survive_the_end_of_a_phase():
    build, state = network(3)
    simulator = Simulator(build)
    (straight,) = simulator.run([state], phase(4))
    (half,) = simulator.run([state], phase(2))
    (rest,) = simulator.run([half.state], phase(2))
    np.testing.assert_array_equal(rest.each_step["e.v"], straight.each_step["e.v"][2:])
    with pytest.raises(InputError, match="Only the native engine"):
        Simulator(build, "numpy").run([half.state], phase(2))


def test_random_thresholds_and_releases_have_their_rates():
    def build():
        source = NeuronGroup(50, "", threshold="rand() < 0.1", dt=1 * ms, name="source")
        target = NeuronGroup(40, "hits : 1\nnoise : 1", dt=1 * ms, name="target")
        release = "hits_post += int(rand() < 0.3)\nnoise_post += randn()**2"
        return Model(
            [source, target, Synapses(source, target, on_pre=release, dt=1 * ms, name="s")]
        )

    values = Simulator(build).run([State(wiring={"s": None})], Phase(2, 1000 * ms))[0].state.values
    assert values["target.hits"].mean() == pytest.approx(50 * 2000 * 0.1 * 0.3, rel=0.03)
    assert values["target.noise"].mean() == pytest.approx(50 * 2000 * 0.1, rel=0.03)
    assert values["target.hits"].std() == pytest.approx(np.sqrt(10_000 * 0.3 * 0.7), rel=0.35)


@pytest.mark.parametrize("engine", ["native", "standalone", "numpy"])
def test_an_event_driven_trace_is_never_read_stale(engine):
    def build(regularly=None):
        group = NeuronGroup(1, "", threshold="t == 0*ms", name="g")
        synapses = Synapses(group, group, STDP + "sum = apre + w : 1", on_pre="apre += 1", name="s")
        if regularly:
            synapses.run_regularly(regularly)
        return Model([group, synapses])

    with pytest.raises(InputError, match=r"s\.apre is event-driven"):
        Simulator(lambda: build("w += sum"), engine)
    with pytest.raises(InputError, match="out of date"):
        Simulator(build, engine).run(
            [State(wiring={"s": None})], Phase(1, 1 * ms, each_trial=["s.apre"])
        )


def test_threads_within_a_subject_change_nothing():
    large, small = 50_001, 40

    def build():
        clock = Clock(1 * ms)
        options = {"threshold": "v > 1", "reset": "v = 0", "clock": clock, "method": "euler"}
        many = NeuronGroup(large, "dv/dt = (1.2 - v)/(20*ms) : 1", name="many", **options)
        few = NeuronGroup(small, "dv/dt = 0.1/ms : 1", name="few", **options)
        plastic = {"model": "w : 1", "on_pre": "v_post += w\nw *= 0.99", "clock": clock}
        return Model(
            [
                many,
                few,
                Synapses(few, many, name="dense", **plastic),
                Synapses(many, many, name="sparse", delay=2 * ms, **plastic),
                Synapses(many, few, name="back", **plastic),
            ]
        )

    rng = np.random.default_rng(0)
    wiring = {
        "dense": None,
        "sparse": tuple(rng.integers(large, size=(2, 200_000))),
        "back": (rng.integers(large, size=500), rng.integers(small, size=500)),
    }
    values = {"many.v": rng.random(large), "few.v": rng.random(small), "dense.w": 0.002}
    state = State(values | {"sparse.w": rng.random(200_000) / 20, "back.w": 0.01}, wiring)
    one, three = (Simulator(build, jobs=n).run([state], Phase(1, 60 * ms))[0] for n in (1, 3))
    assert np.mean(one.state.values["sparse.w"] != state.values["sparse.w"]) > 0.9
    for key, value in one.state.values.items():
        np.testing.assert_array_equal(three.state.values[key], value)
