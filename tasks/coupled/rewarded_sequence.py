"""A world that pays for well-timed actions without saying how they erred, and a loaded arm."""

from brian2 import Quantity

from triloop.circuits.population import Population
from triloop.core.state import Array

# An action is noticed in one step, and paid in the next. `closeness` is the shorter of the
# wanted and the produced interval over the longer, so it does not tell early from late.
_REFEREE = """
interval = clip(onset - (1 - first)*previous_onset, dt/100, inf*second)
closeness = exp(-abs(log(interval / wanted)))
right += noticed * int(choice == direction)
paid = noticed * closeness * (1 - stake*(1 - right))
noticed = int(onset > 0*second) * (1 - known)
known += noticed
"""

# The correction passes through nerve and muscle, each with a lag.
_HAND = """
dnerve/dt = (correction - nerve) / tau : 1
dmuscle/dt = (nerve - muscle) / tau : 1
doffset/dt = (pushed - muscle - offset) / tau : 1
dstrayed/dt = abs(offset) : second
"""


def referee(intervals: Quantity, first: Array, dt: Quantity, stake: float = 0.0) -> Population:
    """A unit for each action. Its port `choice` should be 0 and 1 in turn, and a wrong one loses
    the share `stake` of the reward."""
    variables = ("noticed", "known", "paid", "right")
    settings = "wanted : second (constant)\nfirst : 1 (constant)\ndirection = i % 2 : 1"
    return Population(
        "referee",
        len(intervals),
        "\n".join([*(f"{name} : 1" for name in variables), settings]),
        ports={"onset": "second", "previous_onset": "second", "choice": "1"},
        parameters={"stake": stake},
        initial={"wanted": intervals, "first": first},
        each_step=_REFEREE,
        before_trial="\n".join(f"{name} = 0" for name in variables),
        dt=dt,
    )


def arm(
    actions: int, movement: Quantity, load: float, tau: Quantity, dt: Quantity
) -> tuple[Population, Population]:
    """Each action starts a `movement`, during which a load rises and falls and pushes the `hand`
    off its course. `hand.strayed` integrates the distance over a trial."""
    movements = Population(
        "movement",
        actions,
        "moving : 1\npush : 1",
        "moving",
        {"onset": "second"},
        {"length": movement, "load": load},
        each_step="""
        moving = int(onset > 0*second and t - onset < length)
        push = moving * load * sin(pi * (t - onset) / length)**2
        """,
        dt=dt,
    )
    hand = Population(
        "hand",
        1,
        _HAND,
        "offset",
        {"pushed": "1", "correction": "1"},
        {"tau": tau},
        before_trial="nerve = 0\nmuscle = 0\noffset = 0\nstrayed = 0*second",
        dt=dt,
    )
    return movements, hand
