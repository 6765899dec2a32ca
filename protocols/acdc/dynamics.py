"""Cortex hops between attractors while Go units ramp; lesions show which weights do what."""

from functools import partial

import numpy as np
import xarray as xr

from triloop.circuits.acdc import clusters
from triloop.circuits.acdc_parameters import PAPER
from triloop.core.claims import Claim, mean_within, share_at_least
from triloop.core.protocol import NO_LEARNING
from triloop.core.state import Array, State, Streams
from triloop.figures.acdc_dynamics import draw
from triloop.protocols.acdc.common import ANY_RHYTHM, PlaybackParameters, acdc_protocol, playing
from triloop.protocols.acdc.lab import Lab
from triloop.protocols.acdc.record import findings, trained
from triloop.protocols.setup import MS, Findings, Setup

LESIONS = ("none", "within-cluster", "between-cluster", "cortex-to-Go")
COMPONENTS = 3


class DynamicsParameters(PlaybackParameters):
    def check(self) -> None:
        super().check()
        self.require_one_sequence("acdc-dynamics")


def experiment(setup: Setup) -> Findings:
    lab = trained(setup)
    lesioned = [_lesioned(lab, k, lesion) for k in range(setup.subjects) for lesion in LESIONS]
    played = lab.play(states=lesioned)
    shape = (setup.subjects, len(LESIONS))
    own = xr.Dataset(
        {
            "onset": (("subject", "lesion", "action"), played.onsets.reshape(*shape, -1), MS),
            "whole_after_lesion": (("subject", "lesion"), played.whole.reshape(shape)),
        },
        coords={"lesion": list(LESIONS)},
    )
    found = findings(lab, own)
    trajectories = [_principal_components(activity) for activity in found.data.cortex.values]
    found.data["trajectory"] = (("subject", "time", "component"), np.array(trajectories))
    return found


def _lesioned(lab: Lab, subject: int, lesion: str) -> State:
    state, units = lab.states[subject], lab.p.units or 0
    if lesion == "none":
        return state
    if lesion == "cortex-to-Go":
        return state.with_values({"cortex_go.w": 0.0})
    within = np.zeros((units, units), bool)
    for members in clusters(lab.p, Streams(lab.setup.birth_seed, subject)):
        within[np.ix_(members, members)] = True
    spared = ~within if lesion == "within-cluster" else within
    return state.with_values({"recurrent.w": state.values["recurrent.w"] * spared.ravel()})


def _principal_components(activity: Array) -> Array:
    centred = activity - activity.mean(axis=0)
    _, axes = np.linalg.eigh(centred.T @ centred)
    scores = centred @ axes[:, ::-1][:, :COMPONENTS]
    return np.pad(scores, ((0, 0), (0, COMPONENTS - scores.shape[1])))


def _share_in_attractor(one: xr.Dataset) -> float:
    """Up to the last action: the time for which the cluster that is due is on, and it alone."""
    time = one.time.values[one.time.values < one.playback.values[-1]]
    due = np.searchsorted(one.playback.values, time)
    wanted = one.cluster.values == due[:, None]
    return float((abs(one.cortex.values[: time.size] - wanted) < 0.1).all(axis=1).mean())


def claims(data: xr.Dataset) -> list[Claim]:
    data = playing(data)
    claim = partial(Claim.of, source=PAPER, control=NO_LEARNING, tolerates=ANY_RHYTHM)
    subjects = [data.isel(subject=k) for k in range(data.sizes["subject"])]
    rising = (data.go.diff("time") > 0).sum("action")
    rising = rising.where(rising.time < data.playback.isel(action=-1))
    fired = data.onset.notnull().sum("action")
    return [
        claim(
            "attractors",
            "the cluster that is due is on, and it alone, for 0.85 or more of the sequence",
            mean_within([_share_in_attractor(one) for one in subjects], low=0.85),
        ),
        claim(
            "sparse-ramps",
            "on average 0.8 to 1.2 Go units are rising at a time",
            mean_within(rising.sum("time") / rising.count("time"), 0.8, 1.2),
        ),
        claim(
            "within-cluster-weights",
            "no subject plays the sequence without them",
            share_at_least(~data.whole_after_lesion.sel(lesion="within-cluster"), 1),
        ),
        claim(
            "between-cluster-weights",
            "all subjects still play the sequence without them",
            share_at_least(data.whole_after_lesion.sel(lesion="between-cluster"), 1),
        ),
        claim(
            "cortex-to-go-weights",
            "no subject makes any action without them",
            share_at_least(fired.sel(lesion="cortex-to-Go") == 0, 1),
            kind="built in",
        ),
    ]


protocol = acdc_protocol(
    "acdc-dynamics", DynamicsParameters, experiment=experiment, claims=claims, figure=draw
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
