"""What every ACDC result holds: the training, a plain playback and the weights."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from brian2 import ms

from triloop.circuits import Circuit
from triloop.circuits.acdc import clusters
from triloop.core.errors import InputError
from triloop.core.state import Array, Streams
from triloop.core.units import TIME
from triloop.protocols.acdc.lab import Lab
from triloop.protocols.acdc.parameters import SequenceParameters
from triloop.protocols.setup import MS, Findings, Setup

BOSSA_NOVA = [210, 530, 630, 730, 1210, 1310, 1410, 1700]
BOSSA_NOVA += [1910, 2120, 2330, 2540, 2750, 3070, 3170, 3270]
_TRACES = {
    "cortex": ("cortex.x", "unit"),
    "go": ("go.g", "action"),
    "thalamus": ("action.a", "action"),
    "nogo": ("nogo.n", "action"),
}


def trained(
    setup: Setup, probes: Callable[[Circuit], Circuit] | None = None, paced: bool = False
) -> Lab:
    """The networks of the run to continue from as they are, or else newly trained ones."""
    if setup.earlier and not _has_saved_rhythm(setup):
        raise InputError(
            "This protocol plays the saved networks without training them, so it cannot take "
            "other targets. Teach them first: triloop run acdc-learn --from DIR --set targets=..."
        )
    lab = Lab(setup, probes, paced)
    if not setup.earlier:
        lab.train()
    return lab


def findings(lab: Lab, own: xr.Dataset | None = None, history: str = "training_onset") -> Findings:
    """An experiment's own data, with what all share. `history` names the training onsets."""
    p = lab.p
    playback = lab.play(traces=[key for key, _ in _TRACES.values()])
    onsets, trials = _training(lab)
    data = xr.Dataset(
        {
            "target": ("action", np.round(p.onsets / ms, 6), MS),
            history: (("subject", "trial", "action"), onsets, MS),
            "trials": ("subject", trials),
            "playback": (("subject", "action"), playback.onsets[:, 0], MS),
            "whole": ("subject", playback.whole[:, 0]),
            **_weights(lab),
            **{
                name: (("subject", "time", dim), playback.traces[key][:, 0])
                for name, (key, dim) in _TRACES.items()
            },
        },
        coords={
            "trial": 1 + np.arange(onsets.shape[1]),
            "action": 1 + np.arange(lab.actions),
            "cue": ("action", 1 + lab.cue_of),
            "time": ("time", playback.times, MS),
        },
        attrs={"trial_ms": round(float(p.duration / ms), 6)},
    )
    data["converged"] = ("subject", _converged(lab, data))
    if p.sound:
        data = data.merge(_performances(lab, data, data[history]))
    data = data.merge(own) if own is not None else data
    return Findings(data, lab.states, _notes(lab, data))


def intervals(onsets: xr.DataArray) -> xr.DataArray:
    """From the action before, or from the cue for the first action of a sequence."""
    return onsets - onsets.shift(action=1).where(onsets.cue == onsets.cue.shift(action=1), 0)


def repeated(rhythm: list[int], count: int) -> Array:
    """The first `count` onsets of a rhythm that starts again when it ends."""
    return np.cumsum(np.resize(np.diff(rhythm, prepend=0), count))


def worst_error(data: xr.Dataset) -> xr.DataArray:
    """Each subject's largest error in playback, or NaN if it does not play the sequence."""
    return abs(data.playback - data.target).max("action", skipna=False).where(data.whole).round(6)


def parameters_of(data: xr.Dataset) -> SequenceParameters:
    saved = json.loads(data.attrs["parameters"])
    return SequenceParameters(**{name: saved[name] for name in SequenceParameters.model_fields})


def _training(lab: Lab) -> tuple[Array, Array]:
    """This run's training or, if it only played saved networks, theirs."""
    earlier = lab.setup.earlier
    if earlier is None or lab.trials.any() or not _has_saved_rhythm(lab.setup):
        return lab.history, lab.trials
    saved = earlier.data.isel(subject=slice(len(lab.states)))
    onsets = saved.training_onset if "training_onset" in saved else saved.onset
    return onsets.values[:, : int(saved.trials.max())], saved.trials.values


def _has_saved_rhythm(setup: Setup) -> bool:
    earlier, targets = setup.earlier, setup.parameters.as_json()["targets"]
    return bool(earlier and earlier.parameters["targets"] == targets)


def _weights(lab: Lab) -> dict[str, Any]:
    assert lab.p.units

    def stacked(pathway: str, *shape: int) -> Array:
        rows = [np.ravel(state.values[f"{pathway}.w"]) for state in lab.states]
        return np.array([np.resize(row, shape) for row in rows])

    units = lab.p.units
    cluster = np.full((len(lab.states), units), -1)
    for subject, of_unit in enumerate(cluster):
        members = clusters(lab.p, Streams(lab.setup.birth_seed, subject))
        of_unit[members] = np.arange(len(members))[:, None]
    return {
        "cluster": (("subject", "unit"), cluster),
        "recurrent_weight": (("subject", "unit", "post"), stacked("recurrent", units, units)),
        "cortex_go_weight": (
            ("subject", "unit", "action"),
            stacked("cortex_go", units, lab.actions),
        ),
        "go_action_weight": (("subject", "action"), stacked("go_action", lab.actions)),
    }


def _converged(lab: Lab, data: xr.Dataset) -> Array:
    if lab.p.tolerance is None:
        return np.array([np.all(state.values.get("teacher.passed", 0)) for state in lab.states])
    return np.asarray(worst_error(data) <= TIME.number(lab.p.tolerance))


def _performances(lab: Lab, data: xr.Dataset, history: xr.DataArray) -> xr.Dataset:
    p = lab.now
    faster, slower = lab.play_at([p.faster * p.gain, p.slower * p.gain]).onsets.swapaxes(0, 1)
    pulses = repeated(BOSSA_NOVA, lab.actions)
    versions = {
        "learned": data.playback.values,
        "faster": faster,
        "slower": slower,
        "bossa-nova": lab.play_in_rhythm(pulses * ms).onsets[:, 0],
    }
    if data.trials.all():
        versions = {"early": history.isel(trial=data.trials // 4).values} | versions
    return xr.Dataset(
        {
            "played": (("subject", "version", "action"), np.stack([*versions.values()], 1), MS),
            "bossa_nova_pulse": ("action", pulses.astype(float), MS),
            "pitch": ("action", np.array(p.pitches)),
        },
        coords={"version": list(versions)},
    )


def _notes(lab: Lab, data: xr.Dataset) -> list[str]:
    notes: list[str] = []
    subjects = data.sizes["subject"]
    if failed := int((~data.converged).sum()):
        goal = (
            "not every action came within pass_window of its target"
            if lab.p.tolerance is None
            else f"playback is not whole, or is more than {lab.p.tolerance / ms:g} ms off"
        )
        notes.append(
            f"Training did not converge in {failed} of {subjects} subjects within "
            f"{int(data.trials.max())} trials: {goal}."
        )
    if lost := int((data.converged & ~data.whole).sum()):
        notes.append(
            f"{lost} of {subjects} subjects lost the sequence when learning was turned off."
        )
    return notes
