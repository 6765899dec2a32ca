"""The parameters of `td-prediction`, with the Markov chain that a user may give."""

from typing import Any

import numpy as np

from triloop.circuits.striatum.parameters import StriatumParameters
from triloop.experiment import OURS, Auto, InputError, Number, Numbers, Rows, parameter

SUTTON = "Sutton (1988)"
SAMPLES = 200
"""The points of a learning curve."""


class PredictionParameters(StriatumParameters):
    chain: Rows | None = parameter(
        None, "transition probabilities, a bracketed row for each state; auto is random", OURS
    )
    chain_rewards: Numbers | None = parameter(None, "on leaving each state of that chain", OURS)
    features: Auto[int] = parameter(
        None, "states of the chain; auto is 8 if random", OURS, ge=1, le=2000
    )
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
