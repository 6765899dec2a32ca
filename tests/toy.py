"""A circuit whose every value has a closed form."""

from brian2 import ms, mV

from triloop.circuits import Anatomy, Circuit, Pathway, Population, ports
from triloop.experiment import Number, Parameters, parameter
from triloop.plasticity import Rule

SUM = "total : 1\nlevel : 1\nfull : 1\nnoise : 1\nelapsed : second\nspare : 1"


class ToyParameters(Parameters):
    rate: Number = parameter(1.0, "change of a weight for an input of 1 through 10 ms")
    size: int = parameter(3, "number of cells")


def anatomy(p):
    """`sum` adds up its stimulus through a trial. Cell k fires in every (k + 2)-th step."""
    steps = (
        "total += stimulus\nlevel = stimulus\nfull = int(total >= 3)\nnoise = rand()\nelapsed += dt"
    )
    adding = Population(
        "sum", 1, SUM, "level", ports(), each_step=steps, before_trial="total = 0\nelapsed = 0*ms"
    )
    cells = Population(
        "cells",
        p.size,
        "age : 1\nv : volt",
        ports=ports("excitation"),
        initial={"v": [1, 2, 3, 4][: p.size] * mV},
        each_step="age += 1",
        threshold="age >= i + 2",
        reset="age = 0",
    )
    rule = Rule("growth", "dw/dt = rate * pre / (10*ms) : 1", parameters={"rate": p.rate})
    return Anatomy(
        1 * ms, (adding, cells), (Pathway("link", "sum", "cells.excitation", 0.0, rule=rule),)
    )


TOY = Circuit(ToyParameters(), anatomy)
