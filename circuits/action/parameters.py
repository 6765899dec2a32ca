"""The constants of the actor, the planner and their arbiter."""

import math
from typing import Any, Literal

from brian2 import Hz, ms

from triloop.circuits.striatum.parameters import WITH_RATES, StriatumParameters
from triloop.core.errors import InputError
from triloop.core.limits import require_memory
from triloop.core.parameters import OURS, Auto, parameter
from triloop.core.units import Duration, Number, PositiveFrequency

USUAL_ADAPTATION = 0.01


class ActorParameters(StriatumParameters):
    dt: Duration = parameter(100 * ms, "time step of the Euler method", OURS)
    td_step: Auto[Duration] = parameter(None, "length of a decision; auto is dt", OURS)
    tau_synapse: Auto[Duration] = parameter(
        None, "time constant of the inputs to dopamine cells; auto is dt", OURS
    )
    tau_release: Auto[Duration] = parameter(
        None, "time constant of dopamine release; auto is dt", OURS
    )
    features: Auto[int] = parameter(
        None, "number of cortical units, one for each feature; auto fits the task", OURS, ge=1
    )
    actions: Auto[int] = parameter(
        None, "number of actions; auto fits the task", OURS, ge=1, le=1000
    )
    learning: bool = parameter(True, "whether weights and the planner's model change", OURS)

    discount: Number = parameter(0.98, "γ, the discount factor over one decision", OURS, ge=0, le=1)
    trace_decay: Number = parameter(
        0.5,
        "λ, the decay of the critic's and the actor's traces over one decision",
        OURS,
        ge=0,
        le=1,
    )
    learning_rate: Number = parameter(0.2, "α, the learning rate of the critic", OURS, ge=0)
    value_range: Auto[Number] = parameter(
        None, "span from the lowest possible value to the highest; auto fits the task", OURS, gt=0
    )
    critic_gain: Auto[PositiveFrequency] = parameter(
        None, "rise of the critic's rate for a value of 1; auto is its baseline / value_range", OURS
    )
    dopamine_gain: Auto[PositiveFrequency] = parameter(
        None, "rise of dopamine cells' rate for an error of 1; auto is baseline / value_range", OURS
    )

    habit: Literal["policy", "values"] = parameter(
        "policy", "what the actor learns: preferences, or the values of actions", OURS
    )
    actor_rate: Number = parameter(0.05, "β, the learning rate of the actor", OURS, ge=0)
    habit_gain: Number = parameter(1.0, "inverse temperature of the actor's output", OURS, ge=0)
    initial_weight: Number = parameter(
        3.0, "initial weight from cortex to Go and NoGo cells", OURS, ge=0
    )
    adaptation: Number = parameter(
        USUAL_ADAPTATION,
        "rate at which the actor adapts to the size of errors, for each decision",
        OURS,
        ge=0,
        le=1,
    )
    smallest_error: Number = parameter(
        1e-3,
        "smallest error that the actor and arbiter adapt to, as a share of value_range",
        OURS,
        gt=0,
    )
    channel_cells: int = parameter(
        10, "number of Go cells, and of NoGo cells, for each action if they spike", OURS, ge=1
    )
    channel_gain: PositiveFrequency = parameter(
        10 * Hz, "firing rate of spiking Go and NoGo cells for an input of 1", OURS
    )

    w: Number = parameter(0.0, "the planner's share of control", OURS, ge=0, le=1)
    arbiter: Literal["fixed", "reliability"] = parameter(
        "fixed", "what shares control between planner and actor: w, or how reliable each is", OURS
    )
    planner: Auto[bool] = parameter(
        None, "whether there is a planner; auto is true if it has a share of control", OURS
    )
    situations: Auto[int] = parameter(
        None, "number of situations that the planner tells apart; auto fits the task", OURS, ge=1
    )
    slots: Auto[int] = parameter(
        None,
        "number of successors that the planner holds for an action; auto fits the task",
        OURS,
        ge=1,
        le=1000,
    )
    sweeps: int = parameter(
        1,
        "number of the planner's sweeps of value iteration in each time step",
        OURS,
        ge=1,
        le=10_000,
    )
    plan_gain: Auto[Number] = parameter(
        None, "inverse temperature of the planner's output; auto fits the task", OURS, ge=0
    )
    transition_rate: Number = parameter(
        0.05,
        "lowest rate at which the planner learns transitions; it is 1 / visits until then",
        OURS,
        ge=0,
        le=1,
    )
    outcome_rate: Number = parameter(
        0.5, "rate at which the planner learns rewards", OURS, ge=0, le=1
    )

    @property
    def error_pace(self) -> float:
        """The rate of the running means of squared errors. The arbiter needs it to be above 0."""
        return self.adaptation or USUAL_ADAPTATION

    def fitted(self) -> dict[str, Any]:
        """The sizes and scales that follow from the task."""
        sizes = {"features": 1, "actions": 2, "situations": self.features or 1, "slots": 4}
        return sizes | {"value_range": 1.0, "plan_gain": 5.0}

    def derived(self) -> dict[str, Any]:
        fitted = self.fitted()
        # With gains of baseline / span, no value and no error can push a firing rate to its floor.
        span = self.value_range or fitted["value_range"]
        return {
            **super().derived(),
            **fitted,
            "critic_gain": self.critic_baseline / span,
            "dopamine_gain": self.dopamine_baseline / span,
            "planner": self.w > 0 or self.arbiter == "reliability",
        }

    def unused(self, continued: bool) -> dict[str, str]:
        found, derived = super().unused(continued), self.derived()
        if self.cells == "rate":
            found |= dict.fromkeys(("channel_cells", "channel_gain"), WITH_RATES)
            for cells in ("critic", "dopamine"):
                if math.isclose(getattr(self, f"{cells}_gain") / derived[f"{cells}_gain"], 1):
                    found[f"{cells}_baseline"] = f"while {cells}_gain is auto, and follows it"
        if not self.planner:
            planning = ("slots", "sweeps", "plan_gain", "transition_rate", "outcome_rate")
            found |= dict.fromkeys(planning, "without a planner")
        if self.arbiter == "reliability":
            found["w"] = "with arbiter=reliability"
        elif not self.adaptation or self.habit == "values":
            found["smallest_error"] = "unless the actor adapts, or arbiter=reliability"
        if self.habit == "values":
            found |= dict.fromkeys(("learning_rate", "traces"), "with habit=values")
        return found

    def check(self) -> None:
        self.check_time_steps()
        if not self.planner and (self.w or self.arbiter == "reliability"):
            raise InputError("With planner=false, w must be 0 and the arbiter fixed.")
        if self.habit == "values" and (self.td_step != self.dt or self.cells != "rate"):
            raise InputError("habit=values needs rate cells, and td_step must be dt.")
        per_action = self.features
        if self.planner:
            per_action += self.situations * (self.slots + self.actions)
        require_memory(200 * self.actions * per_action, "the actor and the planner")


PRESETS: dict[str, dict[str, Any]] = {
    "rate": {},
    "spiking": {
        "cells": "spiking",
        "dt": 2 * ms,
        "td_step": 200 * ms,
        "tau_synapse": 10 * ms,
        "discount": 0.9,
        "adaptation": 0,
        "actor_rate": 0.3,
    },
}
