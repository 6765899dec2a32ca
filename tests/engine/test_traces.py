"""Traces that are kept by neuron give what Brian2's, which are kept by synapse, give."""

import numpy as np
import pytest
from brian2 import Network, NeuronGroup, StateMonitor, Synapses, ms
from scripts import assert_agrees, contents

from triloop.engine.device import running, traces

MODEL = """w : 1
own_tau : second (constant)
dx/dt = -x / (9*ms) : 1 (event-driven)
dz/dt = (1 - z) / (30*ms) : 1 (event-driven)
dy/dt = -y / {} : 1 (event-driven)"""
PAIRS = {"on_pre": "v += w*z; x += 1; w -= 1e-4*y", "on_post": "y += 1; w += 1e-4*x"}
RULES = {
    "pairs": (PAIRS, True),
    "nearest spikes": (PAIRS | {"on_post": "y = 1; w += 1e-4*x"}, True),
    "triplets": (PAIRS | {"on_post": "w += 1e-4*x*(1 + z); y += 1; z += y"}, True),
    "depression": ({"on_pre": "x += 0.2*(1 - x); v += w*x*z; z -= x*z"}, True),
    "moved by both sides": (PAIRS | {"on_post": "w += 1e-4*x; x = 0"}, False),
    "moved by the weight": (PAIRS | {"on_post": "y += w; w += 1e-4*x"}, False),
    "moved by the other side's": (PAIRS | {"on_post": "y += x; w += 1e-4*y"}, False),
    "moved by the target": ({"on_pre": "x += v_post; w += 1e-5*x"}, False),
    "moved by the index": ({"on_pre": "x += j; w += 1e-6*x"}, False),
    "reads lastupdate": (PAIRS | {"on_post": "w += 1e-5*(t - lastupdate)/ms"}, False),
    "own time constants": (PAIRS | {"tau": "own_tau"}, False),
}


@pytest.fixture
def by_neuron(monkeypatch):
    """For each run, whether it kept the traces by neuron."""
    runs = []

    def spied(*given):
        runs.append(bool(found := traces.by_neuron(*given)))
        return found

    monkeypatch.setattr(traces, "FEWEST_SYNAPSES", 1)
    monkeypatch.setattr(running, "by_neuron", spied)
    return runs


def script(between=lambda *_: None, tau="(7*ms)", **rule):
    rng = np.random.default_rng(3)
    equations = "dv/dt = (1.3 - v) / tau : 1\ntau : second (constant)"
    cells = NeuronGroup(40, equations, threshold="v > 1", reset="v = 0", method="euler", name="c")
    cells.v, cells.tau = rng.random(40), rng.uniform(2, 9, 40) * ms
    synapses = Synapses(cells[5:], cells[:30], MODEL.format(tau), **rule, name="s")
    synapses.connect(i=rng.integers(0, 33, 600), j=rng.integers(0, 30, 600))
    synapses.w, synapses.delay, synapses.z = 0.01, 2 * ms, 1
    synapses.own_tau = rng.uniform(5, 9, 600) * ms
    network = Network(cells, synapses)
    network.run(11 * ms)
    between(network, synapses)
    network.run(0.5 * ms)
    network.run(14 * ms)
    return contents(network)


@pytest.mark.parametrize("name", RULES)
@pytest.mark.slow
def test_a_rule_gives_brians_values(name, by_neuron):
    rule, is_shared = RULES[name]
    assert_agrees(lambda: script(**rule))
    assert by_neuron == [is_shared] * 3


CHANGES = {
    "all traces": (lambda _, it: setattr(it, "x", "2 * x"), [True, True]),
    "one trace": (lambda _, it: it.x.__setitem__(7, 5), [False, False]),
    "a longer delay": (lambda _, it: setattr(it, "delay", 3 * ms), [True, True]),
    "a shorter delay": (lambda _, it: setattr(it, "delay", 0.2 * ms), [False, False]),
    "own delays": (lambda _, it: setattr(it, "delay", "j * 0.1*ms"), [False, False]),
    "new synapses": (lambda _, it: it.connect(i=np.arange(33), j=1), [False, False]),
    "a monitor of w": (lambda net, it: net.add(StateMonitor(it, "w", 3, name="m")), [True, True]),
    "a monitor of x": (lambda net, it: net.add(StateMonitor(it, "x", 3, name="m")), [False, False]),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_between_runs_takes_effect(name, by_neuron):
    change, are_shared = CHANGES[name]
    assert_agrees(lambda: script(change, **PAIRS))
    assert by_neuron == [True, *are_shared]
