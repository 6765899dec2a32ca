"""What a report holds."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from triloop.core.claims import Claim


@dataclass
class Entry:
    """One run of a protocol, and what its controls gave."""

    protocol: str
    preset: str | None
    options: dict[str, Any]
    claims: Sequence[Claim] = ()
    notes: Sequence[str] = ()
    seconds: float = 0.0
    controlled: dict[str, bool | None] = field(default_factory=dict)
    """Whether each claim holds under its own control."""
    errors: list[str] = field(default_factory=list)
    finished: bool = False

    @property
    def name(self) -> str:
        return f"{self.protocol}-{self.preset}" if self.preset else self.protocol

    @property
    def command(self) -> str:
        words = ["triloop", "run", self.protocol]
        if self.preset:
            words += ["--preset", self.preset]
        if self.options["seed"] is not None:
            words += ["--seed", str(self.options["seed"])]
        return shlex.join([*words, "--quick"] if self.options["quick"] else words)


@dataclass(frozen=True)
class Report:
    """What `reproduce` returns.

    Attributes
    ----------
    page : pathlib.Path
        The report's HTML page.
    entries : sequence
        One for each run, with its `protocol`, `preset`, `claims`, `notes` and `errors`.
    """

    page: Path
    entries: Sequence[Entry]

    @property
    def failures(self) -> list[str]:
        """A message for each run that could not be finished."""
        return [f"{entry.name}: {error}" for entry in self.entries for error in entry.errors]

    def count(self, verdict: bool | None) -> int:
        """The number of claims with a verdict, over all runs.

        Parameters
        ----------
        verdict : bool or None
            True for those that hold, False for those that do not, and None for those not judged.
        """
        return sum(claim.holds is verdict for entry in self.entries for claim in entry.claims)

    @property
    def summary(self) -> str:
        """The counts of runs and verdicts, and any failures, as the command prints them."""
        ran = sum(entry.finished for entry in self.entries)
        counts = "{} claims hold, {} do not, and {} are not judged."
        text = f"{ran} of {len(self.entries)} runs finished. "
        return "\n".join(
            [text + counts.format(*map(self.count, (True, False, None))), *self.failures]
        )
