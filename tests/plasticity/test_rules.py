"""Each rule on one synapse between clamped units, against its closed form."""

import numpy as np
import pytest
from brian2 import ms, second

from triloop import InputError
from triloop.circuits import Anatomy, Pathway, Population
from triloop.circuits._building.assembly import Assembly
from triloop.engine import Phase, Simulator, Streams
from triloop.plasticity import (
    Descent,
    delta_timing,
    dopamine_stdp,
    hebbian,
    relative_timing,
    td_lambda,
)


def final_weight(rule, *, pre=1.0, post=1.0, start=0.2, dt=1 * ms, trials=1, settings=None):
    signals = "onset_error : second (constant)\ninterval_error : 1 (constant)\nopen : 1 (constant)"
    populations = (
        Population("source", 1, "x : 1", "x", initial={"x": pre}),
        Population("sink", 1, f"y : 1\n{signals}", "y", {"drive": "1"}, initial={"y": post}),
    )
    assembly = Assembly(
        Anatomy(dt, populations, (Pathway("p", "source", "sink.drive", start, rule=rule),))
    )
    phase = Phase(trials, 50 * ms, set=settings or {})
    (outcome,) = Simulator(assembly.model).run([assembly.initial_state(Streams())], phase)
    return outcome.state.values["p.w"][0]


HEBBIAN = {"depression": 0.01 / ms, "potentiation": 0.1 / ms, "w_max": 2.0}


@pytest.mark.parametrize(("dt", "tolerance"), [(1 * ms, 1e-2), (0.01 * ms, 1e-4)])
def test_hebbian_weight_relaxes_to_its_fixed_point(dt, tolerance):
    pre, post = 0.5, 0.6
    fixed_point = 2 - 0.01 * (1 - post) / (0.1 * post)
    expected = fixed_point + (0.2 - fixed_point) * np.exp(-0.1 * pre * post * 50)
    weight = final_weight(hebbian(**HEBBIAN), pre=pre, post=post, dt=dt)
    assert weight == pytest.approx(expected, rel=tolerance)


def test_the_trace_filters_the_source_and_restarts_each_trial():
    rule = hebbian(**HEBBIAN, tau_trace=10 * ms)
    exposure = 50 - 10 * (1 - np.exp(-5))
    weight = final_weight(rule, post=0, start=1.5, dt=0.01 * ms, trials=2)
    assert weight == pytest.approx(1.5 - 2 * 0.01 * exposure, rel=1e-3)


def test_hebbian_weight_stops_at_zero():
    assert final_weight(hebbian(**HEBBIAN), post=0) == 0


@pytest.mark.parametrize(
    ("gate", "options"), [(None, {"pre": 0}), ("open", {}), (None, {"settings": {"p.learning": 0}})]
)
def test_nothing_changes_with_a_silent_source_a_shut_gate_or_learning_off(gate, options):
    assert final_weight(hebbian(**HEBBIAN, gate=gate), **options) == 0.2


def test_delta_rule_adds_the_error_once_a_trial():
    rule = delta_timing(rate=0.4 / second)
    weight = final_weight(rule, trials=3, settings={"sink.onset_error": 50 * ms})
    assert weight == pytest.approx(0.2 + 3 * 0.4 * 0.05)


@pytest.mark.parametrize(("error", "exponent"), [(-0.5, -0.45), (7, 0.9)])
def test_relative_rule_scales_by_the_clipped_error(error, exponent):
    weight = final_weight(relative_timing(rate=0.9), settings={"sink.interval_error": error})
    assert weight == pytest.approx(0.2 * np.exp(exponent))


@pytest.mark.parametrize(
    "misspelt",
    [
        lambda: td_lambda(rate=0.1, decay=0.9, step=1 * ms, traces="accumulate"),
        lambda: Descent(0.1, per="trial"),
        lambda: dopamine_stdp(
            rate=1 / second,
            potentiation=1,
            depression=1,
            tau_pairing=20 * ms,
            tau_eligibility=1 * second,
            w_max=1,
            pairing="first",
        ),
    ],
)
def test_an_unknown_choice_is_refused(misspelt):
    with pytest.raises(InputError, match=r"(?i)unknown"):
        misspelt()
