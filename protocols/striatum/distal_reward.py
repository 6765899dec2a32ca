"""One synapse's spike pairs earn a reward seconds later, and it alone grows to its limit."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from brian2 import Hz, ms, second

from triloop.circuits import Circuit, Pathway
from triloop.circuits.striatum.cortical_network import PAPER, NetworkParameters, anatomy
from triloop.experiment import (
    HZ,
    MS,
    NO_LEARNING,
    NO_LEARNING_CONTROL,
    OURS,
    Claim,
    Cohort,
    Control,
    Count,
    Duration,
    Final,
    InputError,
    Number,
    Protocol,
    Spikes,
    Trial,
    TrialCount,
    in_ms,
    mean_within,
    parameter,
    share_at_least,
)
from triloop.figures.striatum.distal_reward import draw
from triloop.tasks.striatum.delayed_reward import SLOTS, rewarder

BLOCK = 10 * second
RASTER = 1 * second
NEAR_LIMIT = 0.95
NO_REWARD, AS_PUBLISHED = "no-reward", "as-published"
SETTLED = {"initial_weight": 0.1, "learning_rate": 55 * Hz}
"""A preset with weak synapses, and steps too small for chance pairs to carry them far."""


class DistalParameters(NetworkParameters):
    trials: TrialCount = parameter(360, "number of blocks of 10 s", PAPER, ge=1)
    learning: bool = parameter(True, "whether weights change", OURS)
    reward: Number = parameter(0.5, "dopamine that a reward adds", PAPER, ge=0)
    pair_window: Duration = parameter(
        20 * ms,
        "time after the first cell's spike within which the second must fire for a reward",
        PAPER,
    )
    shortest_wait: Duration = parameter(
        1 * second, "shortest time from a pair of spikes to its reward", PAPER
    )
    longest_wait: Duration = parameter(
        3 * second, "longest time from a pair of spikes to its reward", PAPER
    )

    def check(self) -> None:
        super().check()
        if self.longest_wait < self.shortest_wait:
            raise InputError("longest_wait must not be shorter than shortest_wait.")


def with_rewarder(circuit: Circuit[DistalParameters]) -> Circuit:
    p = circuit.resolved

    def from_cell(cell: int) -> Any:
        return lambda streams: (np.full(SLOTS, cell), np.arange(SLOTS))

    return circuit.with_parts(
        rewarder(p.pair_window, p.shortest_wait, p.longest_wait),
        Pathway("first_cell", "cortex", "rewarder.first_spike", 1.0, from_cell(0)),
        Pathway("second_cell", "cortex", "rewarder.second_spike", 1.0, from_cell(1)),
        Pathway("reward", "rewarder", "dopamine.level", p.reward),
    )


def experiment(naive: Cohort[DistalParameters]) -> xr.Dataset:
    p = naive.parameters
    record: dict[str, Final | Count] = {
        "chosen_weight": Final("excitatory.w", cells=[0]),
        "rewards": Count("rewarder"),
        "spikes": Count("cortex"),
    }
    training = naive.adapted(with_rewarder).run(Trial("block", duration=BLOCK) * p.trials, record)
    training.cohort.keep()
    sample = training.cohort.sel(0).run(Trial("raster", duration=RASTER), {"all": Spikes("cortex")})
    raster = sample.spikes("all").query("time > 0")

    size = p.excitatory_cells + p.inhibitory_cells
    data = training.data.drop_vars(["kind", "spikes"]).assign(
        rate=(training["spikes"].drop_vars("kind") / size / float(BLOCK)).assign_attrs(HZ),
        other_weights=training.cohort.value("excitatory.w", "synapse")[:, 1:],
        spike_time=("spike", raster.time.to_numpy(), MS),
        spike_cell=("spike", raster.cell.to_numpy(int)),
    )
    data["succeeded"] = data.chosen_weight.max("trial") >= NEAR_LIMIT * p.w_max
    return data.assign_attrs(w_max=p.w_max, block_ms=in_ms(BLOCK), cells=size)


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(Claim.of, source=PAPER, control=NO_REWARD, tolerates=())
    others_high = 100 * (data.other_weights >= data.w_max / 2).mean("synapse")
    quarter = max(1, data.sizes["trial"] // 4)
    first, last = (
        data.rewards.isel(trial=part).sum("trial")
        for part in (slice(quarter), slice(-quarter, None))
    )
    from_one_millivolt = data.preset == "paper"
    weaken = claim(
        "others-weaken",
        "the other synapses fall from 1 mV to a mean of 0.95 or less",
        mean_within(data.other_weights.mean("synapse"), high=0.95),
        control="no-depression",
    )
    return [
        claim(
            "chosen-synapse",
            "the chosen synapse reaches 95% of its limit in at least half of the subjects, and "
            "that share's interval reaches the published 0.84",
            share_at_least(data.succeeded, 0.5, published=42 / 50),
        ),
        *([weaken] if from_one_millivolt else []),
        claim(
            "others-stay-low",
            "under 1% of the other synapses end above half of the limit",
            mean_within(others_high, high=1),
            control="no-depression" if from_one_millivolt else AS_PUBLISHED,
        ),
        claim(
            "more-rewards",
            "the last quarter of the run has at least 1.5 times the rewards of the first",
            mean_within(last / first.where(first > 0), low=1.5),
            control=NO_LEARNING,
        ),
    ]


protocol = Protocol(
    "distal-reward",
    DistalParameters,
    presets={"paper": {}, "settled": SETTLED},
    circuit=lambda p: Circuit(p, anatomy),
    experiment=experiment,
    claims=claims,
    figure=draw,
    controls={
        NO_REWARD: Control("A reward releases no dopamine.", {"reward": 0}),
        "no-depression": Control("Post-pre pairs leave no tag.", {"depression": 0}),
        AS_PUBLISHED: Control(
            "The first weights and the rate of the paper preset.",
            {"initial_weight": 1, "learning_rate": 100 * Hz},
        ),
        **NO_LEARNING_CONTROL,
    },
    quick={"paper": {"trials": 6}, "settled": {"trials": 6}},
)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
