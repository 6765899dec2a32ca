"""A reward that comes seconds after two cells fire in order."""

from brian2 import Quantity

from triloop.circuits.population import Population

SLOTS = 16
"""Rewards that can be waiting at once. A further one replaces the oldest."""

_STEP = """
since_first = (since_first + dt) * int(first_spike == 0)
earned = int(second_spike > 0 and since_first > dt/2 and since_first < window - dt/2)
mine = earned * int(turn == i)
wait = shortest + (longest - shortest) * rand()
countdown = mine*wait + (1 - mine)*clip(countdown - dt, 0*second, inf*second)
turn = (turn + earned) * int(turn + earned < N)
first_spike = 0
second_spike = 0
"""


def rewarder(window: Quantity, shortest: Quantity, longest: Quantity) -> Population:
    """Spikes once, after a random wait, for each time that the second cell follows the first.

    The two cells' spikes are added to `first_spike` and `second_spike` of all its units.
    """
    return Population(
        "rewarder",
        SLOTS,
        "first_spike : 1\nsecond_spike : 1\nsince_first : second\ncountdown : second\nturn : 1",
        parameters={"window": window, "shortest": shortest, "longest": longest},
        initial={"since_first": window},
        each_step=_STEP,
        threshold="countdown > 0*second and countdown <= dt",
        reset="countdown = 0*second",
    )
