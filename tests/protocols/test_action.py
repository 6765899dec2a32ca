"""The actor and the planner, against closed forms and by behaviour."""

import numpy as np
import pandas as pd
import pytest
from claims import assert_holds_and_fails_under_controls

import triloop
from triloop import InputError
from triloop.experiment import Cohort, Trace
from triloop.protocols.action.common import circuit_of, world_of
from triloop.protocols.action.task_parameters import TaskParameters
from triloop.tasks.action import arena
from triloop.tasks.action.world import ACTION, STATE
from triloop.tasks.environments import score

GO, NOGO, CRITIC = "cortex_go.w", "cortex_nogo.w", "corticostriatal.w"
BOTH_PAY = [(0, action, 0, 1, 1, True) for action in (0, 1)]


RECORD = {"action": Trace(ACTION), "state": Trace(STATE), "error": Trace("release.level")}


def actor_in_world(engine="native", **parameters):
    naive = Cohort.of(circuit_of(TaskParameters(**parameters)), seed=510, engine=engine)
    world = world_of(naive.parameters)
    return naive.adapted(world.join), world


def preferring(actor, preferences):
    preferences = np.ravel(preferences)
    return actor.with_values({GO: 3 + preferences, NOGO: 3 - preferences})


def value(actor, variable):
    return actor.value(variable).values[0]


@pytest.mark.parametrize("engine", ["native", "numpy"])
def test_the_exact_example(engine):
    actor, world = actor_in_world(engine, transitions=BOTH_PAY, actor_rate=0.1, adaptation=0)
    once = actor.with_values({CRITIC: 0.5}).run(world.episode("once"), RECORD)
    chosen = int(once["action"][0, 0, 0])
    change = np.where(np.arange(2) == chosen, 0.025, -0.025)
    np.testing.assert_allclose(value(once.cohort, GO) - 3, change, atol=1e-14)
    np.testing.assert_allclose(value(once.cohort, NOGO) - 3, -change, atol=1e-14)
    assert world.probe(once.cohort).policy[0, 0, chosen] == pytest.approx(0.5125, abs=1e-5)


def test_choices_follow_the_softmax_and_mean_errors_are_advantages():
    preferences, pays = np.array([1.0, 0.2, -0.5]), np.array([0.1, 0.6, 0.9])
    arms = [(0, a, 0, p if r else 1 - p, r, True) for a, p in enumerate(pays) for r in (0, 1)]
    actor, world = actor_in_world(transitions=arms, step_cap=1)
    softmax = np.exp(preferences) / np.exp(preferences).sum()
    actor = preferring(actor, preferences).with_values({CRITIC: softmax @ pays})
    tests = actor.run(world.episode("test", learning=False) * 200_000, RECORD)
    chosen, error = tests.values("action")[0, :, 0], tests.values("error")[0, :, 1]
    np.testing.assert_allclose([np.mean(chosen == a) for a in range(3)], softmax, atol=0.004)
    advantages = [error[chosen == a].mean() for a in range(3)]
    np.testing.assert_allclose(advantages, pays - softmax @ pays, atol=0.008)


def test_the_actors_trace_decays_and_ends_with_the_episode():
    path = [(s, a, s + 1, 1, s == 2, s == 2) for s in range(3) for a in (0, 1)]
    options = {"discount": 0.8, "trace_decay": 0.5, "learning_rate": 0, "adaptation": 0}
    actor, world = actor_in_world(transitions=path, actor_rate=0.1, **options)
    after = actor.run(world.episode("whole")).cohort
    moved = abs(value(after, GO) - 3).reshape(4, 2)[:, 0]
    np.testing.assert_allclose(moved, 0.05 * np.array([0.4**2, 0.4, 1, 0]), atol=1e-14)
    last_step = world.episode("last step", set={arena.OPENING: arena.opening_in(world.task, 2)})
    np.testing.assert_array_equal(value(after.run(last_step).cohort, GO)[:4], value(after, GO)[:4])


@pytest.mark.parametrize(("terminated", "worth"), [(True, 1), (False, 10)])
def test_an_end_is_worth_nothing_and_a_time_limit_bootstraps(terminated, worth):
    loop = [(0, 0, 0, 1, 1, terminated)]
    actor, world = actor_in_world(transitions=loop, step_cap=3, discount=0.9)
    trained = actor.run(world.episode("training") * 2000).cohort
    assert world.probe(trained).value[0, 0] == pytest.approx(worth)


def test_the_world_draws_transitions_with_their_probabilities():
    chances = np.array([0.05, 0.0, 0.6, 0.25, 0.1])
    table = [(s, 0, n, p, 0, False) for s in range(5) for n, p in enumerate(chances)]
    actor, world = actor_in_world(transitions=table, start=chances[::-1], step_cap=1)
    visited = actor.run(world.episode("step") * 100_000, RECORD).values("state")[0]
    for step, wanted in enumerate((chances[::-1], chances)):
        found = np.bincount(visited[:, step].astype(int)) / len(visited)
        np.testing.assert_allclose(found, wanted, atol=0.005)
        assert found[wanted == 0] == 0


def test_the_planner_starts_empty_and_learns_the_optimal_values():
    options = {"task": "random", "states": 6, "planner": True, "transition_rate": 0}
    actor, world = actor_in_world(actor_rate=0, **options)
    assert not value(actor.run(world.episode("idle", learning=False)).cohort, "slots.chance").any()
    prospects = value(actor.run(world.episode("training") * 400).cohort, "prospects.prospect")[:6]
    task = world.task.changed(None, 2000)
    assert task.start @ prospects == pytest.approx(task.worth(None, 0.98), rel=0.005)


def test_too_few_slots_still_hold_a_distribution():
    actor, world = actor_in_world(task="random", states=6, w=0.1, slots=2)
    chances = value(actor.run(world.episode("training") * 20).cohort, "slots.chance").reshape(-1, 2)
    assert set(np.round(chances.sum(axis=1), 9)) == {0, 1}


def test_the_engines_agree_on_a_forced_path():
    def run(engine):
        options = {"task": "S..G", "w": 0.5, "sweeps": 2, "habit_gain": 1e4, "step_cap": 6}
        actor, world = actor_in_world(engine, **options)
        rightwards = preferring(actor, np.tile([0, 1, 0, 0], 4))
        return rightwards.run(world.episode("forced") * 3, RECORD)

    native, stock = run("native"), run("numpy")
    np.testing.assert_array_equal(native["state"][0, 2], [0, 1, 2, 3, *[np.nan] * 3])
    for name in "state", "error":
        np.testing.assert_allclose(native[name], stock[name], atol=1e-12)
    for key in (CRITIC, "slots.successor", "slots.chance", "slots.outcome", "prospects.prospect"):
        np.testing.assert_allclose(native.cohort.value(key), stock.cohort.value(key), atol=1e-12)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("actor-critic", {}),
        ("delayed-response", {}),
        ("devaluation", {"subjects": 8}),
        ("two-step", {}),
        ("latent-learning", {"subjects": 6}),
    ],
)
@pytest.mark.slow
def test_claims(name, options):
    options = {"seed": 511, **options}
    assert_holds_and_fails_under_controls(triloop.run(name, **options), name, **options)


@pytest.mark.parametrize(
    ("preset", "task"),
    [("rate", "bandit"), ("rate", "random"), ("spiking", "bandit"), ("spiking", "grid")],
)
@pytest.mark.slow
def test_other_tasks_and_spiking_cells(preset, task):
    result = triloop.run("actor-critic", preset=preset, task=task, seed=512, subjects=3)
    assert result.claims[0].holds
    assert [claim.name for claim in result.claims if claim.holds is False] == []
    result.figure().draw_without_rendering()


@pytest.mark.parametrize(("task", "lowest"), [("CliffWalking-v1", -25), ("FrozenLake-v1", 0.59)])
def test_gymnasium_scores_the_policy(task, lowest):
    result = triloop.run("actor-critic", task=task, seed=513, subjects=4)
    assert all(claim.holds for claim in result.claims if claim.name != "prediction-error")
    result.figure().draw_without_rendering()
    scores = [score(policy, task, 150).mean() for policy in result.data.policy.values]
    assert np.mean(scores) > lowest
    expected = result.data.expected_return.sel(chooser="learned").mean()
    assert np.mean(scores) == pytest.approx(float(expected), rel=0.1)


@pytest.mark.parametrize(
    ("name", "variable"), [("two-step", "choice"), ("actor-critic", "episode_return")]
)
def test_continuing_equals_one_run(name, variable, tmp_path):
    options = {"subjects": 3} | ({"task": "bandit", "w": 0.3} if name == "actor-critic" else {})
    whole = triloop.run(name, trials=140, **options).data[variable]
    triloop.run(name, trials=60, out=tmp_path, **options)
    rest = triloop.run(name, trials=80, from_=tmp_path).data[variable]
    np.testing.assert_array_equal(rest, whole[:, 60:])
    table = pd.read_csv(tmp_path / "trials.csv")
    np.testing.assert_array_equal(table[variable], whole[:, :60].values.ravel())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"transitions": [(0, 0, 0, 0.9, 0, False)]}, "state 0, action 0 sum to 0.9"),
        ({"transitions": [(0, 0, 1, 1, 0, False)]}, "State 1 can be reached"),
        ({"transitions": [(0, 0.5, 0, 1, 0, False)]}, "action must be a whole number"),
        ({"transitions": [(0, 0, 0, 1)]}, "next_state, probability"),
        ({"transitions": [(0, 0, 1e12, 1, 0, True)]}, "Too large"),
        ({"transitions": BOTH_PAY, "start": [0.5]}, "sums to 0.5"),
        ({"task": "CartPole-v1"}, "does not publish a transition table"),
        ({"task": "Nowhere-v1"}, "cannot make"),
        ({"task": "this:Zen-v1"}, "not the name"),
        ({"task": "gird"}, "Did you mean 'grid'"),
        ({"task": "S..G/..."}, "Row 2"),
        ({"task": "S..Q...G"}, "'Q'"),
        ({"task": "missing.txt"}, "Cannot read"),
        ({"state_features": [[1, 0]]}, "25 states"),
        ({"task": "bandit", "code": "place-fields"}, "a map"),
        ({"actions": 3}, "needs 4"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        triloop.run("actor-critic", **options)


@pytest.mark.parametrize(
    "text",
    [
        "state,action,next_state,probability,reward,terminated\n0,0,0,0.25,-1.5,true\n0,0,0,0.75,2,1",
        "\ufeffMy task;;;;;\r\n\r\nAction;State;Next State;Probability;Reward;Terminated\r\n"
        "0;0;0;0,25;-1,5;TRUE\r\n;;;;;\r\n0;0;0;0,75;2;1\r\n",
    ],
)
def test_a_table_as_people_save_it(text, tmp_path):
    (tmp_path / "task.csv").write_text(text, newline="")
    read = TaskParameters.read_files({"task": str(tmp_path / "task.csv")})
    assert read["transitions"] == [[0, 0, 0, 0.25, -1.5, 1], [0, 0, 0, 0.75, 2, 1]]


@pytest.mark.parametrize(
    "text", ["S.#\n..G\n", "My maze\r\n\r\ns;.;#\r\n.;.;g\r\n", "S . #\n. . G"]
)
def test_a_grid_as_people_save_it(text, tmp_path):
    (tmp_path / "maze.txt").write_text(text, newline="")
    assert TaskParameters.read_files({"task": tmp_path / "maze.txt"})["task"].upper() == "S.#/..G"
