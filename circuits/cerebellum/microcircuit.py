"""Granule cells, Purkinje cells and climbing fibres.

    mossy ─→ granule ─── parallel fibres ──→ dendrite → purkinje ─⊣ nucleus → output
      │       ↓  ⊥  └──→ interneuron ───────────│──────────⊥           │
      └─────→ golgi                 error → olive ├────────────────────┘

The granular layer turns steady input into a pattern that changes with time. Purkinje cells
weigh that pattern, against inhibition that cancels it while all weights are 1. A complex spike
depresses the synapses that were just active. The nucleus inhibits the olive, and so holds it at
the rate at which depression and potentiation cancel.
"""

from functools import partial
from typing import Any

import numpy as np
from brian2 import Hz, Quantity

from triloop.circuits.anatomy import Anatomy, Pathway, Wire
from triloop.circuits.cerebellum import cells
from triloop.circuits.cerebellum.parameters import PRESETS, CerebellumParameters
from triloop.circuits.circuit import Circuit
from triloop.circuits.population import Population
from triloop.circuits.wiring import Draw, fixed_in_degree, one_to_one, pairs
from triloop.core.errors import require_known
from triloop.core.state import Array
from triloop.plasticity.cerebellar import climbing_fibre_rule, excitability_rule

GOLGI_PER_GRANULE = 4
MOSSY_PER_GOLGI = 50
GOLGI_PER_FIBRE = 2
INTERNEURONS_PER_FIBRE = 1
VARIETY = 0.2


def cerebellum(
    preset: str = next(iter(PRESETS)), **parameters: Any
) -> Circuit[CerebellumParameters]:
    """Make the cerebellar microcircuit, whose climbing fibres teach its Purkinje cells.

    Its input is the port `mossy.input`, its teacher the port `olive.error`, and its output
    `output.level`: for each microzone, the nucleus's rate above rest as a share of rest.

    Parameters
    ----------
    preset : {"spiking", "rate"}, default "spiking"
        The set of parameters to start from.
    **parameters
        Fields of `CerebellumParameters` that override the preset's.
    """
    require_known("preset", preset, PRESETS)
    return Circuit(CerebellumParameters(**(PRESETS[preset] | parameters)), anatomy)


def microzone_of(p: CerebellumParameters) -> Array:
    """The microzone of each Purkinje cell, and so of its nucleus cell and its olive cell."""
    return np.arange(p.purkinje_cells) * p.microzones // p.purkinje_cells


def anatomy(p: CerebellumParameters) -> Anatomy:
    zone = microzone_of(p)
    wires = (
        Wire("dendrite.excitation", "purkinje.excitation"),
        Wire("olive.burst", "dendrite.burst"),
        Wire("coupling.openness", "olive.openness", zone),
        Wire("coupling.readiness", "olive.readiness", zone),
    )
    pathways = (*_granular_layer(p), *_molecular_layer(p), *_olivary_loop(p))
    return Anatomy(p.dt, _populations(p), pathways, wires)


def _populations(p: CerebellumParameters) -> tuple[Population, ...]:
    """The cerebellum's populations, with biases that leave the cells at their resting rates."""
    neurons, fast = partial(cells.neurons, p), p.tau_synapse
    excited = {"drive": "bias + excitation + stimulus*100*Hz", "excitation": fast}
    simple_rates = p.purkinje_rate * _varied(p.purkinje_cells // p.microzones, p.microzones)
    purkinje_bias = (
        simple_rates + _interneuron_inhibition(p) * p.interneuron_rate + _pause(p) * p.olive_rate
    )
    felt = p.closed_loop * simple_rates + (1 - p.closed_loop) * p.purkinje_rate
    nucleus_bias = (
        p.nucleus_rate + p.purkinje_nucleus_gain * felt - p.mossy_nucleus_gain * p.mossy_rate
    )
    from_dendrite = {"ports": {"excitation": "Hz"}}
    return (
        cells.mossy(p),
        cells.granule(p),
        neurons("golgi", p.golgi_bias * _varied(p.golgi_cells), **excited),
        neurons("interneuron", p.interneuron_rate * _varied(p.interneurons), **excited),
        cells.dendrite(p),
        neurons("purkinje", purkinje_bias, from_dendrite, inhibition=fast),
        cells.nucleus(p, nucleus_bias),
        cells.output(p),
        cells.coupling(p),
        cells.olive(p),
    )


def _varied(size: int, copies: int = 1) -> Array:
    """Factors with a mean of 1 that make cells differ, as identical cells would fire in step."""
    return np.tile(1 + VARIETY * (2 * np.arange(size) + 1 - size) / size, copies)


def _pause(p: CerebellumParameters) -> float:
    """The number of simple spikes that are lost after a complex spike. A rate unit loses none."""
    return float(p.cells == "spiking")


def _interneuron_inhibition(p: CerebellumParameters) -> float:
    """The gain at which the interneurons' inhibition cancels the parallel fibres' excitation."""
    return float(p.parallel_gain / p.interneuron_gain)


def _fixed(
    p: CerebellumParameters,
    source: str,
    target: str,
    gain: Any,
    wiring: Draw | None,
    tau: Quantity | None = None,
) -> Pathway:
    """A pathway that does not learn.

    `gain` is the gain of one synapse, and `tau` the time constant of the target's variable.
    """
    name = f"{source}_{target.partition('.')[0]}"
    if p.cells == "rate":
        return Pathway(name, source, f"{target}_input", gain * Hz, wiring)
    return Pathway(name, source, target, gain / (p.tau_synapse if tau is None else tau), wiring)


def _along_fibres(
    p: CerebellumParameters, target: str, size: int, contacts: int, gain: float
) -> Pathway:
    """A pathway in which each parallel fibre contacts a few cells, all with as many fibres."""

    def draw(streams: Any) -> tuple[Array, Array]:
        synapses = np.arange(p.granule_cells * contacts, dtype=np.int32)
        return synapses // contacts, streams(f"granule {target}").permutation(synapses % size)

    return _fixed(
        p, "granule", f"{target}.excitation", gain * size / (p.granule_cells * contacts), draw
    )


def _granular_layer(p: CerebellumParameters) -> list[Pathway]:
    def converging(source: str, sources: int, target: str, targets: int, inputs: int) -> Draw:
        return fixed_in_degree(f"{source} {target}", sources, targets, inputs)

    fibres, granules, golgis = p.mossy_fibres, p.granule_cells, p.golgi_cells
    return [
        _fixed(
            p,
            "mossy",
            "granule.excitation",
            1 / p.granule_inputs,
            converging("mossy", fibres, "granule", granules, p.granule_inputs),
        ),
        _fixed(
            p,
            "mossy",
            "golgi.excitation",
            p.mossy_golgi_gain / MOSSY_PER_GOLGI,
            converging("mossy", fibres, "golgi", golgis, MOSSY_PER_GOLGI),
        ),
        _along_fibres(p, "golgi", golgis, GOLGI_PER_FIBRE, p.granule_golgi_gain),
        _fixed(
            p,
            "golgi",
            "granule.inhibition",
            p.golgi_granule_gain / GOLGI_PER_GRANULE,
            converging("golgi", golgis, "granule", granules, GOLGI_PER_GRANULE),
            p.tau_golgi,
        ),
    ]


def _molecular_layer(p: CerebellumParameters) -> list[Pathway]:
    spiking = p.cells == "spiking"
    rule = climbing_fibre_rule(
        rate=p.learning_rate / (100 * Hz),
        balance=p.olive_rate,
        tau_eligibility=p.tau_eligibility,
        mean_duration=p.complex_duration,
        graded=float(p.graded),
        w_max=p.w_max,
        spiking=spiking,
    )
    own = one_to_one(p.purkinje_cells)
    return [
        Pathway("parallel_fibres", "granule", "dendrite.parallel", 1.0, rule=rule),
        _along_fibres(p, "interneuron", p.interneurons, INTERNEURONS_PER_FIBRE, p.interneuron_gain),
        _fixed(
            p,
            "interneuron",
            "purkinje.inhibition",
            _interneuron_inhibition(p) / p.interneurons,
            None,
        ),
        Pathway("climbing_fibres", "olive", "dendrite.climbing", 1.0, own),
        Pathway("pause", "dendrite", "purkinje.inhibition", _pause(p) / p.tau_synapse, own),
    ]


def _olivary_loop(p: CerebellumParameters) -> list[Pathway]:
    zone, each = microzone_of(p), p.purkinje_cells // p.microzones
    sources, targets = np.nonzero(zone[:, None] == zone)
    shares = p.closed_loop * (sources == targets) + (1 - p.closed_loop) / each
    own = one_to_one(p.purkinje_cells)
    rule = excitability_rule(
        rate=p.excitability_rate,
        threshold=p.burst_threshold,
        tau_burst=p.tau_burst,
        w_max=p.excitability_max,
        pre="swing",
    )
    return [
        Pathway("excitability", "nucleus", "nucleus.amplified", 0.0, own, rule, transmits="swing"),
        _fixed(p, "mossy", "nucleus.excitation", p.mossy_nucleus_gain / p.mossy_fibres, None),
        _fixed(
            p,
            "purkinje",
            "nucleus.inhibition",
            p.purkinje_nucleus_gain * shares,
            pairs(sources, targets),
        ),
        Pathway(
            "nucleus_output",
            "nucleus",
            "output.arriving",
            1 / each,
            pairs(np.arange(zone.size), zone),
        ),
        _fixed(
            p,
            "nucleus",
            "olive.released",
            p.nucleus_olive_gain,
            own,
            p.tau_nucleus_olive,
        ),
    ]
