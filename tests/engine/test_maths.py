import numpy as np
import pytest
from brian2 import NeuronGroup, ms
from scipy import special, stats

from triloop.engine import Model, Phase, Simulator, State, Streams

FUNCTIONS = {"exp": np.exp, "expm1": np.expm1, "tanh": np.tanh, "exprel": special.exprel}


def group_of(size, equations, code):
    def build():
        group = NeuronGroup(size, equations, dt=1 * ms, name="g", method="euler")
        if code:
            group.run_regularly(code)
        return Model([group])

    return build


@pytest.mark.parametrize("name", FUNCTIONS)
def test_our_functions_are_within_a_few_roundings(name):
    small = np.geomspace(1e-300, 700, 20_000)
    x = np.concatenate([small, -small, np.linspace(-45, 45, 20_001), [0, -800, -1e300]])
    simulator = Simulator(group_of(x.size, "x : 1\ny : 1", f"y = {name}(x)"))
    (outcome,) = simulator.run([State({"g.x": x})], Phase(1, 1 * ms))
    np.testing.assert_allclose(outcome.state.values["g.y"], FUNCTIONS[name](x), rtol=9e-16)


@pytest.mark.parametrize(
    ("code", "expected", "tolerance"),
    [
        ("log(abs(x))", lambda x: np.log(abs(x)), {"rtol": 9e-16}),
        ("sin(x)", np.sin, {"rtol": 9e-16, "atol": 1e-20}),
        ("cos(x)", np.cos, {"rtol": 9e-16, "atol": 1e-20}),
        ("abs(x)**1.7", lambda x: abs(x) ** 1.7, {"rtol": 2e-14}),
        ("x**-3", lambda x: x**-3.0, {"rtol": 2e-14}),
    ],
)
def test_our_logarithm_waves_and_powers_are_close(code, expected, tolerance):
    sizes = np.geomspace(1e-9, 1e9, 20_001)
    x = np.concatenate([sizes, -sizes, np.pi / 2 * np.arange(1, 100)])
    simulator = Simulator(group_of(x.size, "x : 1\ny : 1", f"y = {code}"))
    (outcome,) = simulator.run([State({"g.x": x})], Phase(1, 1 * ms))
    np.testing.assert_allclose(outcome.state.values["g.y"], expected(x), **tolerance)


def test_overflow_and_nan_come_through():
    code = "big = exp(x) > 1e308 and tanh(exp(x)) == 1\nz = log(-x)\nkept = not (tanh(z) <= 1)"
    simulator = Simulator(group_of(1, "x : 1\nbig : boolean\nkept : boolean", code))
    values = simulator.run([State({"g.x": 710})], Phase(1, 1 * ms))[0].state.values
    assert values["g.big"] and values["g.kept"]


def test_random_numbers_are_independent_and_well_distributed():
    simulator = Simulator(
        group_of(101, "u : 1\nv : 1\nn : 1", "u = rand()\nv = rand()\nn = randn()")
    )
    phase = Phase(10, 20 * ms, each_step=["g.u", "g.v", "g.n"])
    one, other = simulator.run([State(streams=Streams(0, k)) for k in range(2)], phase)
    u, v, n = one.each_step.values()
    assert stats.kstest(u.ravel(), "uniform").pvalue > 0.001
    assert stats.kstest(n.ravel(), "norm").pvalue > 0.001
    for shifted in (v, other.each_step["g.u"], *(np.roll(u, 1, axis) for axis in range(3))):
        assert abs(np.corrcoef(u.ravel(), shifted.ravel())[0, 1]) < 0.03


@pytest.mark.parametrize("engine", ["native", "numpy"])
def test_noise_has_the_closed_form_variance(engine):
    equations = "dx/dt = sigma * xi / sqrt(ms) : 1\nsigma : 1 (shared, constant)"
    phase = Phase(2, 25 * ms, vary={"g.sigma": [0, 2]}, each_trial=["g.x"])
    (outcome,) = Simulator(group_of(4000, equations, ""), engine).run([State()], phase)
    quiet, noisy = outcome.each_trial["g.x"]
    assert not quiet.any()
    assert noisy.var() == pytest.approx(4 * 25, rel=0.08)
