"""Exponential integrate-and-fire granule cells in place of the leaky ones."""

from brian2 import mV

import triloop

EXPONENTIAL = """
dv/dt = (g_leak*(E_leak - v + slope*exp((v - v_rise)/slope)) + current) / C : volt
"""
protocol = triloop.get_protocol("eyeblink").adapted(
    lambda circuit: circuit.with_equation("granule", EXPONENTIAL, slope=2 * mV, v_rise=-38 * mV),
    name="exponential-granules",
)

if __name__ == "__main__":
    triloop.main(protocol)
