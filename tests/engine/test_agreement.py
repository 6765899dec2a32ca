"""The native engine against Brian2's own, on random models that reach each of its paths."""

from itertools import product

import numpy as np
import pytest
from brian2 import Clock, NeuronGroup, Synapses, linked_var, ms

from triloop.engine import Model, Phase, Simulator, State
from triloop.engine.native.lower import lower
from triloop.engine.native.optimise import optimise
from triloop.engine.native.tables import ALL_TO_ALL, BY_SOURCE, UNORDERED, layout_of

# Each with whether silent sources may be skipped.
TERMS = {
    "w * x_pre": True,
    "tanh(w * x_pre) * (1 - x_post) / k": True,
    "w * int(x_pre > 0.1) * sin(i + j)": True,
    "w * (x_pre - x_post)": False,
    "x_pre * w / (1 + x_post)": False,
}
UPDATES = {
    "w += 0.1 * x_pre * (x_post - w)": True,
    "w = clip(w + 0.3 * x_pre**2 * (x_post - 0.2), -0.3, 0.5)": True,
    "w = w * exp(-k * x_pre)": True,
    "w += 0.1 * x_pre * x_post - 0.01 * w": False,
    "w = clip(w + 0.1 * x_pre, -1, x_post)": False,
    "w += 0.1 * x_pre\nx_post += 0.01 * w": False,
}
LAYOUTS = ("implicit", "listed", "sparse", "shuffled", "single")
NEURON = """
dx/dt = (-x + clip(tanh(total + bias*cos(t/ms + i)), 0, inf)) / (k*ms) : 1
total : 1
sent : 1
bias : 1 (constant)
count : integer
high : boolean
tally : 1 (shared)
neighbour : 1 (linked)
"""
AFTER_STEP = """
tally += 0.5
x = x * int(total + bias*cos(t/ms + i) > -0.1)
high = x > neighbour + 0.01 or not (i % 3 == 0)
count = (count - 7 * int(high)) // 2 + timestep(t, dt) % 4
"""


def wiring_for(layout, sources, targets, rng):
    pre, post = np.indices((sources, targets)).reshape(2, -1)
    chosen = {
        "implicit": None,
        "listed": slice(None),
        "sparse": np.sort(rng.choice(pre.size, pre.size // 2 + 1)),
        "shuffled": rng.permutation(pre.size),
        "single": [0],
    }[layout]
    return None if chosen is None else (pre[chosen], post[chosen])


def random_case(seed, choices):
    """One pair of groups for each choice of a term, an update and a layout."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 40, (len(choices), 2)).tolist()
    methods = rng.choice(["euler", "rk2", "rk4"], len(choices))

    def build():
        objects, before, after, clock = [], [], [], Clock(0.5 * ms, name="test_clock")
        for n, ((term, update, _), pair) in enumerate(zip(choices, sizes, strict=True)):
            options = {"clock": clock, "namespace": {"k": 2.0}, "method": str(methods[n])}
            groups = [
                NeuronGroup(size, NEURON, name=f"{side}{n}", order=5 * place, **options)
                for place, (side, size) in enumerate(zip("ab", pair, strict=True))
            ]
            for group, other in zip(groups, groups[::-1], strict=True):
                group.neighbour = linked_var(other, "x", index=np.arange(len(group)) % len(other))
                group.run_regularly(AFTER_STEP, when="groups", order=group.order + 1)
            model = f"w : 1\ntotal_post = {term} : 1 (summed)\nsent_pre = w*x_post : 1 (summed)"
            synapses = Synapses(*groups, model, name=f"s{n}", **options)
            synapses.run_regularly(update, when="end")
            objects += [*groups, synapses]
            before.append((groups[0], "x = 0.1 * (i % 2)"))
            after.append((synapses, "w *= 1.5 + 0*t/ms"))
        return Model(objects, before, after)

    values, wiring = {}, {}
    for n, ((*_, layout), (sources, targets)) in enumerate(zip(choices, sizes, strict=True)):
        wiring[f"s{n}"] = pairs = wiring_for(layout, sources, targets, rng)
        # Many weights start outside the bounds of the clips.
        values[f"s{n}.w"] = rng.normal(
            0, 0.6, sources * targets if pairs is None else len(pairs[0])
        )
        values[f"b{n}.bias"] = rng.normal(0, 1, targets)
    vary = {f"a{n}.bias": rng.normal(0, 1, (3, pair[0])) for n, pair in enumerate(sizes)}
    phase = Phase(
        3, 10 * ms, vary=vary, each_trial=["s0.w"], each_step=["b0.x", "a0.count"], stride=3
    )
    return build, State(values, wiring), phase


def assert_agrees(seed, choices, engine):
    build, state, phase = random_case(seed, choices)
    ours, theirs = (Simulator(build, name).run([state], phase)[0] for name in ("native", engine))
    assert np.ptp(ours.each_step["b0.x"]) > 0
    for part in ("each_trial", "each_step"):
        for key, expected in getattr(theirs, part).items():
            np.testing.assert_allclose(getattr(ours, part)[key], expected, 1e-9, 1e-12, err_msg=key)
    for key, expected in theirs.state.values.items():
        np.testing.assert_allclose(ours.state.values[key], expected, 1e-9, 1e-12, err_msg=key)


# Brian2's NumPy code cannot add to one target from several synapses in a per-step statement.
INDEPENDENT_UPDATES = list(UPDATES)[:-1]


@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_numpy(seed):
    # Over the five seeds, every term and every update meets every layout.
    choices = list(
        zip(TERMS, np.roll(INDEPENDENT_UPDATES, 2 * seed), np.roll(LAYOUTS, seed), strict=True)
    )
    assert_agrees(seed, [tuple(map(str, choice)) for choice in choices], "numpy")


@pytest.mark.slow
def test_agrees_with_standalone():
    terms, updates = list(TERMS), list(UPDATES)
    choices = [(terms[0], updates[1], "implicit"), (terms[3], updates[-1], "shuffled")]
    assert_agrees(11, choices, "standalone")


def test_skips_exactly_where_it_is_safe():
    choices = [(term, update, "implicit") for term, update in product(TERMS, UPDATES)][::5]
    choices += [(term, next(iter(UPDATES)), "implicit") for term in TERMS]
    simulator = Simulator(random_case(0, choices)[0])
    step = optimise(lower(simulator.model)).step
    for n, (term, update, _) in enumerate(choices):
        own = {op.total: op for op in step if op.group == f"s{n}"}
        assert bool(own[f"b{n}.total"].silent_when) == TERMS[term], term
        assert bool(own[None].silent_when) == UPDATES[update], update
        assert not own[f"a{n}.sent"].silent_when


def test_layouts_are_told_apart():
    rng = np.random.default_rng(0)
    found = [layout_of(wiring_for(layout, 5, 4, rng), 5, 4) for layout in LAYOUTS]
    assert found == [ALL_TO_ALL, ALL_TO_ALL, BY_SOURCE, UNORDERED, BY_SOURCE]


def test_a_clip_is_not_skipped_when_something_else_moves_the_weight():
    def build():
        group = NeuronGroup(1, "x : 1", dt=1 * ms, name="g")
        synapses = Synapses(group, group, "w : 1", dt=1 * ms, name="s")
        synapses.run_regularly("w += 1", when="start")
        group.run_regularly("x = 0", when="groups")
        synapses.run_regularly("w = clip(w + x_pre, 0, 2)", when="end")
        return Model([group, synapses])

    (outcome,) = Simulator(build).run([State(wiring={"s": None})], Phase(1, 9 * ms))
    assert outcome.state.values["s.w"] == 2


@pytest.mark.parametrize(
    ("term", "disturbance", "ahead"),
    [
        ("w * x_pre", "y += 1", True),
        ("w * x_pre * (1 + y_post)", "y += 0.01", False),
        ("w * x_pre * cos(t/ms)", "y += 1", False),
    ],
)
def test_a_sum_is_taken_a_step_ahead_only_if_nothing_changes_in_between(term, disturbance, ahead):
    def build():
        equations = "dx/dt = (0.5 + 0.4*tanh(total) - x) / (3*ms) : 1\ntotal : 1\ny : 1"
        group = NeuronGroup(11, equations, dt=1 * ms, name="g", method="euler")
        # Every few steps one source is silent, so that the two ways of summing alternate.
        group.run_regularly("x *= int(i > 0 or timestep(t, dt) % 5 > 0)", when="groups", order=1)
        group.run_regularly(disturbance, when="start")
        synapses = Synapses(
            group, group, f"w : 1\ntotal_post = {term} : 1 (summed)", dt=1 * ms, name="s"
        )
        synapses.run_regularly("w = clip(w + 0.05*x_pre*(x_post - 0.4), -0.3, 0.3)", when="end")
        return Model([group, synapses], before_trial=[(group, "x = 0.1 * i")])

    state = State({"s.w": np.random.default_rng(0).normal(0, 0.2, 121)}, {"s": None})
    phase = Phase(2, 23 * ms, each_step=["g.total"])
    ours, theirs = Simulator(build), Simulator(build, "numpy")
    assert any(op.ahead for op in optimise(lower(ours.model)).step) == ahead
    totals = [simulator.run([state], phase)[0].each_step["g.total"] for simulator in (ours, theirs)]
    np.testing.assert_allclose(*totals, atol=1e-12)
