"""An actor joined to a decision task, and taken through episodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from triloop.circuits import Circuit, Pathway, Wire
from triloop.circuits.actor import anatomy
from triloop.circuits.actor_parameters import ActorParameters
from triloop.circuits.planner import LEARNING
from triloop.circuits.wiring import one_to_one, pairs
from triloop.core.parameters import OURS, parameter
from triloop.core.state import Array, State
from triloop.engine import Phase
from triloop.protocols.outcomes import Outcomes
from triloop.protocols.runner import Runner
from triloop.protocols.setup import Setup
from triloop.tasks import arena
from triloop.tasks.decisions import DecisionTask

RETURN, DISCOUNTED, STEPS = "world.earned", "world.discounted", "world.moves"
ACTION, STATE, DOPAMINE = "motor.action", "world.state", "dopamine.activity"
ALL_TO_ALL_UP_TO = 30_000
"""So few synapses carry the features that a phase can afford to set any of them."""
PLAN_SHARPNESS = 5
"""The planner's inverse temperature for a difference of one step towards the largest reward."""


class DecisionParameters(ActorParameters):
    """A protocol's subclass says what the task is, and the circuit is fitted to it."""

    trials: int = parameter(100, "episodes", OURS, ge=0)

    def decision_task(self) -> DecisionTask:
        raise NotImplementedError

    def fitted(self) -> dict[str, Any]:
        task = self.decision_task()
        largest = abs(task.reward).max() or 1
        return {
            "features": task.states if task.features is None else task.features.shape[1],
            "actions": task.actions,
            "situations": int(task.looks.max()) + 1,
            "slots": max(2, task.branching),
            "value_range": task.value_range(self.discount),
            "plan_gain": PLAN_SHARPNESS * task.horizon(self.discount) / largest,
        }

    def check(self) -> None:
        self.require_fitted("features", "actions", "situations")
        super().check()


def circuit_of(parameters: DecisionParameters) -> Circuit:
    return Circuit(parameters, anatomy)


def in_world(circuit: Circuit, task: DecisionTask) -> Circuit:
    """The task's state reaches cortex as features, and the circuit's action moves it on."""
    p: Any = circuit.resolved
    strengths: Any = 1.0
    wiring: Any = one_to_one(task.states)
    if task.features is not None:
        strengths, wiring = task.features[task.features != 0], pairs(*np.nonzero(task.features))
        if task.features.size <= ALL_TO_ALL_UP_TO:
            strengths, wiring = task.features.ravel(), None
    everywhere = np.zeros(task.states, int)
    wires = [
        *(Wire(f"{of}.{c}", f"world.{c}", index) for c, (of, index) in arena.LOOKUPS.items()),
        Wire(ACTION, "world.action"),
        Wire(STATE, "place.state", everywhere),
        Wire(arena.OVER, "place.over", everywhere),
        Wire("world.payoff", "reward.stimulus"),
        Wire("world.begins", "receptors.begins"),
    ]
    if p.planner:
        senses = {"percept": "percept", "payoff": "reward", "begins": "begins"}
        wires += [Wire(f"world.{sent}", f"situation.{port}") for sent, port in senses.items()]
    sight = Pathway("senses", "place", "cortex.excitation", strengths, wiring)
    return circuit.with_parts(
        *arena.world(task, p.td_step, p.discount), sight, *wires, before="reward"
    )


@dataclass(frozen=True)
class Lab:
    circuit: Circuit
    task: DecisionTask
    simulator: Runner

    @classmethod
    def start(
        cls, setup: Setup, joins: Sequence[Wire] = (), recorded: float = 0
    ) -> tuple["Lab", list[State]]:
        """The protocol's own task and subjects."""
        task = setup.parameters.decision_task()
        joined = in_world(setup.circuit, task).with_parts(*joins)
        simulator, states = setup.start(joined, recorded)
        return cls(joined, task, simulator), states

    @classmethod
    def fresh(cls, setup: Setup, circuit: Circuit) -> tuple["Lab", list[State]]:
        """A variant of the circuit in the task that its parameters name, with naive subjects."""
        parameters: Any = circuit.resolved
        task = parameters.decision_task()
        joined = in_world(circuit, task)
        return cls(joined, task, setup.simulator(joined)), setup.newborn(joined)

    @property
    def parameters(self) -> Any:
        return self.circuit.resolved

    def episodes(
        self,
        count: int,
        learning: bool = True,
        steps: int | None = None,
        set: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Phase:
        """Recordings of each step have a sample for each decision, the opening one included."""
        p = self.parameters
        frozen = self.circuit.learning_off() | ({LEARNING: 0.0} if p.planner else {})
        options.setdefault("each_trial", (RETURN, STEPS))
        return Phase(
            count,
            (1 + (self.task.step_cap if steps is None else steps)) * p.td_step,
            set={**({} if learning and p.learning else frozen), **(set or {})},
            stride=round(float(p.td_step) / self.simulator.outline.dt),
            trial_ends=arena.OVER,
            **options,
        )

    def run(self, states: Sequence[State], phase: Phase | Sequence[Phase]) -> Outcomes:
        return self.simulator.run(states, phase)

    def probe(self, states: Sequence[State]) -> tuple[Array, Array]:
        """The critic's value and the chance of each action, with each state shown in turn."""
        p, value, chance = self.parameters, "critic.from_corticostriatal", "selection.chance"
        phase = self.episodes(
            self.task.states,
            learning=False,
            steps=int(p.td_step != p.dt),
            vary={arena.OPENING: arena.opening_in(self.task, np.arange(self.task.states))},
            each_step=[value],
            each_trial=[chance],
            elements={value: 1},
            label="probing",
        )
        outcomes = self.run(states, phase)
        return outcomes.per_step(value)[:, :, 0, 0], outcomes.per_trial(chance)
