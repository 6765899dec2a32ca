"""A decision task as Brian2 groups, so that it runs in closed loop with a circuit.

A trial is an episode. Its first step draws the opening state, and each later one a transition.
The transitions are a table, in which the world looks up one row by Walker's alias method.
"""

from typing import Any

import numpy as np

from triloop.circuits.population import Population
from triloop.core.state import Array
from triloop.tasks.action.decisions import DecisionTask

OVER, OPENING = "world.over", "world.opening"
AMOUNT, CHANCE = "entries.amount", "entries.chance"

LOOKUPS = {
    "first": ("rows", "row"),
    "options": ("rows", "row"),
    "keep": ("entries", "drawn"),
    "alias": ("entries", "drawn"),
    **dict.fromkeys(("leads_to", "look", "amount", "chance", "ends"), ("entries", "entry")),
}
"""The columns that the world reads, each with its table and the world's index into that."""

_STEP = (
    "begins = 1 - begun\nrow = int(begins * opening + begun * (state * actions + action))",
    "drawn = int(first + rand() * options)",
    "entry = int(drawn + int(rand() >= keep) * (alias - drawn))",
    """
    state = leads_to
    percept = look
    over = ends
    payoff = amount * int(rand() < chance)
    earned += payoff
    discounted += weight * payoff
    weight *= begins + begun * discount
    moves += begun
    begun = 1
    """,
)


def world(task: DecisionTask, dt: Any, discount: float) -> tuple[Population, ...]:
    """The two tables; `world`, which takes an action; and `place`, with a unit for each state."""
    values = settings(task)

    def table(name: str) -> Population:
        columns = {c: values[f"{name}.{c}"] for c, (of, _) in LOOKUPS.items() if of == name}
        equations = "\n".join(f"{column} : 1 (constant)" for column in columns)
        return Population(name, len(next(iter(columns.values()))), equations, initial=columns)

    variables = ("state", "percept", "over", "payoff", "begun", "begins")
    totals = ("earned", "discounted", "moves")
    equations = [
        *(f"{name} : 1" for name in (*variables, *totals, "weight")),
        *(f"{name} : integer" for name in ("row", "drawn", "entry")),
        *(f"{name} : 1 (linked)" for name in LOOKUPS),
        "opening : 1 (constant)",
    ]
    return (
        table("rows"),
        table("entries"),
        Population(
            "world",
            1,
            "\n".join(equations),
            ports={"action": "1"},
            parameters={"actions": task.actions, "discount": discount},
            initial={"opening": values[OPENING]},
            each_step=_STEP,
            before_trial="\n".join([*(f"{name} = 0" for name in (*totals, "begun")), "weight = 1"]),
            dt=dt,
        ),
        Population(
            "place",
            task.states,
            "here : 1",
            "here",
            {"state": "1", "over": "1"},
            each_step="here = int(state == i and over == 0)",
            dt=dt,
        ),
    )


def opening_in(task: DecisionTask, state: Any) -> Any:
    """The value of `OPENING` that starts an episode in a state of one's choice."""
    return task.states * task.actions + 1 + np.asarray(state)


def with_openings(task: DecisionTask, column: Any, fill: float) -> Array:
    """A value for each transition, along the last axis, as one for each entry of the table."""
    column = np.broadcast_to(column, (*np.shape(column)[:-1], task.state.size))
    padding = np.full((*column.shape[:-1], 2 * task.states), fill)
    return np.concatenate([column, padding], axis=-1)


def settings(task: DecisionTask) -> dict[str, Any]:
    """Set in a phase, they swap in this task for another with as many states and transitions."""
    states, start_row = np.arange(task.states), task.states * task.actions
    row = np.concatenate([task.pair, np.full(task.states, start_row), opening_in(task, states)])
    options = np.bincount(row)
    first = np.cumsum(options) - options
    chances = np.concatenate([task.probability, task.start, np.ones(task.states)])
    keep, alias = _alias_table(chances * options[row], first, options)
    return {
        OPENING: start_row,
        "rows.first": first,
        "rows.options": options,
        "entries.keep": keep,
        "entries.alias": alias,
        "entries.leads_to": np.concatenate([task.next_state, states, states]),
        "entries.look": np.concatenate([task.seen_next, task.looks, task.looks]),
        AMOUNT: with_openings(task, task.reward, 0),
        CHANCE: with_openings(task, task.chance, 1),
        "entries.ends": with_openings(task, task.terminated, 0),
    }


def _alias_table(scaled: Array, first: Array, options: Array) -> tuple[Array, Array]:
    """Each entry of a row is drawn equally often, and gives what it has too much to its alias."""
    keep, alias = scaled.tolist(), list(range(scaled.size))
    for start, count in zip(first[options > 1], options[options > 1], strict=True):
        entries = range(start, start + count)
        small, large = [k for k in entries if keep[k] < 1], [k for k in entries if keep[k] >= 1]
        while small and large:
            poor, rich = small.pop(), large[-1]
            alias[poor] = rich
            keep[rich] -= 1 - keep[poor]
            if keep[rich] < 1:
                small.append(large.pop())
    return np.array(keep), np.array(alias)
