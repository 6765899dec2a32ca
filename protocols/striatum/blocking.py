"""A cue that is added to one which already predicts the reward learns nothing, unless dopamine
cells are stimulated when the reward comes."""

from functools import partial

import xarray as xr

from triloop.experiment import (
    NO_LEARNING,
    Claim,
    mean_within,
)
from triloop.protocols.striatum.conditioning import (
    NO_LIGHT,
    NO_LIGHT_CONTROL,
    TOLERATED,
    design_protocol,
    responding,
)

DESIGN = {
    "blocking": {"single cue": "80 A+", "compound": "40 AX+", "test": "4 X?"},
    "control": {"single cue": "80 B+", "compound": "40 AX+", "test": "4 X?"},
    "paired": {"single cue": "80 A+", "compound": "40 AX+ stimulate=paired", "test": "4 X?"},
    "unpaired": {"single cue": "80 A+", "compound": "40 AX+ stimulate=unpaired", "test": "4 X?"},
}


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(Claim.of, source="Steinberg et al. (2013)", tolerates=TOLERATED)
    to_x = {group: responding(data, group, "test") for group in DESIGN}
    above_blocked = {group: response - to_x["blocking"] for group, response in to_x.items()}
    unblocked = above_blocked["paired"]
    return [
        claim(
            "blocking",
            "the control group responds to X at least 0.15 more than the blocking group",
            mean_within(above_blocked["control"], low=0.15),
            control=NO_LEARNING,
        ),
        claim(
            "paired-unblocks",
            "stimulation with the reward raises responding to X by at least 0.15",
            mean_within(unblocked, low=0.15),
            control=NO_LIGHT,
        ),
        claim(
            "unpaired-does-not",
            "stimulation between trials has under a quarter of that effect",
            mean_within(
                abs(above_blocked["unpaired"]) / unblocked.where(unblocked > 0.05), high=0.25
            ),
            control=NO_LIGHT,
        ),
    ]


protocol = design_protocol("blocking", DESIGN, claims, NO_LIGHT_CONTROL)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
