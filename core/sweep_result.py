"""A finished sweep: one dataset with a dimension for each varied key, and each point's claims."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from triloop.core.claims import Claim
from triloop.core.errors import InputError
from triloop.core.result import Result
from triloop.core.spikes import SpikeTable
from triloop.core.tables import write_table, write_trials

CLAIM_COLUMNS = ("measured", "low", "high", "n", "holds")


@dataclass(frozen=True, repr=False)
class SweepResult(Result):
    """What `sweep` returns. Its `data` has a dimension for each varied key before `subject`.

    Each of its `claims` is named after its point, as in "timing at isi=250ms". It keeps no state
    to continue from.

    Attributes
    ----------
    data, claims, state, draw, writers
        As in `Result`.
    """

    @property
    def varied(self) -> dict[str, list[str]]:
        """The values of each varied key, as text."""
        return dict(json.loads(self.data.attrs["varied"]))

    @property
    def failures(self) -> pd.Series:
        """Why each point that failed did so."""
        reasons = self.data.failure.to_series()
        return reasons[reasons != ""]

    def table(self) -> pd.DataFrame:
        """A row for each point and claim, as in `points.csv`."""
        data = self.data
        names = {f"claim_{name}": name for name in CLAIM_COLUMNS} if data.sizes["claim"] else {}
        table = data[[*names, "failure"]].reset_coords(drop=True)
        rows = table.to_dataframe([*self.varied, "claim"] if names else [*self.varied])
        return rows.reset_index().rename(columns=names)

    def spikes(self, part: str) -> pd.DataFrame:
        """A row for each recorded spike, with a column for each varied key.

        Parameters
        ----------
        part : str
            As for `Result.spikes`.
        """
        frames = []
        for place in np.argwhere(self.data.failure.values == ""):
            point = self.data.isel(dict(zip(self.varied, place, strict=True)))
            frame = SpikeTable.from_dataset(point, part).to_frame()
            labels = {key: point[key].item() for key in self.varied}
            frames.append(frame.assign(**labels)[[*labels, *frame.columns]])
        return pd.concat(frames, ignore_index=True)

    def to_neo(self) -> Any:
        """Refused, as a Neo block holds one run."""
        raise InputError("A Neo block holds one run. Run one point of the sweep, or use spikes().")

    def _write_tables(self, folder: Path) -> None:
        write_trials(self.data, folder / "trials.csv", list(self.varied))
        write_table(self.table(), self.data, folder / "points.csv")

    def _claims_in_the_file(self) -> list[dict[str, Any]]:
        """They are variables of its data."""
        return []


def sweep_result(data: xr.Dataset, draw: Callable[[xr.Dataset], Any] | None) -> SweepResult:
    return SweepResult(data, list(_claims_of(data)), xr.Dataset(), draw)


def _claims_of(data: xr.Dataset) -> Iterator[Claim]:
    varied, texts = json.loads(data.attrs["varied"]), json.loads(data.attrs["claim_texts"])
    table = np.stack([data[f"claim_{name}"].values.ravel() for name in CLAIM_COLUMNS], axis=1)
    for (*values, name), row in zip(product(*varied.values(), texts), table, strict=True):
        measured, low, high, n, holds = (None if np.isnan(x) else float(x) for x in row)
        if n is not None:
            point = ", ".join(f"{key}={value}" for key, value in zip(varied, values, strict=True))
            yield Claim(
                f"{name} at {point}",
                measured=measured,
                interval=None if low is None or high is None else (low, high),
                n=int(n),
                holds=None if holds is None else bool(holds),
                **texts[name],
            )
