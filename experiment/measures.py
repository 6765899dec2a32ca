"""What a run of trials can record."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TypeAlias

from brian2 import Quantity


@dataclass(frozen=True)
class Trace:
    """A variable through each trial, by `trial` and `time`.

    Times are recorded in ms, and other quantities in their SI unit, unless `unit` says otherwise.

    Parameters
    ----------
    variable : str
        As "part.variable". It may also be a port, or follow from other variables.
    cells : sequence of int, optional
        The units or synapses to record. The default is all.
    dim : str, optional
        The name of their dimension. By default that is "PART_cell" or "PART_synapse", and a single
        one has no dimension.
    unit : Unit, optional
        Such as `mV`.
    """

    variable: str
    _: KW_ONLY
    cells: Sequence[int] | None = None
    dim: str | None = None
    unit: Quantity | None = None


@dataclass(frozen=True)
class Final:
    """A variable at the end of each trial, by `trial`.

    Parameters
    ----------
    variable : str
        As "part.variable".
    cells, dim, unit : optional
        As for `Trace`.
    """

    variable: str
    _: KW_ONLY
    cells: Sequence[int] | None = None
    dim: str | None = None
    unit: Quantity | None = None


@dataclass(frozen=True)
class Rate:
    """A population's firing rate in Hz, by `trial` and `time`, over the interval up to each time.

    Parameters
    ----------
    population : str
    cells : sequence of int, optional
        The cells to record. The default is all.
    dim : str, optional
        Gives each cell's rate, along a dimension of this name. The default is their mean.
    """

    population: str
    _: KW_ONLY
    cells: Sequence[int] | None = None
    dim: str | None = None


@dataclass(frozen=True)
class Count:
    """The number of a population's spikes in each trial, by `trial`.

    Parameters
    ----------
    population : str
    cells : sequence of int, optional
        The cells to record. The default is all.
    dim : str, optional
        Gives each cell's count, along a dimension of this name. The default is their sum.
    """

    population: str
    _: KW_ONLY
    cells: Sequence[int] | None = None
    dim: str | None = None


@dataclass(frozen=True)
class Spikes:
    """The time of each spike of a population. `Recording.spikes` and `Result.spikes` list them.

    Parameters
    ----------
    population : str
    cells : sequence of int, optional
        The cells to record. The default is all.
    """

    population: str
    _: KW_ONLY
    cells: Sequence[int] | None = None


Measure: TypeAlias = Trace | Final | Rate | Count | Spikes
