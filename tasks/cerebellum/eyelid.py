"""An eyelid, and a puff of air that is felt as far as the lid is open."""

from brian2 import Quantity, ms

from triloop.circuits import Circuit, Pathway
from triloop.circuits.cerebellum import CerebellumParameters
from triloop.circuits.population import Population
from triloop.tasks.cerebellum.eye import delayed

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


def with_eyelid(
    circuit: Circuit[CerebellumParameters],
    *,
    gain: float = 1.0,
    threshold: float = 0.4,
    reflex: float = 0.01,
    covering: float = 0.75,
    tau: Quantity = 28 * ms,
    delay: Quantity = 20 * ms,
) -> Circuit:
    """Let the cerebellum close an eyelid, and the olive feel a puff as far as the lid is open.

    The puff is the port `eyelid.puff`, at which 400 is a strong one. `eyelid.closure` runs from 0,
    open, to 1.

    Parameters
    ----------
    circuit : Circuit
        A cerebellum.
    gain : float
        The closure for each unit of output above the threshold.
    threshold : float
        The output that starts to move the lid.
    reflex : float
        The closure for each unit of the puff that is felt.
    covering : float
        The closure that shields the cornea.
    tau : Quantity
        The time constant of each of the lid's three stages.
    delay : Quantity
        From the cornea to the olive.
    """
    p = circuit.resolved
    lid = Population(
        "eyelid",
        1,
        _EYELID,
        "sensed",
        dict.fromkeys(("command", "puff", "stimulus"), "1"),
        {"gain": gain, "threshold": threshold, "reflex": reflex, "covering": covering, "tau": tau},
        each_step="closure = clip(position, 0, 1)\nsensed = felt",
        before_trial="premotor = 0\nforce = 0\nposition = 0",
    )
    trigeminal = {"trigeminal": ("olive.error", p.purkinje_cells)}
    return circuit.with_parts(
        lid,
        Pathway("motor", "output", "eyelid.command", 1 / p.microzones),
        *delayed("eyelid", delay / p.dt, trigeminal, restarts=True),
    )
