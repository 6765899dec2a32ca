"""Taking a network's state into a circuit that may have been edited since."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from triloop.circuits import Circuit
from triloop.circuits import _equations as equations
from triloop.circuits._building.fingerprint import structure_of
from triloop.core.errors import InputError
from triloop.core.state import State, same_wiring

Parts = Mapping[str, Mapping[str, Any]]
"""As `Circuit.outline_of_parts` gives them. Those of triloop 0.1.0 may lack any entry."""
_MOST_SHOWN = 4
_NAMES_IN_0_1 = {"transition_model": "imprint", "maximum": "contest", "chosen_q": "promised"}
"""Of the planner. What these parts saved is worked out anew in each step."""


def in_present_names(text: str, saved: xr.Dataset) -> str:
    """A part's name, or a lesion or a stimulus of it, that was saved with this state."""
    if "parts" in saved.attrs:
        return text
    return equations.renamed(text, {old: new for new, old in _NAMES_IN_0_1.items()})


def saved_parts(saved: xr.Dataset, circuit: Circuit) -> Parts:
    """Those of the saved circuit, without its task.

    triloop 0.1.0 saved only a hash of each part. One that fits a part of the circuit, as it is
    or as it was before any edit, stands for that part.
    """
    if "parts" in saved.attrs:
        return dict(json.loads(saved.attrs["parts"]))
    hashes = json.loads(saved.attrs["structure"])
    hashes = {in_present_names(name, saved): it for name, it in hashes.items()}
    found: dict[str, Any] = {name: {} for name in hashes}
    for version in Circuit(circuit.parameters, circuit.build_anatomy), circuit:
        known = version.outline_of_parts()
        as_then = {
            name: {**it, "equations": _in_old_names(it["equations"])} for name, it in known.items()
        }
        found |= {
            it: known[it] for it, own in structure_of(as_then).items() if hashes.get(it) == own
        }
    for key in json.loads(saved.attrs["variables"]):
        name = key.partition(".")[0]
        if name in circuit.populations and name in found and saved[key].shape[1] > 1:
            found[name] = {"size": saved[key].shape[1], **found[name]}
    return found


def require_to_fit(old: Parts, new: Parts, names: Collection[str]) -> None:
    """The parts of these names must keep their sizes, their ends and their variables' units."""
    problems = []
    for name in (name for name in new if name in old and name in names):
        before, after = old[name], new[name]
        if before.get("size", after["size"]) != after["size"]:
            problems.append(f"{name} has {after['size']} units in place of {before['size']}")
        if before.get("joins", after["joins"]) != after["joins"]:
            problems.append(f"{name} joins other populations")
        problems += [
            f"{name}.{variable} has the unit {after['units'][variable]} in place of {unit}"
            for variable, unit in before.get("units", {}).items()
            if after["units"].get(variable, unit) != unit
        ]
    if problems:
        raise InputError(
            f"Cannot continue in a circuit of another structure: {'; '.join(problems)}."
        )


def notes_on_edits(old: Parts, new: Parts) -> Iterator[str]:
    for name in (name for name in new if name in old):
        if "equations" not in old[name]:
            yield f"The equations of {name} differ from those saved."
            continue
        before, after = (_by_content(it[name]["equations"]) for it in (old, new))
        changes = [
            f"{label} {_listed([line for key, line in these.items() if key not in those])}"
            for label, these, those in (("Now:", after, before), ("Saved:", before, after))
            if these.keys() - those.keys()
        ]
        if changes:
            yield f"The equations of {name} differ from those saved. {' '.join(changes)}"
    added = [name for name in new if name not in old]
    added += [
        f"{name}.{variable}"
        for name in new
        for variable in new[name]["units"]
        if variable not in old.get(name, {}).get("units", [variable])
    ]
    if added:
        yield f"These are new, and start at their initial values: {', '.join(added)}."
    if lost := [name for name in old if name not in new]:
        yield f"These saved parts are no longer in the circuit: {', '.join(lost)}."


def carried_over(
    old: State, new: State, pathways: Collection[str], defaults: Mapping[str, Any] | None = None
) -> State:
    """The `new` initial state with the old one's values, but for those that still are `defaults`.

    The wiring of these `pathways` must be the same in both.
    """
    for name in pathways:
        if name in old.wiring and not same_wiring(new.wiring[name], old.wiring[name]):
            raise InputError(
                f"Cannot continue in a circuit of another structure: the wiring of {name} differs."
            )
    defaults = defaults or {}
    kept = {
        key: value
        for key, value in old.values.items()
        if not (key in defaults and np.array_equal(defaults[key], value))
    }
    return replace(old, values={**new.values, **kept}, wiring=new.wiring, delays=new.delays)


def _in_old_names(lines: list[str]) -> list[str]:
    return [equations.renamed(line, _NAMES_IN_0_1) for line in lines]


def _by_content(lines: list[str]) -> dict[str, str]:
    return {"".join(line.split()): line for line in lines}


def _listed(lines: list[str]) -> str:
    more = f"; and {len(lines) - _MOST_SHOWN} more" if len(lines) > _MOST_SHOWN else ""
    return "; ".join(lines[:_MOST_SHOWN]) + more + "."
