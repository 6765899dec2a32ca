"""The striatal critic and its dopamine cells."""

from triloop.circuits.striatum.critic import striatum
from triloop.circuits.striatum.parameters import StriatumParameters

__all__ = ["StriatumParameters", "striatum"]
