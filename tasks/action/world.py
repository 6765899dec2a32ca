"""An actor in closed loop with a decision task, and its episodes as trials."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from triloop.circuits import Circuit, Pathway, Wire, one_to_one, pairs
from triloop.circuits.action import ActorParameters
from triloop.experiment import ByTrial, Cohort, Final, InputError, Trace, Trial
from triloop.tasks.action import arena
from triloop.tasks.action.decisions import DecisionTask

RETURN, DISCOUNTED, STEPS = "world.earned", "world.discounted", "world.moves"
ACTION, STATE, DOPAMINE = "motor.action", "world.state", "dopamine.activity"
ALL_TO_ALL_UP_TO = 30_000
"""So few synapses carry the features that a trial can afford to set any of them."""


@dataclass(frozen=True, eq=False)
class World:
    """A decision task that an actor can be put into, with `cohort.adapted(world.join)`.

    An episode's `world.earned` is its return, and `world.moves` its length. A `Trace` of
    `world.state` or `motor.action` has the opening state and the first choice as its first sample.

    Parameters
    ----------
    task : DecisionTask
    parameters : ActorParameters
        The actor's, as `cohort.parameters` has them.
    """

    task: DecisionTask
    parameters: ActorParameters

    def join(self, circuit: Circuit[ActorParameters]) -> Circuit:
        """The task's state reaches cortex as features, and the circuit's action moves it on.

        Parameters
        ----------
        circuit : Circuit
            An actor with as many `features` and `actions` as the task has.
        """
        p, task = circuit.resolved, self.task
        needed = {"features": task.feature_count, "actions": task.actions}
        needed |= {"situations": int(task.looks.max()) + 1} if p.planner else {}
        if any(getattr(p, name) != size for name, size in needed.items()):
            sizes = ", ".join(f"{name}={size}" for name, size in needed.items())
            raise InputError(f"This task needs an actor with {sizes}.")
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

    def episode(
        self,
        kind: str | ByTrial,
        task: DecisionTask | None = None,
        *,
        steps: int | None = None,
        learning: bool = True,
        set: Mapping[str, Any] | None = None,
    ) -> Trial:
        """One episode, as a trial that is over when the task ends it.

        Parameters
        ----------
        kind : str
            What recordings call it.
        task : DecisionTask, optional
            Another for this episode, with as many states, actions and transitions.
        steps : int, optional
            The most decisions. The default is the task's `step_cap`.
        learning, set : optional
            As for `Trial`.
        """
        steps = (task or self.task).step_cap if steps is None else steps
        values = {**({} if task is None else self.swapped_for(task)), **(set or {})}
        duration = (1 + steps) * self.parameters.td_step
        return Trial(kind, duration=duration, learning=learning, set=values, ends=arena.OVER)

    def swapped_for(self, task: DecisionTask) -> dict[str, Any]:
        """The values that put another task in the place of this world's.

        Parameters
        ----------
        task : DecisionTask
            With as many states, actions, transitions and features.
        """
        own, other = (
            (it.states, it.actions, it.state.size, np.shape(it.features))  # type: ignore[arg-type]
            for it in (self.task, task)
        )
        if not np.array_equal(task.cells, self.task.cells):  # type: ignore[arg-type]
            raise InputError(
                "Both mazes need the same walls, as the other cells are numbered in order. Draw a "
                "cell that opens or closes as a door, B, and give one of them doors_shut=True."
            )
        if own != other:
            raise InputError("Both tasks need as many states, actions, transitions and features.")
        if task.features is None or np.array_equal(task.features, self.task.features):  # type: ignore[arg-type]
            return arena.settings(task)
        if task.features.size > ALL_TO_ALL_UP_TO:
            raise InputError(f"At most {ALL_TO_ALL_UP_TO:,} features of states can be swapped.")
        return arena.settings(task) | {"senses.w": task.features.ravel()}

    def probe(self, cohort: Cohort[Any]) -> xr.Dataset:
        """The critic's `value` and the actor's `policy`, with each `task_state` shown in turn.

        Parameters
        ----------
        cohort : Cohort
            Networks that have joined this world. The probe leaves no mark on them.
        """
        p, openings = self.parameters, arena.opening_in(self.task, np.arange(self.task.states))
        steps, opening = int(p.td_step != p.dt), {arena.OPENING: ByTrial(openings)}
        record: dict[str, Trace | Final] = {
            "value": Trace("critic.from_corticostriatal", cells=[0]),
            "policy": Final("selection.chance", dim="action"),
        }
        probes = self.episode("probe", steps=steps, learning=False, set=opening)
        data = cohort.run(probes, record, every=p.td_step).data.isel(time=0)
        return data.drop_vars(["time", "kind", "trial"]).rename(trial="task_state")
