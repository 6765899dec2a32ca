"""The critic on walks through Markov chains, one transition a time step."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from triloop.circuits import Circuit, Pathway, Wire
from triloop.circuits.striatum_parameters import StriatumParameters
from triloop.core.errors import InputError
from triloop.core.parameters import OURS, parameter
from triloop.core.state import Array, State
from triloop.core.units import Number, Numbers, Rows
from triloop.engine import Phase
from triloop.protocols.outcomes import Outcomes
from triloop.protocols.setup import Setup
from triloop.tasks.chains import Walk, world

SUTTON = "Sutton (1988)"
WEIGHTS, STEP_SIZE = "corticostriatal.w", "corticostriatal.learning"
SAMPLES = 200
"""Of a learning curve."""


class PredictionParameters(StriatumParameters):
    chain: Rows | None = parameter(
        None, "transition probabilities, a bracketed row for each state; auto is random", OURS
    )
    chain_rewards: Numbers | None = parameter(None, "on leaving each state of that chain", OURS)
    features: int | None = parameter(
        None, "states of the chain; auto is 8 if random", OURS, ge=1, le=2000
    )  # type: ignore[assignment]
    transitions: int = parameter(
        200_000, "length of the walk through it", OURS, ge=SAMPLES, le=10**7
    )
    sets: int = parameter(
        25, "training sets of 10 random walks, for each subject", SUTTON, ge=1, le=1000
    )
    reward_scale: Number = parameter(1e-3, "keeps dopamine off its floor", OURS, gt=0)
    learning: bool = parameter(True, "whether weights change", OURS)

    def derived(self) -> dict[str, Any]:
        return super().derived() | {"features": len(self.chain) if self.chain else 8}

    def check(self) -> None:
        super().check()
        if self.cells != "rate":
            raise InputError("td-prediction compares with exact values, so cells must be rate.")
        if self.chain is None and self.chain_rewards is None and self.discount < 1:
            return
        if self.chain is None or self.chain_rewards is None:
            raise InputError(
                "Give chain and chain_rewards together; a random chain needs discount < 1."
            )
        size = len(self.chain)
        if {size} != {len(self.chain_rewards), *map(len, self.chain)}:
            raise InputError(
                f"A chain of {size} states needs {size} values in each row, and in chain_rewards."
            )
        for state, row in enumerate(self.chain, 1):
            if min(row) < 0 or sum(row) > 1 + 1e-9:
                raise InputError(
                    f"Row {state} of chain must be probabilities with a sum of 1 or less."
                )
        if self.discount * np.abs(np.linalg.eigvals(self.chain)).max() > 1 - 1e-9:
            raise InputError("With discount=1, every episode of the chain must end.")


@dataclass
class Bench:
    """Shows walks to copies of the critic, and returns their weights in units of reward."""

    setup: Setup
    lowest: list[Array] = field(default_factory=list)

    def wired(self, features: Array, **parameters: Any) -> Circuit:
        """`features` has a row for each state."""
        circuit = self.setup.circuit
        if parameters:
            parameters |= {"features": features.shape[1], "chain": ((0,),), "chain_rewards": (0,)}
            circuit = circuit.as_group("the fixed examples", **parameters)
        return circuit.with_parts(
            *world(len(features)),
            Pathway("senses", "place", "cortex.excitation", features, transmits="here"),
            Pathway("pay", "events", "reward.stimulus", 1.0, transmits="payoff"),
            Pathway("restart", "events", "cortex.episode_start", 1.0, transmits="starts"),
            Wire("dopamine.activity", "events.watched"),
        ).with_driven(STEP_SIZE)

    def phase(
        self, walk: Walk, step_size: Any = 1.0, scale: float | None = None, **options: Any
    ) -> Phase:
        p = self.setup.parameters
        drive = walk.as_drive(p.reward_scale if scale is None else scale)
        drive[STEP_SIZE] = np.broadcast_to(step_size, walk.state.size)
        return Phase(options.pop("trials", 1), walk.state.size * p.dt, drive=drive, **options)

    def run(self, circuit: Circuit, phases: Sequence[Phase], start: float = 0.0) -> Outcomes:
        """One fresh critic for each phase. The phases are ordered by subject."""
        weights = {WEIGHTS: start * self.setup.parameters.reward_scale}
        subjects = [state.with_values(weights) for state in self.setup.newborn(circuit)]
        states = [state for state in subjects for _ in range(len(phases) // len(subjects))]
        outcomes = self.setup.simulator(circuit).run(states, phases)
        self.watch(outcomes.states)
        return outcomes

    def watch(self, states: Sequence[State]) -> None:
        lowest = np.array([state.values["events.lowest"] for state in states])
        self.lowest.append(lowest.reshape(self.setup.subjects, -1).min(axis=1))

    def course(self, outcomes: Outcomes) -> Array:
        return np.asarray(outcomes.per_step(WEIGHTS)[:, 0] / self.setup.parameters.reward_scale)

    def final(self, outcomes: Outcomes) -> Array:
        return np.asarray(outcomes.final(WEIGHTS) / self.setup.parameters.reward_scale)
