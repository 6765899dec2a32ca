"""Writing lesions into the equations. Lesions of one part add up, until nothing is left of it."""

import re
from collections.abc import Sequence

import numpy as np
from brian2 import Quantity

from triloop.circuits import _equations as text
from triloop.circuits._building.blueprint import Blueprint, in_window, require_a_step_within, zero
from triloop.circuits.anatomy import Anatomy, Pathway, TimedLesion
from triloop.circuits.population import Population
from triloop.core.errors import InputError
from triloop.core.state import Array, Streams


def lesion_population(population: Population, group: Blueprint, anatomy: Anatomy) -> str:
    """Silence units in a random order. Returns the expression for what is left of each.

    A rate unit stands for many cells, so the last one to be reached loses part of its output.
    """
    name, size = population.name, population.size
    timed = anatomy.lesion_windows.get(name, ())
    lost = _units_lost(population, anatomy.lesions.get(name, 0))

    def margin(streams: Streams) -> Array:
        """For each unit, how many more units a lesion must take to silence it wholly."""
        return streams(f"{name} lesion").permutation(size) + 1 - lost

    group.equations.append("intact : 1 (constant)")
    group.initial["intact"] = (lambda streams: np.clip(margin(streams), 0, 1)) if lost else 1.0
    left, amounts = "intact", [_units_lost(population, lesion.share) for lesion in timed]
    if timed:
        group.equations.append("lesion_margin : 1 (constant)")
        group.initial["lesion_margin"] = margin
        taken = _taken_now(name, timed, amounts, group, anatomy.dt)
        left = f"clip(lesion_margin - {taken}, 0, intact)"
        group.each_step = [
            [text.renamed(statement, {"intact": left}) for statement in block]
            for block in group.each_step
        ]
    if output := population.output:
        is_driven = output in population.driven or f"{name}.{output}" in anatomy.driven
        if any(n % 1 for n in (lost, *amounts)) and not is_driven and _has_memory(output, group):
            _scale_apart(output, left, group)
        else:
            group.after_last_assignment(output, f"{output} *= {left}")
    return left


def lesion_pathway(pathway: Pathway, group: Blueprint, anatomy: Anatomy) -> str:
    """The expression, in the names of `group`, for the share of the pathway that is left."""
    name = pathway.name
    lost, timed = anatomy.lesions.get(name, 0), anatomy.lesion_windows.get(name, ())
    shares = [lesion.share for lesion in timed]
    if pathway.all_or_none and any(share % 1 for share in (lost, *shares)):
        raise InputError(f"{name} acts in full however weak it is, so only all of it can be lost.")
    group.namespace[f"spared_{name}"] = 1 - lost
    if not timed:
        return f"spared_{name}"
    taken = _taken_now(name, timed, shares, group, anatomy.dt)
    return f"clip(spared_{name} - {taken}, 0, 1)"


def _units_lost(population: Population, share: float) -> float:
    size = population.size
    if not population.threshold:
        return round(share * size, 9)
    cells = round(share * size)
    if 0 < share < 1 and cells in (0, size):
        raise InputError(
            f"A lesion of {share:g} would take {'all' if cells else 'none'} of {population.name}, "
            f"which has {size} spiking cell{'s' if size > 1 else ''}. Choose a share that is a "
            "whole number of cells, or weaken a pathway that leaves them."
        )
    return cells


def _taken_now(
    part: str, timed: Sequence[TimedLesion], amounts: list[float], group: Blueprint, dt: Quantity
) -> str:
    terms = []
    for k, (lesion, amount) in enumerate(zip(timed, amounts, strict=True), 1):
        step, name = group.options.get("dt", dt), f"{part}_lesion{k}"
        require_a_step_within(f"the lesion of {part}", lesion.start, lesion.stop, step)
        group.namespace |= {
            name: amount,
            f"{name}_start": lesion.start,
            f"{name}_stop": lesion.stop,
        }
        terms.append(f"{name} * {in_window(name)}")
    return f"({' + '.join(terms)})"


def _has_memory(variable: str, group: Blueprint) -> bool:
    """Whether the variable's value in one step depends on its value in the step before."""
    code = "\n".join(statement for block in group.each_step for statement in block)
    assigned = re.search(rf"^{variable}\s*=(.*)", code, re.M)
    return not assigned or variable in re.findall(r"\w+", assigned[1])


def _scale_apart(output: str, left: str, group: Blueprint) -> None:
    """Scale an output that has a memory, without changing its dynamics.

    Scaling a state at every step would be a leak. Each update therefore starts from the whole
    value, and only what others read is scaled.
    """
    held_back = f"{output}_held_back"
    unit = text.state_units(group.text()).get(output, "1")
    group.equations.append(f"{held_back} : {unit}")
    restore = [f"{output} += {held_back}", f"{held_back} = {zero(unit)}"]
    scale = [f"{held_back} = {output} * (1 - {left}) * int({left} > 0)", f"{output} *= {left}"]
    group.before_step = restore
    group.after_last_assignment(output, *scale)
    group.before_trial = [*restore, *group.before_trial, *scale]
