"""Each pass rewrites what it should, and leaves alone what it must."""

import numpy as np
import pytest
from brian2 import NeuronGroup, Synapses, ms
from scipy.stats import binom

from triloop.engine import Model
from triloop.engine.device.records import with_records
from triloop.engine.native.functions import binomial_table
from triloop.engine.native.ir import calls
from triloop.engine.native.lower import lower
from triloop.engine.native.optimise import optimise
from triloop.engine.native.tables import KeptTables, fanout


def program_of(*objects, **options):
    return optimise(lower(Model(objects, **options)))


def used(operation):
    return [call.name for _, value in operation.each for call in calls(value)]


def stepping(statement, **options):
    cells = NeuronGroup(3, "x : 1\ny : 1\nown : 1 (constant)")
    cells.run_regularly(f"y += 1\n{statement}")
    return program_of(cells, **options).step


def test_a_refractory_cell_takes_no_exponential():
    equations = "dv/dt = (g - v)/(9*ms) : 1 (unless refractory)\ndg/dt = -g/(2*ms) : 1"
    cells = NeuronGroup(3, equations, threshold="v > 1", refractory=1 * ms, method="exact")
    assert "exp" not in used(program_of(cells).step[0])


@pytest.mark.parametrize(
    ("statement", "options", "multiplies"),
    [
        ("x = y / own", {}, True),
        ("x = floor(y / own)", {}, False),
        ("x = y / own", {"rounds_as_written": True}, False),
    ],
)
def test_a_division_becomes_a_product_unless_its_last_digit_matters(statement, options, multiplies):
    *_, operation = stepping(statement, **options)
    assert ("*" in used(operation)) == multiplies


def test_a_power_of_an_exponential_is_one_exponential():
    (operation,) = stepping("x = 1 / exp(y)**0.3")
    assert used(operation).count("exp") == 1 and not {"/", "**", "vector **"} & {*used(operation)}


def test_what_is_constant_for_a_cell_is_taken_once():
    once, each_step = stepping("x = y * exp(own) + sin(y)")
    assert once.prepares == "run" and "exp" in used(once)
    assert "exp" not in used(each_step) and "vector sin" in used(each_step)


def test_what_a_neurons_synapses_have_in_common_is_taken_once():
    cells = NeuronGroup(3, "dx/dt = total/ms : 1\nr = tanh(x) : 1\ntotal : 1", method="euler")
    model = "w : 1\ntotal_post = w * r_pre * exp(x_post) * sin(w*x_pre) : 1 (summed)"
    synapses = Synapses(cells, cells, model)
    synapses.connect()
    by_source, by_target, summing, _ = program_of(cells, synapses).step
    assert (used(by_source), used(by_target)) == (["tanh"], ["exp"])
    assert set(used(summing)) == {"*", "vector sin"}


def plastic(on_pre, regularly=""):
    equations = "dv/dt = 1/ms : 1 (unless refractory)"
    cells = NeuronGroup(3, equations, threshold="v > 1", refractory=1 * ms, method="euler")
    model = "w : 1\nu : 1"
    synapses = Synapses(cells, cells, model, on_pre=on_pre, on_post="w += 1; u += 1", name="s")
    synapses.connect()
    if regularly:
        synapses.run_regularly(regularly)
    program = program_of(cells, synapses)
    return program, next(op for op in program.step if op.name == "s_pre")


@pytest.mark.parametrize(
    ("on_pre", "in_lanes"),
    [
        ("v_post += exp(w)", True),
        ("v_post += w", False),
        ("v_pre += exp(w)", False),
        ("v_post += exp(v_pre)", False),
        ("v_post += exp(w) * rand()", False),
    ],
)
def test_synapses_are_taken_together_only_if_none_sees_anothers_effect(on_pre, in_lanes):
    assert plastic(on_pre)[1].takes_rows_in_lanes == in_lanes


def test_a_spike_does_not_branch_on_its_targets_refractoriness():
    assert "where" not in used(plastic("v_post += w")[1])


def test_values_are_stored_together_unless_a_loop_runs_through_them():
    assert with_records(plastic("v_post += w")[0]).records == (("s.w", "s.u"),)
    assert with_records(plastic("v_post += w", "w *= 0.9")[0]).records == ()


@pytest.mark.parametrize(
    ("n", "p"), [(1, 0.5), (1000, 0.002), (40, 0.99), (10**6, 0.3), (5, 0), (5, 1)]
)
def test_the_binomial_table_is_the_distribution(n, p):
    least, table = binomial_table(n, p)
    expected = binom.cdf(least + np.arange(table.size), n, p)
    np.testing.assert_allclose(np.minimum(table, 1), expected, atol=1e-9)
    assert binom.cdf(least - 1, n, p) < 1e-15 and table[-1] == np.inf


def test_tables_are_kept_until_the_wiring_or_the_delays_change():
    kept, wiring = KeptTables(), (np.array([0, 0, 1], np.int32), np.array([0, 1, 1], np.int32))

    def tables(*delays):
        return kept.get("s", fanout, wiring, 2, 2, np.array(delays), False, 1)

    assert (first := tables(1)) is tables(1) and first[-1]
    wiring[1][0] = 1
    assert (second := tables(1)) is not first and not second[-1]
    assert tables(2) is not second
