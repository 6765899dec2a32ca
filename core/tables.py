"""Tidy tables of a result, as CSV."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import xarray as xr

MOST_ROWS = 2_000_000


def write_trials(data: xr.Dataset, file: Path, varied: Sequence[str] = ()) -> None:
    """The variables that have a value for each trial and no time within it, if there are any."""
    trial = "episode" if "episode_return" in data else "trial"
    per_trial = [name for name, it in data.items() if trial in it.dims and "time" not in it.dims]
    if not per_trial or math.prod(data[per_trial].sizes.values()) > MOST_ROWS:
        return
    table, outer = data[per_trial], [*varied, "subject", trial]
    order = sorted(table.dims, key=lambda dim: outer.index(dim) if dim in outer else len(outer))
    rows = table.to_dataframe(order).reset_index()
    if varied:
        rows = rows.dropna(how="all", subset=per_trial)
    elif "trials" in data and data.trials.dims == ("subject",) and "subject" in rows:
        rows = rows[rows.trial <= data.trials.sel(subject=rows.subject.values).values]
    write_table(rows, data, file)


def write_table(rows: Any, data: xr.Dataset, file: Path) -> None:
    """Headings get their unit. Text that a spreadsheet would run as a formula gets a quote."""
    units = {name: data[name].attrs.get("units") for name in rows.columns if name in data.variables}
    rows = rows.rename(
        columns={n: f"{n}_{unit}" for n, unit in units.items() if unit in ("ms", "Hz")}
    )
    for name in rows.select_dtypes(exclude=["number", "bool"]):
        formulas = {text for text in rows[name].unique() if str(text).startswith(tuple("=+-@\t\r"))}
        rows[name] = rows[name].replace({text: f"'{text}" for text in formulas})
    rows.to_csv(file, index=False, float_format="%.10g")
