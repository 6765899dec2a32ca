"""The parameters of `td-prediction`, with the Markov chain that a user may give."""

from typing import Any

import numpy as np

from triloop.circuits.striatum.parameters import StriatumParameters
from triloop.experiment import OURS, Auto, InputError, Number, Numbers, Rows, parameter

SUTTON = "Sutton (1988)"
SAMPLES = 200
"""The number of points of a learning curve."""


class PredictionParameters(StriatumParameters):
    chain: Rows | None = parameter(
        None, "Markov chain, a bracketed row of probabilities for each state; auto is random", OURS
    )
    chain_rewards: Numbers | None = parameter(
        None, "reward on leaving each state of the Markov chain", OURS
    )
    features: Auto[int] = parameter(
        None,
        "number of states of the Markov chain; auto is 8 if the chain is random",
        OURS,
        ge=1,
        le=2000,
    )
    transitions: int = parameter(
        200_000,
        "number of transitions in the walk through the Markov chain",
        OURS,
        ge=SAMPLES,
        le=10**7,
    )
    sets: int = parameter(
        25, "number of training sets of 10 random walks for each subject", SUTTON, ge=1, le=1000
    )
    reward_scale: Number = parameter(
        1e-3,
        "factor on rewards, small enough to keep dopamine cells off their floor of 0 Hz",
        OURS,
        gt=0,
    )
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
