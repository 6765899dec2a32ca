"""Oja's rule in ACDC's cortex: does a weight that limits itself still build the clusters?"""

from brian2 import ms

import triloop
from triloop.plasticity import Rule

oja = Rule(
    "Oja",
    "dw/dt = rate * post * (scale*pre - post*w) : 1",
    parameters={"rate": 0.1 / ms, "scale": 5},
)
protocol = triloop.get_protocol("acdc-learn").adapted(
    lambda circuit: circuit.with_rule("recurrent", oja), name="oja-cortex"
)

if __name__ == "__main__":
    triloop.main(protocol)
