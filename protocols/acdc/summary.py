"""What every ACDC result holds: the training, a plain playback and the weights."""

import json
from typing import Any

import numpy as np
import xarray as xr
from brian2 import ms

from triloop.circuits.acdc.loop import clusters
from triloop.experiment import (
    MS,
    Array,
    Cohort,
    Trace,
    in_ms,
)
from triloop.protocols.acdc.common import at_gains, has_saved_rhythm, in_rhythm
from triloop.tasks.acdc import play, playback
from triloop.tasks.acdc.parameters import SequenceParameters

BOSSA_NOVA = [210, 530, 630, 730, 1210, 1310, 1410, 1700]
BOSSA_NOVA += [1910, 2120, 2330, 2540, 2750, 3070, 3170, 3270]
_TRACES = {
    "cortex": Trace("cortex.x", dim="unit"),
    "go": Trace("go.g", dim="action"),
    "thalamus": Trace("action.a", dim="action"),
    "nogo": Trace("nogo.n", dim="action"),
}
Networks = Cohort[SequenceParameters]


def summary(
    networks: Networks, training: xr.Dataset | None, history: str = "training_onset"
) -> xr.Dataset:
    """Saves the trained networks, and describes them. `history` names the training onsets."""
    p = networks.parameters
    networks.keep()
    played = play(networks, playback(p), _TRACES).squeeze("playback").rename(onset="playback")
    onsets, trials = _training(networks, training)
    data = played.assign(
        {
            "target": ("action", np.round(p.onsets / ms, 6), MS),
            history: (("subject", "trial", "action"), onsets, MS),
            "trials": ("subject", trials),
            **_weights(networks),
        }
    )
    data = data.assign_coords(
        trial=1 + np.arange(onsets.shape[1]),
        action=1 + np.arange(p.actions),
        cue=("action", 1 + p.cue_of_action),
    ).assign_attrs(trial_ms=round(float(p.duration / ms), 6))
    if p.tolerance is None:
        data["converged"] = networks.value("teacher.passed", "action").all("action")
    else:
        data["converged"] = worst_error(data).drop_attrs() <= in_ms(p.tolerance)
    if p.sound:
        data = data.merge(_performances(networks, data, data[history]))
    _note_failures(networks, data)
    return data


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


def _training(networks: Networks, training: xr.Dataset | None) -> tuple[Array, Array]:
    """This run's training or, if it only played saved networks, theirs."""
    if training is not None and (training.trials.any() or not has_saved_rhythm(networks)):
        return training.onset.values, training.trials.values
    assert networks.saved
    saved, subjects = networks.saved.data, len(networks.subjects)
    name = "training_onset" if "training_onset" in saved else "onset"
    if not (name in saved and "trials" in saved):
        # An experiment of the user's own has trained them.
        return np.zeros((subjects, 0, networks.parameters.actions)), np.zeros(subjects, int)
    saved = saved.isel(subject=slice(subjects))
    return saved[name].values[:, : int(saved.trials.max())], saved.trials.values


def _weights(networks: Networks) -> dict[str, Any]:
    p = networks.parameters
    cluster = np.full((len(networks.subjects), p.units), -1)
    for subject, of_unit in zip(networks.subjects, cluster, strict=True):
        members = clusters(networks.circuit.resolved, subject.wiring_streams)
        of_unit[members] = np.arange(len(members))[:, None]
    return {
        "cluster": (("subject", "unit"), cluster),
        "recurrent_weight": networks.weights("recurrent").rename(source="unit", target="post"),
        "cortex_go_weight": networks.weights("cortex_go").rename(source="unit", target="action"),
        "go_action_weight": networks.value("go_action.w", "action"),
    }


def _performances(networks: Networks, data: xr.Dataset, history: xr.DataArray) -> xr.Dataset:
    p = networks.parameters_now
    tempos = play(networks, at_gains(networks, [p.faster * p.gain, p.slower * p.gain])).onset.values
    pulses = repeated(BOSSA_NOVA, p.actions)
    versions = {
        "learned": data.playback.values,
        "faster": tempos[:, 0],
        "slower": tempos[:, 1],
        "bossa-nova": play(networks, in_rhythm(networks, pulses * ms)).onset.values[:, 0],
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


def _note_failures(networks: Networks, data: xr.Dataset) -> None:
    subjects, tolerance = data.sizes["subject"], networks.parameters.tolerance
    if failed := int((~data.converged).sum()):
        goal = (
            "not every action came within pass_window of its target"
            if tolerance is None
            else f"playback is not whole, or is more than {tolerance / ms:g} ms off"
        )
        networks.note(
            f"Training did not converge in {failed} of {subjects} subjects within "
            f"{int(data.trials.max())} trials: {goal}."
        )
    if lost := int((data.converged & ~data.whole).sum()):
        networks.note(
            f"{lost} of {subjects} subjects lost the sequence when learning was turned off."
        )
