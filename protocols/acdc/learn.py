"""Learn the order and the timing of a sequence, then play it with learning off."""

from functools import partial

import numpy as np
import xarray as xr

from triloop.circuits.acdc.parameters import PAPER
from triloop.experiment import (
    NO_LEARNING,
    OURS,
    Claim,
    Cohort,
    mean_within,
    share_at_least,
)
from triloop.figures.acdc import published
from triloop.figures.acdc.learn import draw
from triloop.protocols.acdc.common import (
    ANY_RHYTHM,
    SAME_RHYTHM,
    acdc_protocol,
    with_task,
)
from triloop.protocols.acdc.summary import parameters_of, summary, worst_error
from triloop.tasks.acdc import SequenceParameters, train


def experiment(naive: Cohort[SequenceParameters]) -> xr.Dataset:
    networks, training = train(naive.adapted(with_task))
    return summary(networks, training, history="onset")


def claims(data: xr.Dataset) -> list[Claim]:
    return [*(_paper(data) if data.preset == "paper" else _robust(data)), _clusters(data)]


def _paper(data: xr.Dataset) -> list[Claim]:
    claim = partial(Claim.of, source=PAPER, control=NO_LEARNING, tolerates=SAME_RHYTHM - {"from"})
    near = (abs(data.onset - data.target) < 10).isel(action=-1)
    last_learned = data.trial.where(near).min("trial") if near.size else np.nan * data.trials
    last_trial = published.FIRST_TRIALS[-1]
    # The last two weights are still moving when training ends.
    weights = data.go_action_weight.values[:, :4]
    weight_error = 100 * abs(weights / published.GO_ACTION_WEIGHTS[: weights.shape[1]] - 1)
    return [
        claim(
            "timing-learned",
            "all subjects bring every action within 10 ms of its target",
            share_at_least(data.converged, 1),
        ),
        claim(
            "trials-needed",
            f"the last action first does so within 3% of trial {last_trial}",
            mean_within(last_learned, 0.97 * last_trial, 1.03 * last_trial),
        ),
        claim(
            "timing-weights",
            "the Go-to-Action weights of actions 1 to 4 are at most 3% from the published ones",
            mean_within(weight_error.max(axis=1), high=3),
        ),
        claim(
            "playback",
            "at least half of the subjects play the whole sequence with learning off",
            share_at_least(data.whole, 0.5),
        ),
    ]


def _robust(data: xr.Dataset) -> list[Claim]:
    claim = partial(Claim.of, source=OURS, control=NO_LEARNING, tolerates=ANY_RHYTHM)
    allowed = max(50, 8 * data.sizes["action"])
    return [
        claim(
            "timing-learned",
            "all subjects play every onset within 2 ms of its target with learning off",
            share_at_least(worst_error(data) <= 2, 1),
        ),
        claim(
            "trials-needed",
            f"training converges in at most {allowed} trials",
            mean_within(data.trials.where(data.converged), high=allowed),
        ),
    ]


def _clusters(data: xr.Dataset) -> Claim:
    """Each cluster that drives an action is judged by its weights as shares of their limit."""
    p = parameters_of(data)
    limit = p.cortex_w_max * p.weight_scale
    cues = int(data.cue.max())
    drives_an_action = data.cue.values == data.cue.shift(action=-1).values
    driving = [*range(cues), *(cues + np.flatnonzero(drives_an_action))]
    contrast = []
    for weights, cluster in zip(data.recurrent_weight.values, data.cluster.values, strict=True):
        rows, own = weights[np.isin(cluster, driving)], cluster[np.isin(cluster, driving)]
        within = own[:, None] == cluster
        contrast.append((rows[within].mean() - rows[~within].mean()) / limit if limit else np.nan)
    return Claim.of(
        "clusters",
        "weights within clusters exceed the others by 0.8 or more of their limit",
        mean_within(contrast, low=0.8),
        source=PAPER,
        control=NO_LEARNING,
        kind="built in",
        tolerates=SAME_RHYTHM if data.preset == "paper" else ANY_RHYTHM,
    )


protocol = acdc_protocol("acdc-learn", SequenceParameters, experiment, claims=claims, figure=draw)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
