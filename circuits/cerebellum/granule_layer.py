"""The granular layer in its steady state, one pattern a time step, and Purkinje cells reading it.

Litwin-Kumar, Harris, Axel, Sompolinsky & Abbott (2017), Neuron 93: 1153-1164.

A mossy fibre has a mean of 0 and a variance of 1. A granule cell is on or off.
"""

from typing import Any

from brian2 import ms
from scipy.special import ndtri

from triloop.circuits.anatomy import Anatomy, Pathway, Wire
from triloop.circuits.population import Population
from triloop.circuits.wiring import fixed_in_degree
from triloop.core.errors import InputError
from triloop.core.limits import require_memory
from triloop.core.parameters import OURS, Parameters, parameter
from triloop.core.units import Duration, Number
from triloop.plasticity.cerebellar import covariance_rule

PAPER = "Litwin-Kumar et al. (2017)"

GRANULE = """
drive = excitation + stimulus
activity = linear*drive + (1 - linear)*int(drive > threshold)
"""

# The nucleus tells the olive what the Purkinje cell did. Without that, learning is Hebbian.
OLIVE = "activity = feedback*response - wanted + stimulus"


class LayerParameters(Parameters):
    dt: Duration = parameter(
        1 * ms, "time step, in which one pattern is shown; it changes no result", OURS
    )
    mossy_fibres: int = parameter(300, "number of mossy fibres", OURS, ge=2, le=10**5)
    granule_inputs: int = parameter(4, "number of mossy fibres onto each granule cell", PAPER, ge=1)
    synapses_per_fibre: int = parameter(
        120, "number of synapses from each mossy fibre onto granule cells", PAPER, ge=1
    )
    granule_cells: int | None = parameter(
        None, "number of granule cells; auto keeps the total of synapses fixed", PAPER, ge=1
    )
    coding_level: Number = parameter(
        0.01, "share of the granule cells that a pattern activates", PAPER, gt=0, le=0.5
    )
    linear: bool = parameter(False, "whether granule cells are linear, with no threshold", OURS)
    purkinje_cells: int = parameter(
        16, "number of Purkinje cells, each of which learns its own answers", OURS, ge=1, le=4096
    )
    learning_rate: Number = parameter(
        0.5,
        "share of a pattern's error that one showing of it removes, on average",
        OURS,
        ge=0,
        lt=2,
    )

    def check(self) -> None:
        if self.granule_inputs > self.mossy_fibres:
            raise InputError(
                f"A granule cell cannot have {self.granule_inputs} inputs from "
                f"mossy_fibres={self.mossy_fibres}."
            )
        synapses = cell_count(self) * (self.granule_inputs + self.purkinje_cells)
        require_memory(40 * synapses, f"{synapses:,} synapses")


def cell_count(p: LayerParameters) -> int:
    fixed_total = max(1, p.mossy_fibres * p.synapses_per_fibre // p.granule_inputs)
    return int(p.granule_cells or fixed_total)


def anatomy(p: LayerParameters) -> Anatomy:
    cells = cell_count(p)

    def units(name: str, size: int, step: str, *ports: str, **options: Any) -> Population:
        equations = "\n".join(["activity : 1", *options.pop("own", ())])
        inputs = dict.fromkeys((*ports, "stimulus"), "1")
        return Population(name, size, equations, "activity", inputs, each_step=step, **options)

    thresholds = {"threshold": float(-ndtri(p.coding_level)), "linear": float(p.linear)}
    populations = (
        units(
            "mossy",
            p.mossy_fibres,
            "activity = pattern + stimulus",
            own=["pattern : 1"],
            driven=("pattern",),
        ),
        units("granule", cells, GRANULE, "excitation", parameters=thresholds),
        units("purkinje", p.purkinje_cells, "activity = excitation + stimulus", "excitation"),
        units(
            "olive",
            p.purkinje_cells,
            OLIVE,
            "response",
            own=["wanted : 1", "feedback : 1 (shared, constant)"],
            driven=("wanted",),
        ),
    )
    squared_norm = cells * (1 if p.linear else p.coding_level)
    rule = covariance_rule(rate=p.learning_rate / (squared_norm * p.dt))
    wiring = fixed_in_degree("mossy granule", p.mossy_fibres, cells, p.granule_inputs)
    pathways = (
        Pathway("mossy_granule", "mossy", "granule.excitation", p.granule_inputs**-0.5, wiring),
        Pathway("parallel_fibres", "granule", "purkinje.excitation", 0.0, rule=rule),
    )
    wires = (
        Wire("purkinje.activity", "olive.response"),
        Wire("olive.activity", "purkinje.climbing"),
    )
    return Anatomy(p.dt, populations, pathways, wires)
