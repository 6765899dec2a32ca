"""Circuits: named populations and pathways in Brian2 equations."""

from triloop.circuits.acdc import acdc
from triloop.circuits.anatomy import Anatomy, Pathway, Wire
from triloop.circuits.circuit import Circuit
from triloop.circuits.striatum import striatum
from triloop.circuits.wiring import one_to_one
from triloop.core.population import Population

__all__ = ["Anatomy", "Circuit", "Pathway", "Population", "Wire", "acdc", "one_to_one", "striatum"]
