"""A finding from the literature, and whether a group of simulated subjects shows it."""

import math
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Evidence:
    measured: float | None
    interval: tuple[float, float] | None
    n: int
    holds: bool


def mean_within(values: ArrayLike, low: float = -math.inf, high: float = math.inf) -> Evidence:
    """The mean over subjects with Student's interval. One subject without a value fails it."""
    from scipy.special import stdtrit

    values = np.ravel(values).astype(float)
    n = values.size
    if not n or not np.isfinite(values).all():
        return Evidence(None, None, n, False)
    mean, interval = float(values.mean()), None
    if n > 1:
        half = float(stdtrit(n - 1, (1 + CONFIDENCE) / 2) * values.std(ddof=1) / math.sqrt(n))
        interval = (mean - half, mean + half)
    return Evidence(mean, interval, n, low <= mean <= high)


def share_at_least(successes: ArrayLike, share: float, published: float = 0) -> Evidence:
    """The share of subjects that succeed. Its Clopper-Pearson interval must reach `published`."""
    from scipy.special import betaincinv

    n, k = np.size(successes), int(np.count_nonzero(successes))
    if not n:
        return Evidence(None, None, 0, False)
    tail = (1 - CONFIDENCE) / 2
    low = float(betaincinv(k, n - k + 1, tail)) if k else 0.0
    high = float(betaincinv(k + 1, n - k, 1 - tail)) if k < n else 1.0
    return Evidence(k / n, (low, high), n, k / n >= share and high >= published)


@dataclass(frozen=True)
class Claim:
    name: str
    source: str
    expected: str
    """What is measured, and the values for which the claim holds."""
    measured: float | None
    interval: tuple[float, float] | None
    n: int
    kind: Literal["emerges", "built in"]
    control: str
    """The control under which the claim fails."""
    holds: bool | None
    """None if the run was outside the claim's conditions."""
    tolerates: Collection[str] | None = field(default=None, compare=False, repr=False)
    """What a run may change from its preset and still be within those conditions. None is all."""

    @classmethod
    def of(
        cls,
        name: str,
        expected: str,
        evidence: Evidence,
        *,
        source: str = "",
        control: str = "",
        kind: Literal["emerges", "built in"] = "emerges",
        tolerates: Collection[str] | None = None,
    ) -> "Claim":
        """A claim with its evidence.

        Parameters
        ----------
        name : str
        expected : str
            What is measured, and the values for which the claim holds.
        evidence : Evidence
            From `mean_within` or `share_at_least`.
        source : str, optional
            The paper that found it.
        control : str, optional
            The name of the protocol's control under which it fails.
        kind : {"emerges", "built in"}
            Whether it emerges from the circuit, or is built into a rule.
        tolerates : collection of str, optional
            The only parameters that a run may change and still be judged. By default, every run is.
        """
        about: dict[str, Any] = {"kind": kind, "control": control, "tolerates": tolerates}
        return cls(name, source, expected, **asdict(evidence), **about)

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "tolerates"}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Claim":
        claim = cls(**saved)
        return replace(claim, interval=claim.interval and (claim.interval[0], claim.interval[1]))
