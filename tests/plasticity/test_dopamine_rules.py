"""Each three-factor rule on one synapse, against its closed form, at two time steps."""

from dataclasses import replace

import numpy as np
import pytest
from brian2 import Hz, ms

from triloop import InputError
from triloop.circuits import Anatomy, Pathway, Population
from triloop.circuits._building.assembly import Assembly
from triloop.engine import Phase, Simulator, Streams
from triloop.plasticity import dopamine_stdp, td_lambda, three_factor


def simulate(rule, dt, duration, signals, trials=1, spiking=False, record=()):
    """`signals` gives each input as a function of the time in ms. Returns the outcome."""
    variables = "x : 1 (constant)\ndopamine : 1 (constant)\nepsp : 1"
    options = {"threshold": "x > 0"} if spiking else {}
    populations = tuple(
        Population(name, 1, variables, ports={"drive": "1"}, **options) for name in ("a", "b")
    )
    pathway = Pathway("p", "a", "b.epsp", 1.0, rule=rule)
    if not spiking:
        pathway = Pathway("p", "a", "b.drive", 1.0, None, replace(rule, pre="x", post="x"), "x")
    assembly = Assembly(Anatomy(dt * ms, populations, (pathway,), driven=tuple(signals)))
    times = dt * np.arange(round(duration / dt))
    drive = {key: signal(np.round(times, 9)).astype(float) for key, signal in signals.items()}
    phase = Phase(trials, duration * ms, drive=drive, each_step=record)
    return Simulator(assembly.model).run([assembly.initial_state(Streams())], phase)[0]


def change(*arguments, **options):
    return simulate(*arguments, **options).state.values["p.w"][0] - 1


def during(start, stop):
    return lambda t: (t >= start) & (t < stop)


def at(*times):
    return lambda t: np.isin(t, times)


def td(traces, decay=0.6):
    return td_lambda(rate=0.5, decay=decay, step=100 * ms, traces=traces)


@pytest.mark.parametrize(("traces", "trace"), [("accumulating", 0.6 + 0.6**2), ("replacing", 0.6)])
def test_td_lambda_in_whole_steps(traces, trace):
    signals = {"a.x": during(0, 200), "b.dopamine": during(200, 300)}
    assert change(td(traces), 100, 400, signals) == pytest.approx(0.5 * trace)


@pytest.mark.parametrize("dt", [100, 10, 0.5])
@pytest.mark.parametrize("decay", [0, 0.6])
def test_a_visit_earns_the_same_credit_at_any_time_step(dt, decay):
    signals = {"a.x": during(0, 100), "b.dopamine": during(0, 6000)}
    total = change(td("accumulating", decay), dt, 6000, signals)
    assert total == pytest.approx(0.5 / (1 - decay), rel=0.04 if decay == 0 else 1e-9)


@pytest.mark.parametrize("dt", [10, 1])
def test_a_replacing_trace_decays_exactly(dt):
    outcome = simulate(td("replacing"), dt, 400, {"a.x": during(0, 100)}, record=["a.p_trace"])
    assert outcome.each_step["a.p_trace"][0, -1] == pytest.approx(0.6**3)


RATE_RULE = three_factor(rate=20 * Hz, tau_eligibility=200 * ms)


@pytest.mark.parametrize("rule", [td("accumulating"), RATE_RULE])
def test_traces_end_with_the_trial(rule):
    signals = {"a.x": during(200, 300), "b.x": during(0, 300), "b.dopamine": during(0, 100)}
    assert change(rule, 10, 300, signals, trials=3) == 0


@pytest.mark.parametrize(("dt", "tolerance"), [(2, 0.01), (0.1, 0.0005)])
def test_three_factor_rule(dt, tolerance):
    signals = {"a.x": during(0, 100), "b.x": during(50, 150), "b.dopamine": during(300, 400)}
    eligibility = 1 - np.exp(-50 / 200)
    expected = 20 * eligibility * 0.2 * (np.exp(-200 / 200) - np.exp(-300 / 200))
    assert change(RATE_RULE, dt, 500, signals) == pytest.approx(expected, rel=tolerance)


def stdp(**options):
    times = {"tau_pairing": 20 * ms, "tau_eligibility": 1000 * ms}
    return dopamine_stdp(rate=2 * Hz, potentiation=1, depression=1.5, w_max=4, **times | options)


def stdp_change(rule, dt, pre, post, dopamine=(510, 610), **options):
    signals = {"a.x": at(*pre), "b.x": at(*post), "b.dopamine": during(*dopamine)}
    return change(rule, dt, 1000, signals, spiking=True, **options)


# The eligibility left by a tag of 1 at 10 ms, integrated while dopamine is there, times the rate.
PER_TAG = 2 * (np.exp(-0.5) - np.exp(-0.6))


@pytest.mark.parametrize(("dt", "tolerance"), [(1, 0.02), (0.05, 0.001)])
@pytest.mark.parametrize(
    ("options", "pre", "post", "tag"),
    [
        ({}, [0], [10], np.exp(-0.5)),
        ({}, [10], [0], -1.5 * np.exp(-0.5)),
        ({}, [0, 5], [10], np.exp(-0.25)),
        ({"pairing": "all"}, [0, 5], [10], np.exp(-0.5) + np.exp(-0.25)),
    ],
)
def test_dopamine_between_spikes_counts(dt, tolerance, options, pre, post, tag):
    # No spike follows the dopamine, so a rule that updates at spikes alone would miss it.
    assert stdp_change(stdp(**options), dt, pre, post) == pytest.approx(
        tag * PER_TAG, rel=tolerance
    )


def test_a_longer_step_for_the_synapses_gives_the_same():
    slow = stdp_change(stdp(dt=10 * ms), 1, [0], [10])
    assert slow == pytest.approx(stdp_change(stdp(), 1, [0], [10]), rel=0.02)


def test_simultaneous_spikes_are_no_pair_but_still_pair_with_others():
    assert stdp_change(stdp(), 1, [10], [10]) == 0
    assert stdp_change(stdp(), 1, [0, 10], [10]) == stdp_change(stdp(), 1, [0], [10])


def test_the_eligibility_is_never_stale():
    signals = {"a.x": at(0), "b.x": at(10)}
    outcome = simulate(stdp(), 0.1, 1000, signals, spiking=True, record=["p.eligibility"])
    assert outcome.each_step["p.eligibility"][0, -1] == pytest.approx(
        np.exp(-0.5 - 0.99), rel=0.002
    )


def test_a_rising_eligibility_is_an_alpha_function():
    signals = {"a.x": at(0), "b.x": at(10)}
    rule = stdp(tau_rise=300 * ms, tau_eligibility=300 * ms)
    course = simulate(rule, 0.1, 1000, signals, spiking=True, record=["p.eligibility"])
    age = np.clip(0.1 * np.arange(10_000) - 10, 0, None) / 300
    expected = np.exp(-0.5) * age * np.exp(-age)
    np.testing.assert_allclose(course.each_step["p.eligibility"].ravel(), expected, atol=0.001)


def test_stdp_carries_over_the_end_of_a_trial():
    assert stdp_change(stdp(), 1, [900], [910], dopamine=(0, 100)) == 0
    assert stdp_change(stdp(), 1, [900], [910], dopamine=(0, 100), trials=2) > 0.09


def test_stdp_needs_spikes():
    with pytest.raises(InputError, match="needs spikes"):
        change(stdp(), 1, 10, {})
