"""One corticostriatal synapse in a slice, with a dopamine fibre. Each cell fires on command."""

from brian2 import Hz, ms, second

from triloop.circuits.anatomy import Anatomy, Pathway, Wire
from triloop.circuits.population import Population
from triloop.core.parameters import OURS, Parameters, parameter, require_step_within_time_constants
from triloop.core.units import Duration, Frequency, Number
from triloop.plasticity import dopamine_stdp

# The stimulus is the firing rate in Hz, up to the excitability that a slice's cells share.
CELL = """
dv/dt = excitability * stimulus * Hz : 1
excitability : 1 (constant)
epsp : 1
"""


class SliceParameters(Parameters):
    dt: Duration = parameter(1 * ms, "time step of the Euler method", OURS)
    tau_pairing: Duration = parameter(20 * ms, "time constant of the STDP window", OURS)
    rising_trace: bool = parameter(True, "whether eligibility rises before it decays", OURS)
    tau_rise: Duration = parameter(0.6 * second, "time constant of the eligibility's rise", OURS)
    tau_eligibility: Duration = parameter(
        0.6 * second, "time constant of the eligibility's decay", OURS
    )
    tau_dopamine: Duration = parameter(50 * ms, "time constant of dopamine's reuptake", OURS)
    learning_rate: Frequency = parameter(
        0.3 * Hz, "learning rate: dw/dt for a dopamine level and an eligibility of 1", OURS
    )
    excitability_sd: Number = parameter(
        0.05, "SD of the cells' excitability between slices, whose mean is 1", OURS, ge=0, le=0.2
    )

    def check(self) -> None:
        require_step_within_time_constants(self, self.dt)


def anatomy(p: SliceParameters) -> Anatomy:
    def cell(name: str) -> Population:
        return Population(
            name,
            1,
            CELL,
            ports={"stimulus": "1"},
            initial={"excitability": lambda s: s("excitability").normal(1, p.excitability_sd)},
            threshold="v >= 1",
            reset="v = 0",
            before_trial="v = 0\nepsp = 0",
        )

    release = Population(
        "release", 1, "dlevel/dt = -level / tau : 1", "level", parameters={"tau": p.tau_dopamine}
    )
    rule = dopamine_stdp(
        rate=p.learning_rate,
        potentiation=1,
        depression=0.5,
        tau_pairing=p.tau_pairing,
        tau_eligibility=p.tau_eligibility,
        tau_rise=p.tau_rise if p.rising_trace else None,
        w_max=10,
    )
    return Anatomy(
        p.dt,
        (cell("cortex"), cell("striatum"), cell("dopamine"), release),
        (
            # One synapse's potential is far too small to move a spike.
            Pathway("corticostriatal", "cortex", "striatum.epsp", 1.0, rule=rule),
            Pathway("dopamine_release", "dopamine", "release.level", 1.0),
        ),
        (Wire("release.level", "corticostriatal.dopamine"),),
    )
