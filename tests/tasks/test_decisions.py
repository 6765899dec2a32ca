import pytest

from triloop import InputError
from triloop.tasks.action import DecisionTask

ROWS = [(0, 1, 0, 1, 1, True), (0, 0, 0, 1, 1, True)]


def test_a_chance_of_reward_stays_with_its_row():
    task = DecisionTask.of(ROWS, chance=[0.9, 0.2])
    assert dict(zip(task.action, task.chance, strict=True)) == {1: 0.9, 0: 0.2}


def test_a_chance_for_some_of_the_rows_is_refused():
    with pytest.raises(InputError, match="each of 2 rows"):
        DecisionTask.of(ROWS, chance=[0.9])
