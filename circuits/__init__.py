"""Circuits: named populations and pathways in Brian2 equations."""

from triloop.circuits.acdc import acdc
from triloop.circuits.actor import actor_critic
from triloop.circuits.anatomy import Anatomy, Pathway, Wire
from triloop.circuits.cerebellum import cerebellum
from triloop.circuits.circuit import Circuit
from triloop.circuits.inputs import poisson_input, spike_trains, waveforms
from triloop.circuits.layered import layered
from triloop.circuits.recurrent import recurrent
from triloop.circuits.striatum import striatum
from triloop.circuits.wiring import fixed_in_degree, one_to_one, pairs
from triloop.core.population import Population

__all__ = [
    "Anatomy",
    "Circuit",
    "Pathway",
    "Population",
    "Wire",
    "acdc",
    "actor_critic",
    "cerebellum",
    "fixed_in_degree",
    "layered",
    "one_to_one",
    "pairs",
    "poisson_input",
    "recurrent",
    "spike_trains",
    "striatum",
    "waveforms",
]
