"""Opening a saved result, with the functions that draw it and write its further files."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xarray as xr

from triloop import figures
from triloop.catalog import get_protocol, recalled
from triloop.core.result import Result, read_result
from triloop.core.sweep_result import sweep_result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from triloop.experiment import Protocol


def load(
    folder: str | os.PathLike[str], protocol: "str | os.PathLike[str] | Protocol | None" = None
) -> Result:
    """Open a saved result.

    Parameters
    ----------
    folder : path
        The result's folder, or its `result.nc`.
    protocol : str, path or Protocol, optional
        Whose figure to draw. It is needed for a protocol of your own that was run on another
        machine, or whose file has moved.

    Returns
    -------
    Result
        A `SweepResult` if the folder holds a sweep.
    """
    result = read_result(folder)
    if "varied" in result.data.attrs:
        return sweep_result(result.data, figures.by_name("sweep"))
    source = protocol or recalled(result.data.attrs.get("figure_key", ""))

    def draw_from_source(data: xr.Dataset) -> "Figure":
        assert source
        draw = get_protocol(source).figure or figures.by_name(figures.OVERVIEW)
        assert draw
        return draw(data)

    draw = draw_from_source if source else figures.by_name(result.data.attrs["figure"])
    return with_writers(replace(result, draw=draw))


def with_writers(result: Result, animate: bool = False) -> Result:
    """Give a result the writers of the further files that its data allows."""
    writers: list[Callable[[Any, Path], object]] = []
    if {"played", "pitch"} <= result.data.keys():
        from triloop.tasks.acdc.sound import write_sound

        writers.append(write_sound)
    if animate:
        from triloop.figures.acdc.animation import write_animation

        writers.append(write_animation)
    return replace(result, writers=writers)
