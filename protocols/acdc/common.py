"""What the ACDC protocols have in common: their task, their controls and their claims."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import xarray as xr
from brian2 import Quantity

from triloop.circuits import Circuit, Pathway
from triloop.circuits.acdc.loop import anatomy
from triloop.circuits.acdc.parameters import PAPER
from triloop.experiment import (
    NO_LEARNING_CONTROL,
    Claim,
    Cohort,
    Control,
    InputError,
    Protocol,
    Trial,
    mean_within,
    share_at_least,
)
from triloop.tasks.acdc import playback, train, with_teacher
from triloop.tasks.acdc.parameters import AFTER_LAST_TARGET, PRESETS, RHYTHM, SequenceParameters
from triloop.tasks.acdc.sequence import pacemaker

NO_PULSES = "no-pulses"
NO_PULSES_CONTROL = {NO_PULSES: Control("The gain stays zero in the pulses.", {"pulse_gain": 0})}
PUBLISHED_WEIGHTS = f"the published weights of {PAPER}"
SEED_SPREAD_MS = 8
"""How far the onsets of one trained network lie from those of another."""

ANY_RHYTHM = RHYTHM | {"from", "duration", "units", "cluster_size", "dt", "max_trials"}
"""What a run may change and still show a qualitative effect."""
SAME_RHYTHM = {"from", "sound", "pitches"}
"""What a run may change and still be compared with the published numbers."""


_TRAINING = (
    *("trials", "max_trials", "learning", "pass_window", "time_by_peak", "freeze_order"),
    *("tau_trace", "cortex_depression", "cortex_potentiation", "cortex_w_max"),
    *("go_depression", "go_potentiation", "onset_rate", "interval_rate"),
)


class PlaybackParameters(SequenceParameters):
    """Of a protocol that plays saved networks as they are."""

    def unused(self, continued: bool) -> dict[str, str]:
        why = "as this protocol does not train saved networks. Continue them with acdc-learn first"
        return super().unused(continued) | dict.fromkeys(_TRAINING if continued else (), why)


_P = TypeVar("_P", bound=SequenceParameters)


def acdc_protocol(
    name: str,
    parameters: type[_P],
    experiment: Callable[[Cohort[_P]], xr.Dataset],
    presets: Mapping[str, Mapping[str, Any]] = PRESETS,
    controls: Mapping[str, Control] | None = None,
    quick: Mapping[str, Any] | None = None,
    **parts: Any,
) -> Protocol[_P]:
    quick = dict(quick or {})
    return Protocol(
        name,
        parameters,
        presets=presets,
        circuit=lambda p: Circuit(p, anatomy),
        experiment=experiment,
        controls={**NO_LEARNING_CONTROL, **(controls or {})},
        quick={"robust": quick, "paper": quick | {"trials": 100}},
        **parts,
    )


def with_pacemaker(circuit: Circuit[SequenceParameters]) -> Circuit:
    if "pacemaker" in circuit.populations:
        return circuit
    pacing = Pathway("pacing", "pacemaker", "go.modulation", 1.0)
    return circuit.with_parts(pacemaker(circuit.resolved.actions), pacing)


def with_task(circuit: Circuit[SequenceParameters]) -> Circuit:
    """One of the versions in sound needs the pacemaker."""
    taught = with_teacher(circuit)
    return with_pacemaker(taught) if circuit.resolved.sound else taught


def trained(networks: Cohort[_P]) -> tuple[Cohort[_P], xr.Dataset | None]:
    """The networks of the run to continue from as they are, or else newly trained ones with their
    training."""
    if not networks.saved:
        return train(networks)
    if not has_saved_rhythm(networks):
        raise InputError(
            "This protocol plays the saved networks without training them, so it cannot take "
            "other targets. Teach them first: triloop run acdc-learn --from DIR --set targets=..."
        )
    return networks, None


def has_saved_rhythm(networks: Cohort[SequenceParameters]) -> bool:
    targets = networks.parameters.as_json()["targets"]
    return bool(networks.saved and networks.saved.parameters["targets"] == targets)


def at_gains(networks: Cohort[SequenceParameters], gains: Sequence[float]) -> list[Trial]:
    p, gain = networks.parameters, networks.parameters_now.gain
    # A leaky Go unit slows down more than in proportion to its gain.
    duration = (max(1.0, 1.25 * gain / min(gains)) if gain else 1.0) * p.duration
    return [playback(p, duration=duration, set={"go.gain": it}) for it in gains]


def in_rhythm(networks: Cohort[SequenceParameters], pulses: Quantity) -> Trial:
    """Go's gain is zero except in a brief pulse at each of the given times."""
    p = networks.parameters
    pacing = {
        "go.gain": 0,
        "pacemaker.centre": pulses,
        "pacemaker.height": networks.parameters_now.pulse_gain,
        "pacemaker.half_width": p.pulse_half_width,
    }
    return playback(p, duration=pulses[-1] + AFTER_LAST_TARGET, set=pacing)


def playing(data: xr.Dataset) -> xr.Dataset:
    """The subjects that play their sequence when left alone. Manipulations are judged on them."""
    return data.isel(subject=data.whole.values)


def shown_by(data: xr.Dataset, name: str, effect: str, successes: Any, **about: Any) -> Claim:
    """The claim that subjects show an effect: all, or in the published model at least half.

    About a third of the published model's networks end their training with weights under
    which one transition slips, so its numbers describe the typical network and not the mean.
    """
    share, who = (0.5, "at least half of the") if data.preset == "paper" else (1.0, "all")
    return Claim.of(name, f"in {who} subjects, {effect}", share_at_least(successes, share), **about)


def matches_reference(
    data: xr.Dataset, onsets: xr.DataArray, reference: Any, what: str, control: str
) -> Claim:
    """The claim that onsets are those of the published weights under the same manipulation."""
    # A run with other conditions or targets has no reference, and the claim is not judged.
    comparable = onsets.shape[1:] == np.shape(reference)
    near = abs(onsets - (reference if comparable else np.nan)) <= SEED_SPREAD_MS
    return shown_by(
        data,
        "published-onsets",
        f"every onset {what} is at most {SEED_SPREAD_MS} ms from the published one",
        near.all(set(near.dims) - {"subject"}),
        source=PUBLISHED_WEIGHTS,
        control=control,
        tolerates=SAME_RHYTHM,
    )


def follows_pulses(
    name: str, data: xr.Dataset, onsets: xr.DataArray, pulses: xr.DataArray
) -> Claim:
    """The claim that each pulse of gain releases its own action."""
    return Claim.of(
        name,
        "with no retraining, every action starts at most 6 ms from the centre of its pulse",
        mean_within(abs(onsets - pulses).max("action", skipna=False), high=6),
        source=PAPER,
        control=NO_PULSES,
        tolerates=SAME_RHYTHM if data.preset == "paper" else ANY_RHYTHM | {"pulses"},
    )
