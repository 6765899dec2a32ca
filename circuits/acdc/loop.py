"""The ACDC loop of cortex, basal ganglia and thalamus.

Calderon, Verguts & Frank (2022), PLoS Computational Biology 18(2): e1009854.

A persistent cortical cluster drives a Go unit, which ramps until its thalamic Action unit
fires. That unit starts the next cluster, ends the present one through shared inhibition, and
recruits a NoGo unit that ends the action. Hebbian learning makes the clusters persistent and
binds each to its Go unit. The weight from Go to Action sets the time.
"""

from typing import Any

import numpy as np

from triloop.circuits.acdc.parameters import PRESETS, ACDCParameters
from triloop.circuits.anatomy import Anatomy, Pathway, ports
from triloop.circuits.circuit import Circuit
from triloop.circuits.population import Population
from triloop.circuits.wiring import one_to_one
from triloop.core.errors import require_known
from triloop.core.state import Array, Streams, Wiring
from triloop.plasticity import delta_timing, hebbian, relative_timing

# The paper's nonlinearity, max(0, 2/(1 + exp(-λu)) - 1), is written as the equal
# max(0, tanh(λu/2)), which does not overflow at λ = 10,000.

INHIBITION = """
dinh/dt = (-inh + excitation + stimulus) / tau : 1
"""

CORTEX = """
dx/dt = (-x + rate) / tau : 1
rate = clip(tanh(slope * u / 2), 0, inf) : 1
u = excitation - inhibition + cue + stimulus : 1
cue = cue_amplitude * int(own_cue == shown_cue and t + dt/2 < cue_duration) : 1
own_cue : 1 (constant)
shown_cue : 1 (shared, constant)
"""

GO = """
dg/dt = (-leak*g + (gain + modulation)*drive + stimulus + noise*sqrt(ms)*xi) / tau : 1
drive = (1 - closed)*excitation - inhibition - tonic_inhibition : 1
up_state = int(drive > 0) : 1
before_nogo = int(inhibition == 0) : 1
gain : 1 (shared, constant)
noise : 1 (shared, constant)
"""

ACTION = """
da/dt = (-a + rate) / tau : 1
rate = clip(tanh(slope * (excitation + stimulus - threshold) / 2), 0, inf) : 1
feedback : 1
"""

NOGO = """
dn/dt = ((1 + modulation)*excitation + stimulus) / tau : 1
"""


def acdc(preset: str = next(iter(PRESETS)), **parameters: Any) -> Circuit[ACDCParameters]:
    """Make the ACDC loop of cortex, basal ganglia and thalamus, which learns timed sequences.

    Parameters
    ----------
    preset : {"robust", "paper"}, default "robust"
        The set of parameters to start from. "paper" is the published model.
    **parameters
        Fields of `ACDCParameters` that override the preset's.

    References
    ----------
    Calderon, Verguts & Frank (2022), PLoS Computational Biology 18(2): e1009854.
    """
    require_known("preset", preset, PRESETS)
    return Circuit(ACDCParameters(**(PRESETS[preset] | parameters)), anatomy)


def anatomy(p: ACDCParameters) -> Anatomy:
    return Anatomy(p.dt, _populations(p), _pathways(p))


def clusters(p: ACDCParameters, streams: Streams) -> Array:
    """The cortical units of each cluster: first those of the cues, then one for each action."""
    assert p.units
    count = sum(p.channels())
    chosen = streams("clusters").permutation(p.units)[: count * p.cluster_size]
    return chosen.reshape(count, p.cluster_size)


def _populations(p: ACDCParameters) -> tuple[Population, ...]:
    """The loop's populations, in the order of their update."""
    assert p.units
    units, (actions, cues) = p.units, p.channels()

    def own_cue(streams: Streams) -> Array:
        cue_of_unit = np.full(units, -1)
        cue_of_unit[clusters(p, streams)[:cues, : p.cued_units]] = np.arange(cues)[:, None]
        return cue_of_unit

    return (
        Population(
            "inhibition",
            1,
            INHIBITION,
            output="inh",
            ports=ports("excitation"),
            parameters={"tau": p.tau_inhibition},
            before_trial="inh = 0",
        ),
        Population(
            "cortex",
            units,
            CORTEX,
            output="x",
            ports=ports("excitation", "stimulus", "inhibition"),
            parameters={
                "tau": p.tau_cortex,
                "slope": p.slope_cortex,
                "cue_amplitude": p.cue_amplitude,
                "cue_duration": p.cue_duration,
            },
            initial={"own_cue": own_cue},
            each_step="x = clip(x, 0, 1) * int(x > silence)",
            before_trial="x = 0",
        ),
        Population(
            "go",
            actions,
            GO,
            output="g",
            ports=ports("excitation", "stimulus", "inhibition", "modulation", "closed"),
            parameters={"tau": p.tau_go, "leak": p.go_leak, "tonic_inhibition": p.go_inhibition},
            initial={"gain": p.gain, "noise": p.go_noise},
            each_step="g = clip(g, 0, inf)",
            before_trial="g = 0",
        ),
        Population(
            "action",
            actions,
            ACTION,
            output="a",
            ports=ports("excitation", "stimulus", "withheld"),
            parameters={"tau": p.tau_action, "slope": p.slope_action, "threshold": p.threshold},
            each_step="a *= int(a > silence)\nfeedback = (1 - withheld) * a",
            before_trial="a = 0\nfeedback = 0",
        ),
        Population(
            "nogo",
            actions,
            NOGO,
            output="n",
            ports=ports("excitation", "stimulus", "modulation"),
            parameters={"tau": p.tau_nogo},
            before_trial="n = 0",
        ),
    )


def _pathways(p: ACDCParameters) -> tuple[Pathway, ...]:
    assert p.units and p.go_w_mean is not None
    units, (actions, cues) = p.units, p.channels()
    scale = p.weight_scale
    go_w_mean = scale * p.go_w_mean
    channels = one_to_one(actions)

    def to_next_cluster(streams: Streams) -> Wiring:
        return np.repeat(np.arange(actions), p.cluster_size), clusters(p, streams)[cues:].ravel()

    up_state = p.go_rule == "up-state"
    return (
        Pathway("cortex_inhibition", "cortex", "inhibition.excitation", scale * p.j_ie),
        Pathway("inhibition_cortex", "inhibition", "cortex.inhibition", p.j_ei),
        Pathway(
            "recurrent",
            "cortex",
            "cortex.excitation",
            weight=0.0,
            rule=hebbian(
                depression=scale * p.cortex_depression,
                potentiation=p.cortex_potentiation,
                w_max=scale * p.cortex_w_max,
                tau_trace=p.tau_trace,
            ),
        ),
        Pathway(
            "cortex_go",
            "cortex",
            "go.excitation",
            weight=lambda s: s("cortex_go").normal(go_w_mean, go_w_mean / 5, (units, actions)),
            rule=hebbian(
                depression=scale * p.go_depression,
                potentiation=p.go_potentiation,
                w_max=scale * p.go_w_max,
                post="up_state" if up_state else None,
                gate="before_nogo" if up_state else None,
            ),
        ),
        Pathway(
            "go_action",
            "go",
            "action.excitation",
            weight=lambda s: s("go_action").normal(p.j_ag_mean, p.j_ag_sd, actions),
            wiring=channels,
            rule=delta_timing(rate=p.onset_rate)
            if p.timing_rule == "onset"
            else relative_timing(rate=p.interval_rate),
        ),
        Pathway("action_nogo", "action", "nogo.excitation", p.j_na, channels),
        Pathway("nogo_go", "nogo", "go.inhibition", p.j_gn, channels),
        Pathway("action_inhibition", "action", "inhibition.excitation", p.gamma_i),
        Pathway(
            "action_cortex",
            "action",
            "cortex.excitation",
            p.gamma_e,
            to_next_cluster,
            transmits="feedback",
        ),
    )
