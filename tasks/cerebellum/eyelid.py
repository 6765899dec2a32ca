"""An eyelid, and a puff of air that is felt as far as the lid is open."""

from brian2 import Quantity

from triloop.circuits.population import Population

# The motor neurons need a command above their threshold. Three stages each add a lag.
_EYELID = """
felt = puff * clip(1 - closure/covering, 0, 1) : 1
dpremotor/dt = (command - premotor) / tau : 1
motor = clip(gain*(premotor - threshold), 0, 1) + reflex*felt + stimulus : 1
dforce/dt = (motor - force) / tau : 1
dposition/dt = (force - position) / tau : 1
closure : 1
sensed : 1
"""


def eyelid(
    *, gain: float, threshold: float, reflex: float, covering: float, tau: Quantity
) -> Population:
    """`closure` runs from 0, open, to 1. Its output, `sensed`, is the puff at the cornea.

    That is nothing once the closure reaches `covering`.
    """
    return Population(
        "eyelid",
        1,
        _EYELID,
        "sensed",
        dict.fromkeys(("command", "puff", "stimulus"), "1"),
        {"gain": gain, "threshold": threshold, "reflex": reflex, "covering": covering, "tau": tau},
        each_step="closure = clip(position, 0, 1)\nsensed = felt",
        before_trial="premotor = 0\nforce = 0\nposition = 0",
    )
