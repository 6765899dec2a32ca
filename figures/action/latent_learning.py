"""Steps through the maze by day, with and without the planner, and after the door is shut."""

import xarray as xr
from matplotlib.figure import Figure

from triloop.figures.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    TARGET,
    letter,
    page,
    styled,
    whole_numbers,
)


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(2.5)
    both, habit, blocked = panels = figure.subplots(1, 3, sharey=True)
    for axes, controller, title in (both, 0, "Habit and planner"), (habit, 1, "Habit alone"):
        for group, colour in zip(data.group.values, (BLUE, GREY, ORANGE), strict=True):
            steps = data.steps.isel(controller=controller).sel(group=group).mean("subject")
            axes.plot(data.trial, steps, ".-", color=colour, label=f"food {group}")
        axes.axvline(data.reward_day, color=ORANGE, lw=0.6, alpha=0.5)
        axes.axhline(float(data.shortest), label="shortest path", **TARGET)
        axes.set(title=title, xlabel="Day")
    both.set(ylabel="Steps to the goal", yscale="log")
    for controller, colour in zip(data.controller.values, (GREEN, PURPLE), strict=True):
        steps = data.blocked_steps.sel(controller=controller).mean("subject")
        blocked.plot(data.blocked_day, steps, ".-", color=colour, label=controller)
    blocked.axhline(float(data.shortest_detour), **TARGET)
    blocked.set(title="After overtraining", xlabel="Days since the door was shut")
    habit.legend(loc="lower left", bbox_to_anchor=(0, 0.06))
    blocked.legend()
    for axes in panels:
        whole_numbers(axes.xaxis)
    letter(*panels)
    return figure
