"""The ACDC loop of cortex, basal ganglia and thalamus."""

from triloop.circuits.acdc.loop import acdc
from triloop.circuits.acdc.parameters import ACDCParameters

__all__ = ["ACDCParameters", "acdc"]
