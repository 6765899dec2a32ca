"""Learned values beside exact ones, in six panels."""

import xarray as xr
from matplotlib.figure import Figure

from triloop.figures.style import (
    BLUE,
    GREY,
    ORANGE,
    RED,
    TARGET,
    letter,
    mean_and_subjects,
    page,
    styled,
)


@styled
def draw(data: xr.Dataset) -> Figure:
    figure = page(4.4)
    (example, values, steps), (walk, policies, diverging) = figure.subplots(2, 3)

    first = data.ab_value.isel(subject=0, ab_transition=slice(31))
    for state, colour in ("A", BLUE), ("B", ORANGE):
        example.plot(
            first.ab_transition, first.sel(ab_state=state), ".-", color=colour, label=state
        )
    example.hlines(data.ab_exact, 0, 30, label="exact", **TARGET)
    example.set(title="Two states", xlabel="Transition", ylabel="Value")

    exact = data.chain_exact.values.ravel()
    values.plot(*[[exact.min(), exact.max()]] * 2, label="equal", **TARGET)
    for schedule, colour in zip(data.schedule.values, (GREY, BLUE, RED), strict=True):
        error = data.chain_error.sel(schedule=schedule).mean("subject")
        steps.plot(data.transition / 1000, error.clip(min=1e-6), color=colour, label=schedule)
        if schedule != "constant":
            learned = data.chain_value.sel(schedule=schedule).values.ravel()
            values.plot(exact, learned, "o", color=colour, mew=0, label=schedule)
    values.set(title="Any chain", xlabel="Bellman's solution", ylabel="Learned value")
    steps.set(title="Step size", xlabel="Transitions (thousands)", ylabel="Error (%)", yscale="log")

    mean_and_subjects(walk, data.trace_decay, data.walk_error, BLUE)
    walk.set(title="Random walk", xlabel="λ", ylabel="RMS error")

    for policy, colour in ("optimal", BLUE), ("poor", ORANGE):
        learned = data.policy_value.sel(policy=policy).mean("subject")
        policies.plot(data.position, learned, "o", color=colour, label=policy)
    policies.plot(data.position, data.policy_exact.T, label=["exact", ""], **TARGET)
    policies.set(
        title="Two policies", xlabel="Place in the corridor", ylabel="Value", ylim=(0, 1.05)
    )

    for sampling, colour in ("on policy", BLUE), ("off policy", RED):
        weight = data.shared_weight.sel(sampling=sampling).isel(subject=0)
        diverging.plot(data.episode, weight, color=colour, label=sampling)
    diverging.set(title="Shared feature", xlabel="Episode", ylabel="Weight (true value 0)")

    for axes in (example, values, steps, policies, diverging):
        axes.legend()
    letter(example, values, steps, walk, policies, diverging)
    return figure
