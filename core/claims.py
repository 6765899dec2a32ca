"""A finding from the literature, and whether a group of simulated subjects shows it."""

import math
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from triloop.core.errors import InputError

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Evidence:
    """What the subjects showed, as `mean_within` and `share_at_least` give it to `Claim.of`.

    Attributes
    ----------
    measured : float or None
        The mean or the share. It is None if a subject has no value.
    interval : tuple of float, or None
        Its 95% confidence interval.
    n : int
        The number of subjects.
    holds : bool
    """

    measured: float | None
    interval: tuple[float, float] | None
    n: int
    holds: bool


def _by_subject(values: ArrayLike) -> NDArray[Any]:
    """Trials or times that counted as subjects would make an interval far too narrow."""
    sizes = getattr(values, "sizes", {})
    if others := [str(dim) for dim, size in sizes.items() if dim != "subject" and size > 1]:
        raise InputError(
            f"Evidence is one value for each subject, but these also vary by {', '.join(others)}."
        )
    return np.ravel(values)


def mean_within(values: ArrayLike, low: float = -math.inf, high: float = math.inf) -> Evidence:
    """Test whether the mean over subjects lies between two bounds. The interval is Student's.

    Parameters
    ----------
    values : array_like
        One for each subject. A NaN among them fails the test.
    low, high : float, optional
        The bounds, which count as inside.
    """
    # scipy.stats has the same quantiles, but its import would add 0.4 s to every command.
    from scipy.special import stdtrit

    values = _by_subject(values).astype(float)
    n = values.size
    if not n or not np.isfinite(values).all():
        return Evidence(None, None, n, False)
    mean, interval = float(values.mean()), None
    if n > 1:
        half = float(stdtrit(n - 1, (1 + CONFIDENCE) / 2) * values.std(ddof=1) / math.sqrt(n))
        interval = (mean - half, mean + half)
    return Evidence(mean, interval, n, low <= mean <= high)


def share_at_least(successes: ArrayLike, share: float, published: float = 0) -> Evidence:
    """Test whether enough of the subjects succeed. The interval is Clopper and Pearson's.

    Parameters
    ----------
    successes : array_like of bool
        One for each subject.
    share : float
        The least share that must succeed.
    published : float, optional
        A paper's share, which the interval must reach.
    """
    from scipy.special import betaincinv

    successes = _by_subject(successes)
    n, k = successes.size, int(np.count_nonzero(successes))
    if not n:
        return Evidence(None, None, 0, False)
    tail = (1 - CONFIDENCE) / 2
    low = float(betaincinv(k, n - k + 1, tail)) if k else 0.0
    high = float(betaincinv(k + 1, n - k, 1 - tail)) if k < n else 1.0
    return Evidence(k / n, (low, high), n, k / n >= share and high >= published)


@dataclass(frozen=True)
class Claim:
    """A finding, and whether a run showed it. `Claim.of` makes one.

    Attributes
    ----------
    name : str
    source : str
        The paper that found it.
    expected : str
        What is measured, and the values for which the claim holds.
    measured, interval, n
        As in `Evidence`.
    kind : {"emerges", "built in"}
    control : str
        The control under which the claim fails.
    holds : bool or None
        None if the run was outside the claim's conditions.
    tolerates : collection of str, or None
        What a run may change from its preset and still be within those conditions. None is all.
    """

    name: str
    source: str
    expected: str
    measured: float | None
    interval: tuple[float, float] | None
    n: int
    kind: Literal["emerges", "built in"]
    control: str
    holds: bool | None
    tolerates: Collection[str] | None = field(default=None, compare=False, repr=False)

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
        """The claim as an entry of `claims.json`."""
        return {key: value for key, value in vars(self).items() if key != "tolerates"}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Claim":
        """The claim that `as_json` saved.

        Parameters
        ----------
        saved : dict
            An entry of `claims.json`.
        """
        claim = cls(**saved)
        return replace(claim, interval=claim.interval and (claim.interval[0], claim.interval[1]))
