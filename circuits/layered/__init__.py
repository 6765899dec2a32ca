"""Layered error-correction networks."""

from triloop.circuits.layered.network import layered
from triloop.circuits.layered.parameters import LayeredParameters

__all__ = ["LayeredParameters", "layered"]
