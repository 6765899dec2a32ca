"""Running a user's own Brian2 objects on one of Brian2's devices, and leaving them as they were."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from brian2.core.variables import ArrayVariable, DynamicArrayVariable
from brian2.devices.device import Device

from triloop.engine.model import Model


@contextmanager
def lent_to(device: Device, model: Model) -> Iterator[None]:
    """The device gets copies of the arrays that were made on another one."""
    owners = [*model.network.sorted_objects, *model.clocks]
    found = (it for owner in owners for it in getattr(owner, "variables", {}).values())
    arrays = [
        it for it in dict.fromkeys(found) if isinstance(it, ArrayVariable) and it.device != device
    ]
    holders: list[Any] = [*owners, *arrays] if arrays else []
    before = [_attributes(holder) for holder in holders]
    try:
        for variable in arrays:
            values = np.array(variable.get_value())
            variable.device = device
            device.add_array(variable)
            if isinstance(variable, DynamicArrayVariable):
                device.resize(variable, values.size)
            else:
                device.init_with_zeros(variable, variable.dtype)
            device.fill_with_array(variable, values)
        yield
    finally:
        for holder, attributes in zip(holders, before, strict=True):
            vars(holder).clear()
            vars(holder).update(attributes)


def _attributes(holder: Any) -> dict[str, Any]:
    return {name: it[:] if type(it) is list else it for name, it in vars(holder).items()}
