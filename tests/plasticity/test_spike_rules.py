"""Users' rules for spikes: switched off with learning, timed at arrival, and event-driven."""

import numpy as np
import pytest
from brian2 import Hz, ms

from triloop.circuits import Pathway, Population, striatum
from triloop.engine import Phase, Simulator
from triloop.plasticity import Rule, Traces, dopamine_stdp

both_engines = pytest.mark.parametrize("engine", ["native", "numpy"])


def final(rule, pre, post, engine="native", learning=1.0, trials=1, **pathway):
    """The state after trials of 50 ms in which the two cells fire at these times."""
    equations = "x : 1 (constant)\ndopamine : 1 (constant)\nepsp : 1"
    cells = [Population(name, 1, equations, threshold="x > 0", driven=("x",)) for name in "ab"]
    synapse = Pathway("p", "a", "b.epsp", 1.0, rule=rule, **pathway)
    circuit = striatum(dt=0.1 * ms, time_span=100 * ms).with_parts(*cells, synapse)
    times = np.round(0.1 * np.arange(500), 6)
    drive = {"a.x": np.isin(times, pre), "b.x": np.isin(times, post)}
    phase = Phase(trials, 50 * ms, {"p.learning": learning}, drive=drive)
    (outcome,) = Simulator(circuit.assembly.model, engine).run([circuit.initial_state()], phase)
    return {key: values[0] for key, values in outcome.state.values.items() if np.ndim(values)}


@pytest.mark.parametrize(
    ("rule", "learned", "at_half_rate"),
    [
        (Rule("plain", on_post="w += 0.1"), 1.1, 1.1),
        (Rule("scaled", on_post="w += learning * 0.1"), 1.1, 1.05),
        (Rule("partly scaled", on_post="w += learning * 0.1 + 0.1"), 1.2, 1.15),
        (Rule("product", on_pre="w*=3", bounds=("0", "2")), 2, 2),
        (Rule("on one line", "n : 1", on_pre="n += 2; w = clip(w + n, 0, 5)"), 3, 3),
        (Rule("out of bounds", "dw/dt = 0*Hz : 1", bounds=("0", "0.5")), 0.5, 0.5),
    ],
)
def test_a_rule_obeys_learning(rule, learned, at_half_rate):
    weights = [final(rule, [1], [5], learning=it)["p.w"] for it in (1, 0.5, 0)]
    assert weights == [pytest.approx(learned), pytest.approx(at_half_rate), 1]


@both_engines
@pytest.mark.parametrize(
    ("post", "tag"), [(6, -np.exp(-5 / 20)), (11, 0), (16, 0.5 * np.exp(-5 / 20))]
)
def test_delayed_spikes_pair_when_they_arrive(engine, post, tag):
    times = {"tau_pairing": 20 * ms, "tau_eligibility": 1e12 * ms}
    rule = dopamine_stdp(rate=0 * Hz, potentiation=0.5, depression=1, w_max=2, **times)
    state = final(rule, [1], [post], engine, delay=10 * ms)
    assert state["p.eligibility"] == pytest.approx(tag, rel=0.001)


DECAY = "dtrace/dt = -trace / (20*ms) : 1 (event-driven)"


@both_engines
@pytest.mark.parametrize(
    "trace",
    [
        {"equations": DECAY, "on_pre": "trace += 1"},
        {"pre_traces": Traces(DECAY, on_spike="trace += 1")},
    ],
)
def test_event_driven_traces_start_each_trial_at_zero(engine, trace):
    state = final(Rule("STDP", on_post="w += trace", **trace), [30], [40], engine, trials=2)
    assert state["p.w"] == pytest.approx(1 + 2 * np.exp(-0.5), rel=0.001)


@both_engines
def test_a_term_replaces_what_a_spike_adds(engine):
    depression = Rule(
        "depression",
        "dspent/dt = -spent / tau : 1 (event-driven)",
        on_pre="spent += use * (1 - spent)",
        parameters={"tau": 10 * ms, "use": 0.5},
    )
    state = final(depression, [0, 10], [], engine, term="w * use * (1 - spent)")
    assert state["b.epsp"] == pytest.approx(0.5 + 0.5 * (1 - 0.5 * np.exp(-1)))
