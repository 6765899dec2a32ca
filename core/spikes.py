"""Spike times in a dataset, in space that grows with the spikes.

A record is one trial of one subject in one group. Each spike names its record, so a trial without
spikes is still known to have been recorded.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from triloop.core.errors import InputError, require_known
from triloop.core.state import Array

if TYPE_CHECKING:
    import neo

_MS = {"units": "ms"}
_TIME = " spike time"


@dataclass(frozen=True)
class SpikeTable:
    records: pd.DataFrame
    """With the columns subject, any groups, trial, and the trial's start and stop in ms."""
    record: Array
    cell: Array
    time: Array
    """These three are by spike. Times are in ms."""
    cells: Array
    """All that were recorded."""

    @classmethod
    def of(
        cls, records: Mapping[str, Any], spikes: Sequence[Array], dt: float, cells: Array
    ) -> "SpikeTable":
        """`spikes` have rows of record, step and cell, and `dt` is a step in seconds."""
        table = pd.DataFrame(records)
        record, step, cell = np.concatenate([np.zeros((0, 3), np.int64), *spikes]).T
        time = np.round(table.start.to_numpy()[record] + 1000 * dt * step, 9)
        return cls(table, record.astype(np.int32), cell.astype(np.int32), time, cells)

    def to_dataset(self, name: str) -> xr.Dataset:
        columns = {
            f"{name} record {column}": (
                f"{name} record",
                np.array(values.tolist()) if values.dtype.kind == "O" else values.to_numpy(),
                _MS if column in ("start", "stop") else {},
            )
            for column, values in self.records.items()
        }
        spikes: dict[str, Any] = {
            f"{name} spike record": (f"{name} spike", self.record),
            f"{name} spike cell": (f"{name} spike", self.cell),
            name + _TIME: (f"{name} spike", self.time, _MS),
            f"{name} cells": (f"{name} recorded cell", self.cells),
        }
        return xr.Dataset(columns | spikes)

    @classmethod
    def from_dataset(cls, data: xr.Dataset, name: str) -> "SpikeTable":
        require_known("recording of spikes", name, recorded_spikes(data))
        prefix = f"{name} record "

        def unpadded(variable: str, like: str) -> Array:
            """A sweep pads its points to one length, and so makes their numbers floats."""
            return np.asarray(data[variable].values[data[like].notnull().values])

        names = [str(it) for it in data if str(it).startswith(prefix)]
        records = pd.DataFrame({it[len(prefix) :]: unpadded(it, prefix + "start") for it in names})
        record, cell, time = (
            unpadded(f"{name} spike {it}", name + _TIME) for it in ("record", "cell", "time")
        )
        cells = unpadded(f"{name} cells", f"{name} cells")
        records = records.astype({"subject": int, "trial": int})
        return cls(records, record.astype(np.int32), cell.astype(np.int32), time, cells.astype(int))

    def chosen(self, **selection: Any) -> "SpikeTable":
        """Each keyword is `cell` or a column of the records, with one value or several."""
        cells = self.cells
        if "cell" in selection:
            cells = cells[np.isin(cells, selection.pop("cell"))]
        kept = np.ones(len(self.records), bool)
        for column, values in selection.items():
            require_known("label", column, [*self.records.columns, "cell"])
            for label in (it for it in np.ravel(values).tolist() if isinstance(it, str)):
                require_known(column, label, list(map(str, self.records[column].unique())))
            kept &= np.isin(self.records[column], values)
        if not (kept.any() and cells.size):
            raise InputError("No recorded trial or cell fits that choice.")
        own = kept[self.record] & np.isin(self.cell, cells)
        record = (np.cumsum(kept) - 1)[self.record[own]]
        records = self.records[kept].reset_index(drop=True)
        return SpikeTable(records, record, self.cell[own], self.time[own], cells)

    def to_frame(self) -> pd.DataFrame:
        labels = self.records.drop(columns=["start", "stop"]).take(self.record)
        return labels.reset_index(drop=True).assign(cell=self.cell, time=self.time)

    def rate(self, bin_ms: float) -> xr.DataArray:
        """A cell's mean rate in Hz. Each bin counts only the time for which trials covered it."""
        if not bin_ms > 0:
            raise InputError(f"A bin must be wider than zero, got {bin_ms!r}.")
        windows = self.records.value_counts(["start", "stop"]).reset_index(name="trials")
        first, last = np.floor(windows.start.min() / bin_ms), np.ceil(windows.stop.max() / bin_ms)
        edges = np.round(bin_ms * np.arange(first, last + 1), 9)
        starts, stops = (windows[it].to_numpy()[:, None] for it in ("start", "stop"))
        covered = windows.trials.to_numpy() @ np.diff(np.clip(edges, starts, stops))
        counts = np.histogram(self.time, edges)[0]
        rate = 1000 * counts / np.where(covered > 0, covered * self.cells.size, np.nan)
        middles = {"time": ("time", (edges[1:] + edges[:-1]) / 2, _MS)}
        return xr.DataArray(rate, middles, "time", "rate", {"units": "Hz"})


def recorded_spikes(data: xr.Dataset) -> list[str]:
    return [str(it).removesuffix(_TIME) for it in data if str(it).endswith(_TIME)]


def without_spikes(data: xr.Dataset) -> xr.Dataset:
    kinds = ("spike", "record", "recorded cell")
    dims = [f"{name} {kind}" for name in recorded_spikes(data) for kind in kinds]
    return data.drop_dims(dims)


def to_neo(data: xr.Dataset) -> "neo.Block":
    """A segment for each record, with a spike train for each recorded cell."""
    try:
        import neo
    except ImportError:
        raise InputError("Export to Neo needs it: pip install 'triloop[neo]'.") from None
    if not (names := recorded_spikes(data)):
        raise InputError("This result has no spike times. Record some with record_spikes.")
    segments: dict[object, Any] = {}
    for name in names:
        table = SpikeTable.from_dataset(data, name)
        trains = pd.Series(table.time).groupby([table.record, table.cell]).indices
        for number, labels in enumerate(table.records.to_dict("records")):
            window = {"t_start": labels.pop("start"), "t_stop": labels.pop("stop"), "units": "ms"}
            if (key := tuple(labels.items())) not in segments:
                segments[key] = neo.Segment()
                segments[key].annotate(**labels)
            segments[key].spiketrains.extend(
                [
                    neo.SpikeTrain(
                        table.time[trains.get((number, cell), [])],
                        name=f"{name} {cell}",
                        part=name,
                        cell=cell,
                        **window,
                    )
                    for cell in table.cells.tolist()
                ]
            )
    block = neo.Block(name=str(data.attrs.get("protocol", "")))
    block.segments.extend(list(segments.values()))
    return block
