"""Stimulating dopamine cells when a reward is withheld or reduced keeps the cue's response."""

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
    group: {"training": "60 A+", "before": "4 A?", "extinction": trials, "test": "4 A?"}
    for group, trials in {
        "withheld": "40 A-",
        "withheld, paired": "40 A- stimulate=paired",
        "withheld, unpaired": "40 A- stimulate=unpaired",
        "reduced": "40 A+ size=0.3",
        "reduced, paired": "40 A+ size=0.3 stimulate=paired",
    }.items()
}


def claims(data: xr.Dataset) -> list[Claim]:
    claim = partial(
        Claim.of, source="Steinberg et al. (2013)", control=NO_LIGHT, tolerates=TOLERATED
    )
    test = {group: responding(data, group, "test") for group in DESIGN}
    return [
        claim(
            "extinction",
            "withholding the reward lowers responding by at least 0.4",
            mean_within(responding(data, "withheld", "before") - test["withheld"], low=0.4),
            control=NO_LEARNING,
        ),
        claim(
            "sustained-without-reward",
            "in a later test without it, stimulation at the reward's time has left at least 0.3 "
            "more responding than stimulation between trials",
            mean_within(test["withheld, paired"] - test["withheld, unpaired"], low=0.3),
        ),
        claim(
            "sustained-with-less",
            "with a reduced reward, it has left at least 0.3 more responding than no stimulation",
            mean_within(test["reduced, paired"] - test["reduced"], low=0.3),
        ),
    ]


protocol = design_protocol("extinction", DESIGN, claims, NO_LIGHT_CONTROL)

if __name__ == "__main__":
    import triloop

    triloop.main(protocol)
