"""The cerebellum."""

from triloop.circuits.cerebellum.microcircuit import cerebellum
from triloop.circuits.cerebellum.parameters import CerebellumParameters

__all__ = ["CerebellumParameters", "cerebellum"]
