"""A sweep's claims, point by point: as values, and as a tidy table."""

import json
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import xarray as xr

from triloop.core.claims import Claim
from triloop.core.tables import write_table

CLAIM_COLUMNS = ("measured", "low", "high", "n", "holds")


def claims_of(data: xr.Dataset) -> Iterator[Claim]:
    """Each is named after its point, as in "timing at isi=250ms"."""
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


def write_tables(data: xr.Dataset, folder: Path) -> None:
    varied = list(json.loads(data.attrs["varied"]))
    names = {f"claim_{name}": name for name in CLAIM_COLUMNS} if data.sizes["claim"] else {}
    table = data[[*names, "failure"]].reset_coords(drop=True)
    rows = table.to_dataframe([*varied, *["claim"] * bool(names)]).reset_index()
    write_table(rows.rename(columns=names), data, folder / "points.csv")
