"""Private Brian2 devices, so that a user's own Brian2 work is left untouched."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from brian2 import prefs
from brian2.codegen.runtime.numpy_rt import NumpyCodeObject
from brian2.devices.device import Device, RuntimeDevice, reset_device, set_device

from triloop.core.threads import GLOBAL_STATE

USUAL_PREFERENCES = {
    "core.default_float_dtype": np.float64,
    "core.default_integer_dtype": np.int32,
    "core.network.default_schedule": ["start", "groups", "thresholds", "synapses", "resets", "end"],
    "legacy.refractory_timing": False,
}
"""Brian2's defaults for those of its preferences that change what a model computes."""


class NumpyDevice(RuntimeDevice):
    """Brian2's runtime with the NumPy target, whatever the preferences say."""

    def code_object_class(self, codeobj_class: Any = None, fallback_pref: str = "") -> Any:
        return NumpyCodeObject


@contextmanager
def using(device: Device) -> Iterator[None]:
    """Make `device` the active one for a while."""
    with GLOBAL_STATE:
        set_device(device, build_on_run=False)
        try:
            yield
        finally:
            # Otherwise Brian2 copies this device's default time step to the user's.
            device.defaultclock = None
            reset_device()


@contextmanager
def preferring(preferences: Mapping[str, Any]) -> Iterator[None]:
    """Give some of Brian2's preferences these values for a while."""
    with GLOBAL_STATE:
        theirs = {name: prefs[name] for name in preferences}
        try:
            prefs.update(preferences)
            yield
        finally:
            prefs.update(theirs)
