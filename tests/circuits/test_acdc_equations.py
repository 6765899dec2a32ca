"""The ACDC circuit against a plain NumPy transcription of the published equations."""

import numpy as np
import pytest
from brian2 import ms

import triloop
from triloop.circuits.acdc.loop import clusters
from triloop.engine import ENGINES, Phase, Simulator
from triloop.running.request import resolve
from triloop.tasks.acdc import with_teacher

TRACES = ["cortex.x", "go.g", "action.a", "nogo.n"]


def f(u, slope):
    with np.errstate(over="ignore"):
        return np.maximum(0, 2 / (1 + np.exp(-slope * u)) - 1)


def transcription(members, w_go, j_ag, targets, window, trials, steps):
    """Weights are indexed [post, pre], as in the paper."""
    units, actions = w_go.shape[1], len(targets)
    w, j_ea, cue = np.zeros((units, units)), np.zeros((units, actions)), np.zeros(units)
    cue[members[0]] = 1
    is_open, history = np.arange(actions) == 0, []
    for _ in range(trials):
        x, trace = np.zeros((2, units))
        g, a, n, onset = np.zeros((4, actions))
        for step in range(steps):
            previous = x
            inhibition = 0.1 * x.sum() + 21 * a.sum()
            x = f(w @ x - inhibition + 21.4 * j_ea @ a + cue * (step < 20), 10)
            g = np.maximum(0, g + (-g + is_open * (w_go @ x) - n) / 1000)
            a = a + (-a + f(j_ag * g - 0.4, 10_000)) / 10
            n = n + a / 10
            trace = trace + (previous - trace) / 2
            w += -0.01 * np.outer(1 - x, trace) + 0.1 * np.outer(x, trace) * (1 - w)
            w_go = w_go - 2e-5 * np.outer(1 - g, x) + 0.4 * np.outer(g, x) * (0.05 - w_go)
            w, w_go = np.maximum(w, 0), np.maximum(w_go, 0)
            for k in np.flatnonzero((onset == 0) & (a > 0.5)):
                onset[k] = step + 1
                if abs(onset[k] - targets[k]) < window:
                    j_ea[members[k + 1], k] = 1
                    is_open[k + 1 : k + 2] = True
            history.append(np.concatenate([x, g, a, n]))
        j_ag = j_ag + 0.4 * is_open * np.where(onset > 0, (onset - targets) / 1000, 1)
    return np.array(history), w, w_go, j_ag, is_open


@pytest.mark.parametrize("engine", ENGINES)
def test_every_step_matches(engine):
    # A wide window lets the curriculum reach the third action within a few trials.
    targets, window, trials, steps = np.array([200, 420, 640, 690]), 60, 4, 700
    settings = {"targets": targets * ms, "pass_window": window * ms, "units": 110}
    circuit = with_teacher(resolve(triloop.get_protocol("acdc-learn"), settings, "paper").circuit)
    state = circuit.initial_state(seed=3)
    phase = Phase(trials, steps * ms, each_step=TRACES)
    (outcome,) = Simulator(circuit.assembly.model, engine).run([state], phase)

    members = clusters(circuit.resolved, state.streams)
    start = state.values["cortex_go.w"].T, state.values["go_action.w"]
    history, w, w_go, j_ag, is_open = transcription(members, *start, targets, window, trials, steps)
    assert is_open[:3].all()
    simulated = np.concatenate([outcome.each_step[key] for key in TRACES], axis=-1)
    np.testing.assert_allclose(simulated.reshape(history.shape), history, atol=1e-7)
    for key, expected in ("recurrent.w", w.T), ("cortex_go.w", w_go.T), ("go_action.w", j_ag):
        np.testing.assert_allclose(outcome.state.values[key], expected.ravel(), atol=1e-9)
