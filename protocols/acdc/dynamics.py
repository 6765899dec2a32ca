"""Cortex hops between attractors while Go units ramp; lesions show which weights do what."""

from functools import partial

import numpy as np
import xarray as xr

from triloop.circuits.acdc.loop import clusters
from triloop.circuits.acdc.parameters import PAPER
from triloop.experiment import (
    NO_LEARNING,
    Array,
    Claim,
    Cohort,
    Subject,
    mean_within,
    share_at_least,
)
from triloop.figures.acdc.dynamics import draw
from triloop.protocols.acdc.common import (
    ANY_RHYTHM,
    PlaybackParameters,
    acdc_protocol,
    playing,
    trained,
    with_task,
)
from triloop.protocols.acdc.summary import summary
from triloop.tasks.acdc import play, playback

LESIONS = ("none", "within-cluster", "between-cluster", "cortex-to-Go")
COMPONENTS = 3


class DynamicsParameters(PlaybackParameters):
    def check(self) -> None:
        super().check()
        self.require_one_sequence("acdc-dynamics")


def experiment(naive: Cohort[DynamicsParameters]) -> xr.Dataset:
    p = naive.parameters
    networks, training = trained(naive.adapted(with_task))

    def lost_weights(subject: Subject) -> dict[str, Array | float]:
        lost = subject.labels["lesion"]
        if lost in ("none", "cortex-to-Go"):
            return {} if lost == "none" else {"cortex_go.w": 0.0}
        within = np.zeros((p.units, p.units), bool)
        for members in clusters(networks.circuit.resolved, subject.wiring_streams):
            within[np.ix_(members, members)] = True
        spared = ~within if lost == "within-cluster" else within
        return {"recurrent.w": subject.value("recurrent.w") * spared.ravel()}

    lesioned = networks.split(LESIONS, lesion=LESIONS).with_values(lost_weights)
    played = play(lesioned, playback(p)).squeeze("playback").rename(whole="whole_after_lesion")
    data = summary(networks, training).merge(played)
    trajectories = [_principal_components(activity) for activity in data.cortex.values]
    return data.assign(trajectory=(("subject", "time", "component"), np.array(trajectories)))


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
    "acdc-dynamics", DynamicsParameters, experiment, claims=claims, figure=draw
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
