"""What the cerebellar experiments share: their parameters, their sampling and the presets."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeVar

import numpy as np
import xarray as xr
from brian2 import Quantity, ms
from pydantic import AfterValidator

from triloop.circuits import Circuit
from triloop.circuits.cerebellum.microcircuit import anatomy
from triloop.circuits.cerebellum.parameters import PRESETS, CerebellumParameters
from triloop.experiment import (
    NO_LEARNING_CONTROL,
    OURS,
    Array,
    Cohort,
    Control,
    Protocol,
    Time,
    as_text,
    in_ms,
    parameter,
)

NO_OLIVE = "no-olive"
TOLERATED = frozenset({"dt", "granule_cells"})
"""The parameters that a run may change without voiding any cerebellar claim."""
UNSAVED = ["nerve"]
"""Populations that are not saved. Without the nerve's state, a later run can change the delay."""


def _at_most_a_second(delay: Quantity) -> Quantity:
    if delay > 1000 * ms:
        raise ValueError(f"must be at most 1s, got {as_text(delay)}")
    return delay


Delay = Annotated[Time, AfterValidator(_at_most_a_second)]


class ExperimentParameters(CerebellumParameters):
    learning: bool = parameter(True, "whether weights change", OURS)


_P = TypeVar("_P", bound=ExperimentParameters)


def sampling(
    dt: Quantity, every: Quantity, start: Quantity, stop: Quantity
) -> tuple[Quantity, tuple[Quantity, Quantity]]:
    """The time between samples in whole steps, and a trial's window in whole samples."""
    width = max(1, round(in_ms(every) / in_ms(dt))) * in_ms(dt)
    before, after = (max(1, round(in_ms(time) / width)) * width for time in (-start, stop))
    return width * ms, (-before * ms, after * ms)


def cue_pattern(mossy_fibres: int, share: float) -> Array:
    """The input of each mossy fibre during a cue. It is steady, and so tells no time."""
    return 1.0 * (np.arange(mossy_fibres) < round(share * mossy_fibres))


def cerebellar_protocol(
    name: str,
    parameters: type[_P],
    experiment: Callable[[Cohort[_P]], xr.Dataset],
    *,
    quick: Mapping[str, Any],
    controls: Mapping[str, Control],
    **rest: Any,
) -> Protocol[_P]:
    own = set(parameters.model_fields) - set(CerebellumParameters.model_fields)
    no_olive = Control("The olive is lesioned.", lesions=("olive",))
    return Protocol(
        name,
        parameters,
        presets=PRESETS,
        circuit=lambda p: Circuit(p, anatomy),
        experiment=experiment,
        controls={**NO_LEARNING_CONTROL, NO_OLIVE: no_olive, **controls},
        quick=dict.fromkeys(PRESETS, quick),
        own_parameters=(*sorted(own), "rest_between_trials"),
        **rest,
    )
