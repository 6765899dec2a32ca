"""Running a Brian2 script on the device, and on Brian2's runtime."""

from contextlib import contextmanager

import brian2
import numpy as np
from brian2.core.variables import ArrayVariable
from brian2.devices.device import all_devices

import triloop.device  # noqa: F401 - registers the device
from triloop.engine.devices import NumpyDevice, using


@contextmanager
def on_triloop():
    with using(type(all_devices["triloop"])()):
        yield


def assert_agrees(script):
    with using(NumpyDevice()):
        expected = script()
    with on_triloop():
        found = script()
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=1e-7, atol=1e-10, err_msg=name)


def contents(network):
    found = {}
    for obj in network.sorted_objects:
        for name, variable in obj.variables.items() if isinstance(obj, brian2.Group) else ():
            if isinstance(variable, ArrayVariable) and not name.startswith("_"):
                found[f"{obj.name}.{name}"] = np.array(variable.get_value(), float)
    return found
