"""Circuits: named populations and pathways in Brian2 equations."""

from triloop.circuits.acdc.loop import acdc
from triloop.circuits.action.actor import actor_critic
from triloop.circuits.anatomy import Anatomy, Pathway, Wire, ports
from triloop.circuits.cerebellum.microcircuit import cerebellum
from triloop.circuits.circuit import Circuit
from triloop.circuits.inputs import poisson_input, spike_trains, waveforms
from triloop.circuits.layered.network import layered
from triloop.circuits.population import Population
from triloop.circuits.recurrent import recurrent
from triloop.circuits.striatum.critic import striatum
from triloop.circuits.wiring import fixed_in_degree, one_to_one, pairs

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
    "ports",
    "recurrent",
    "spike_trains",
    "striatum",
    "waveforms",
]
