"""What the experiments on choosing share: parameters that name a task, and fit the actor to it."""

from typing import Any, TypeVar

from triloop.circuits import Circuit
from triloop.circuits.action.actor import anatomy
from triloop.circuits.action.parameters import ActorParameters
from triloop.experiment import (
    OURS,
    TrialCount,
    parameter,
)
from triloop.tasks.action import World
from triloop.tasks.action.decisions import DecisionTask

PLAN_SHARPNESS = 5
"""The planner's inverse temperature for a difference of one step towards the largest reward."""


class DecisionParameters(ActorParameters):
    """A protocol's subclass says what the task is, and the circuit is fitted to it."""

    trials: TrialCount = parameter(100, "number of episodes", OURS, ge=0)

    def decision_task(self) -> DecisionTask:
        raise NotImplementedError

    def fitted(self) -> dict[str, Any]:
        task = self.decision_task()
        largest = abs(task.reward).max() or 1
        return {
            "features": task.feature_count,
            "actions": task.actions,
            "situations": int(task.looks.max()) + 1,
            "slots": max(2, task.branching),
            "value_range": task.value_range(self.discount),
            "plan_gain": PLAN_SHARPNESS * task.horizon(self.discount) / largest,
        }

    def check(self) -> None:
        self.require_fitted("features", "actions", "situations")
        super().check()


_P = TypeVar("_P", bound=DecisionParameters)


def circuit_of(parameters: _P) -> Circuit[_P]:
    return Circuit(parameters, anatomy)


def world_of(p: DecisionParameters) -> World:
    return World(p.decision_task(), p)


def in_its_world(circuit: Circuit[DecisionParameters]) -> Circuit:
    """The circuit in the task that its parameters name."""
    return world_of(circuit.resolved).join(circuit)
