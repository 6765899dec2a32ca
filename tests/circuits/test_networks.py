"""The error-correction rules in their circuits, against closed forms and finite differences."""

import numpy as np
import pytest

from triloop import InputError
from triloop.circuits.layered.network import forward_names, layered
from triloop.circuits.recurrent import recurrent
from triloop.engine import Phase, Simulator
from triloop.tasks.examples import Examples
from triloop.tasks.networks.gradients import angle, resting_gradient, through_time

RECURRENT = ["input_cortex", "recurrent", "readout"]


def examples(count, inputs=3, outputs=2):
    rng = np.random.default_rng(500)
    return Examples(rng.normal(size=(count, inputs)), rng.random((count, outputs)))


def train(circuit, shown, trials=1, engine="native", state=None, **options):
    phase = Phase(trials, len(shown) * circuit.resolved.dt, drive=shown.as_drive(), **options)
    state = state or circuit.initial_state(seed=500)
    return Simulator(circuit.assembly.model, engine).run([state], phase)[0]


def initial(circuit, names):
    values = circuit.initial_state(seed=500).values
    return [values[f"{name}.w"] for name in names]


def changes(circuit, outcome, names):
    pairs = zip(names, initial(circuit, names), strict=True)
    return [outcome.state.values[f"{name}.w"].reshape(w.shape) - w for name, w in pairs]


def finite_descent(loss, weights):
    descents = [np.zeros(w.shape) for w in weights]
    for k, descent in enumerate(descents):
        for index in np.ndindex(descent.shape):
            for nudge in (1e-6, -1e-6):
                moved = [w.copy() for w in weights]
                moved[k][index] += nudge
                descent[index] -= loss(moved) / (2 * nudge)
    return descents


def logistic(u):
    return 1 / (1 + np.exp(-u))


@pytest.mark.parametrize(
    ("activation", "function", "loss", "updates", "count"),
    [
        ("tanh", np.tanh, "squared", "example", 1),
        ("relu", lambda u: np.maximum(u, 0), "cross-entropy", "sweep", 5),
    ],
)
def test_backpropagation_is_the_gradient(activation, function, loss, updates, count):
    # At this rate, a layer that saw another's new weights would be far off.
    circuit = layered(
        inputs=3,
        hidden=(4, 3),
        outputs=2,
        activation=activation,
        output_activation="logistic",
        loss=loss,
        updates=updates,
        learning_rate=2,
        weight_range=1,
    )
    shown, names = examples(count), np.ravel(forward_names(circuit.resolved))

    def error(w):
        y = logistic(function(function(shown.inputs @ w[0] + w[1]) @ w[2] + w[3]) @ w[4] + w[5])
        if loss == "squared":
            return np.sum((shown.targets - y) ** 2) / 2
        return -np.sum(shown.targets * np.log(y) + (1 - shown.targets) * np.log(1 - y))

    outcome = train(circuit, shown)
    exact = finite_descent(error, initial(circuit, names))
    for made, descent in zip(changes(circuit, outcome, names), exact, strict=True):
        assert abs(descent).max() > 1e-3
        np.testing.assert_allclose(made, 2 * descent, atol=1e-7)
    values = outcome.state.values
    for forward, feedback in (
        ("hidden_hidden2.w", "feedback.w"),
        ("hidden2_output.w", "feedback2.w"),
    ):
        rows = len(initial(circuit, [forward[:-2]])[0])
        np.testing.assert_allclose(values[forward].reshape(rows, -1).T.ravel(), values[feedback])


@pytest.mark.parametrize("updates", ["example", "sweep"])
def test_momentum_repeats_the_last_change_and_a_test_leaves_it_alone(updates):
    circuit = layered("delta", inputs=3, outputs=2, biases=False, momentum=0.5, updates=updates)
    shown, (w,), change = examples(4), initial(circuit, ["input_output"]), 0
    for rows in 3 * ([slice(None)] if updates == "sweep" else [[0], [1], [2], [3]]):
        x, target = shown.inputs[rows], shown.targets[rows]
        change = 0.5 * change + 0.01 * x.T @ (target - x @ w)
        w = w + change
    state = train(circuit, shown, 2).state
    state = train(circuit, shown, state=state, set=circuit.learning_off()).state
    np.testing.assert_allclose(
        train(circuit, shown, state=state).state.values["input_output.w"], w.ravel()
    )


def test_a_perceptron_changes_only_after_a_mistake():
    circuit = layered("perceptron", inputs=2, outputs=1, weight_range=0)
    shown = Examples(np.array([[1.0, 2], [1, 1], [3, 0]]), np.array([[1.0], [1], [0]]))
    course = train(circuit, shown, each_step=["input_output.w"]).each_step["input_output.w"]
    assert course[0].tolist() == [[1, 2], [1, 2], [-2, 2]]


SMALL = {"inputs": 3, "hidden": 4, "outputs": 2}


def test_random_feedback_carries_the_error_and_a_lesion_stops_it():
    circuit, shown = layered("feedback-alignment", **SMALL), examples(1)
    names = ["input_hidden", "hidden_output", "feedback"]
    u, v, b = initial(circuit, names)
    h = np.tanh(shown.inputs @ u)
    hidden, _, feedback = changes(circuit, train(circuit, shown), names)
    np.testing.assert_allclose(
        hidden, 0.01 * shown.inputs.T @ ((shown.targets - h @ v) @ b * (1 - h**2))
    )
    assert not feedback.any()
    hidden, output, _ = changes(circuit, train(circuit.lesion("feedback"), shown), names)
    assert not hidden.any() and output.all()


def test_learned_feedback_converges_on_the_forward_weights():
    circuit = layered(**SMALL, feedback="learned", weight_decay=0.01)
    v, b = initial(circuit, ["hidden_output", "feedback"])
    values = train(circuit, examples(10), 10).state.values
    apart = values["hidden_output.w"] - values["feedback.w"].reshape(2, 4).T.ravel()
    np.testing.assert_allclose(apart, 0.99**100 * (v - b.T).ravel())


def test_delayed_feedback_arrives_that_many_steps_later():
    circuit = layered(**SMALL, activation="linear", feedback="random", feedback_delay=3)
    names = ["output_error.activity", "hidden_error.activity"]
    sent, arrived = (
        rows[0] for rows in train(circuit, examples(8), each_step=names).each_step.values()
    )
    assert not arrived[:3].any()
    np.testing.assert_allclose(arrived[3:], sent[:-3] @ initial(circuit, ["feedback"])[0])


def test_under_dales_law_weights_stop_at_zero_and_the_mirror_follows():
    circuit = layered(**SMALL, dale=True, learning_rate=0.1)
    keys = ["input_hidden.w", "hidden_output.w", "feedback.w"]
    shown = examples(20)
    course = train(circuit, Examples(shown.inputs, -9 * shown.targets), each_step=keys).each_step
    hidden, output = course[keys[0]].reshape(20, 3, 4), course[keys[1]].reshape(20, 4, 2)
    for w in hidden, output:
        assert w[:, ::2].min() == 0 or w[:, 1::2].max() == 0
        assert (w[:, ::2] >= 0).all() and (w[:, 1::2] <= 0).all()
    np.testing.assert_allclose(course["feedback.w"].ravel(), output.mT.ravel())


def test_granule_cells_are_sparse_and_fixed():
    circuit = layered("granule", inputs=20, outputs=2, hidden=200)
    outcome = train(circuit, examples(50, 20), each_step=["hidden.activity"])
    assert (np.bincount(outcome.state.wiring["input_hidden"][1]) == 4).all()
    assert 0.1 < (outcome.each_step["hidden.activity"] > 0).mean() < 0.25
    hidden, output = changes(circuit, outcome, ["input_hidden", "hidden_output"])
    assert not hidden.any() and output.any()


def recurrent_loss(weights, shown):
    h, loss = np.zeros(len(weights[1])), 0
    for x, target in zip(shown.inputs, shown.targets, strict=True):
        h = h + 0.1 * (np.tanh(x @ weights[0] + h @ weights[1]) - h)
        loss += np.sum((target - h @ weights[2]) ** 2) / 2
    return loss


def test_backpropagation_through_time_is_the_gradient_of_the_circuits_error():
    circuit, shown = recurrent(units=5, inputs=3, outputs=2), examples(30)
    weights = initial(circuit, RECURRENT)
    squared, *descents = through_time([w[None] for w in weights], shown, 0.1)
    exact = finite_descent(lambda w: recurrent_loss(w, shown), weights)
    for descent, wanted in zip(descents, exact, strict=True):
        np.testing.assert_allclose(descent[0], wanted, atol=1e-7)
    np.testing.assert_allclose(
        train(circuit, shown).state.values["output_error.squared"].sum(), squared
    )


def test_the_local_trace_is_exact_only_without_recurrence():
    shown = examples(30)
    for gain in 0, 1.5:
        circuit = recurrent(units=5, inputs=3, outputs=2, gain=gain, learning_rate=0.1)
        # The trial before must leave nothing in the traces.
        state = train(circuit, shown, set=circuit.learning_off()).state
        made = changes(circuit, train(circuit, shown, state=state), RECURRENT)
        exact = finite_descent(lambda w: recurrent_loss(w, shown), initial(circuit, RECURRENT))
        agree = [np.allclose(m, 0.01 * e, atol=1e-8) for m, e in zip(made, exact, strict=True)]
        assert agree == [gain == 0, gain == 0, True]


def test_yardsticks_on_known_values():
    np.testing.assert_allclose(angle(np.array([1e-200, 0]), np.array([[1, 1], [-2, 0]])), [45, 180])
    assert np.isnan(angle(np.zeros(2), np.ones(2)))
    lengths = resting_gradient(2 * np.eye(2), np.array([[3.0], [4]]), 0.1, 3)
    np.testing.assert_allclose(lengths, 5 * 1.1 ** np.arange(1, 4))


@pytest.mark.parametrize(
    "circuit",
    [
        lambda: layered(**SMALL, momentum=0.5, dale=True, feedback_delay=2),
        lambda: recurrent(units=5, inputs=3, outputs=2, updates="example", momentum=0.5),
    ],
    ids=["layered", "recurrent"],
)
def test_native_agrees_with_brian2(circuit):
    ours, theirs = (
        train(circuit(), examples(6), 2, engine).state for engine in ("native", "numpy")
    )
    for key, value in theirs.values.items():
        np.testing.assert_allclose(ours.values[key], value, 1e-9, 1e-14, err_msg=key)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"loss": "cross-entropy"}, "needs output_activation=logistic"),
        ({"fan_in": 31}, "more than the 30 inputs"),
        ({"hidden": "5,0"}, "hidden"),
        ({"hidden": 10**12}, "Too large"),
    ],
)
def test_a_network_that_cannot_be_is_refused(parameters, message):
    with pytest.raises(InputError, match=message):
        layered(**parameters)
