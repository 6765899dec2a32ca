"""The states of a group of subjects as a dataset, which is all that continuing needs."""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from triloop.core.packing import tables_of
from triloop.core.state import Array, State, Streams, Wiring

_NO_SYNAPSE = -1


@dataclass(frozen=True)
class Snapshot:
    states: Sequence[State]
    structure: Mapping[str, str]
    """A hash of each part's size and equations."""

    def to_dataset(self, kept: Collection[str], seed: int) -> xr.Dataset:
        """With the variables that are to be `kept`, and the seed that drew the wiring."""
        first, furthest = self.states[0], max(self.states, key=lambda state: state.trials_done)
        # Subjects that stopped before a change lack its new variables, which are still zero.
        found = dict.fromkeys(key for state in (first, furthest) for key in state.values)
        keys = [key for key in found if key in kept]
        tables = tables_of([state.values for state in self.states])
        variables: dict[str, tuple[tuple[str, ...], Array]] = {
            "trials_done": (("subject",), np.array([s.trials_done for s in self.states]))
        }

        def add(name: str, rows: list[Array], fill: float) -> None:
            dtype = np.result_type(*{row.dtype for row in rows})
            table = np.full((len(rows), max(map(len, rows))), fill, dtype)
            for padded, row in zip(table, rows, strict=True):
                padded[: len(row)] = row
            table = np.broadcast_to(table, (len(self.states), table.shape[1]))
            variables[name] = (("subject", f"{name} element"), table)

        for key in keys:
            if key in tables:
                variables[key] = (("subject", f"{key} element"), np.array(tables[key]))
            else:
                rows = [np.ravel(state.values.get(key, 0)) for state in self.states]
                # A single number stands for every element.
                size = max(map(len, rows))
                add(key, [np.resize(row, size) if len(row) == 1 else row for row in rows], 0)
        for name, wiring in first.wiring.items():
            own = [s.wiring[name] or () for s in self.states]
            own = own[:1] if all(pairs is wiring for pairs in own) else own
            for side, label in enumerate(("sources", "targets") if wiring else ()):
                add(f"{name} {label}", [np.asarray(w[side], np.int32) for w in own], _NO_SYNAPSE)
        pending = {name: ring for state in self.states for name, ring in state.pending.items()}
        for name, ring in pending.items():
            add(name, [state.pending.get(name, 0 * ring) for state in self.states], 0)
        structure = json.dumps(self.structure)
        attributes = {
            "seed": seed,
            "structure": structure,
            "equations_hash": hashlib.sha256(structure.encode()).hexdigest(),
            "variables": json.dumps(keys),
            "pending": json.dumps(list(pending)),
            "pathways": json.dumps(list(first.wiring)),
        }
        return xr.Dataset(variables, attrs=attributes)

    @classmethod
    def from_dataset(cls, saved: xr.Dataset) -> "Snapshot":
        arrays = {str(name): variable.values for name, variable in saved.variables.items()}

        def wiring_of(name: str, subject: int) -> Wiring | None:
            if f"{name} sources" not in arrays:
                return None
            sources, targets = (
                arrays[f"{name} {side}"][subject] for side in ("sources", "targets")
            )
            return sources[sources != _NO_SYNAPSE], targets[sources != _NO_SYNAPSE]

        def state_of(subject: int) -> State:
            wiring = {name: wiring_of(name, subject) for name in json.loads(saved.pathways)}
            values = {key: arrays[key][subject] for key in json.loads(saved.attrs["variables"])}
            for key in values:
                if pairs := wiring.get(key.partition(".")[0]):
                    values[key] = values[key][: len(pairs[0])]
            streams = Streams(int(saved.seed), subject)
            pending = {n: arrays[n][subject] for n in json.loads(saved.attrs.get("pending", "[]"))}
            return State(values, wiring, streams, int(arrays["trials_done"][subject]), pending)

        states = [state_of(subject) for subject in range(saved.sizes["subject"])]
        return cls(states, json.loads(saved.structure))
