"""Three-factor rules: activity leaves an eligibility trace, and dopamine turns it into change."""

import math
from typing import Literal

from brian2 import Quantity

from triloop.core.errors import require_known
from triloop.plasticity.rule import Rule, Traces

_DOPAMINE = {"dopamine": "1"}


def td_lambda(
    *,
    rate: float,
    decay: float,
    step: Quantity,
    traces: Literal["accumulating", "replacing"] = "accumulating",
    pre: str | None = None,
) -> Rule:
    """Temporal-difference learning, TD(λ), with dopamine as the prediction error.

    In each `step`, the trace becomes e ← decay·e + pre, and Δw = rate·dopamine·e. `dopamine` is
    the error of a transition, so `pre` is the activity of the state that it left, one `step` ago.
    The decay is exact for any time step up to `step`.

    An episode's traces end with it: at the end of a trial, and in any time step in which the
    source's port `episode_start` is 1. Hold it so while dopamine signals the entry into a new
    episode's first state, which no state of the last one predicted.

    Parameters
    ----------
    rate : float
        α, the learning rate for one `step`.
    decay : float
        γλ, the share of the trace that is left after one `step`.
    step : Quantity
        The duration of one transition.
    traces : {"accumulating", "replacing"}, default "accumulating"
        A replacing trace takes the larger of decay·e and pre, instead of their sum.
    pre : str, optional
        The presynaptic variable, if it is not the source's output.

    References
    ----------
    Sutton (1988); Singh & Sutton (1996).
    """
    require_known("kind of traces", traces, ("accumulating", "replacing"))
    kept = "trace * exp(log_decay * dt/step)"
    # The input's weight makes the sum over one step what a single update would give.
    entering = "pre * dt/step * exprel(log_decay * dt/step) / exprel(log_decay)"
    update = f"{kept} + {entering}" if traces == "accumulating" else f"clip({kept}, pre, inf)"
    return Rule(
        name=f"TD(λ) with {traces} traces",
        equations="dw/dt = rate * dopamine * trace / step : 1",
        pre_traces=Traces(
            "trace : 1", f"trace = (1 - episode_start) * ({update})", ports={"episode_start": "1"}
        ),
        parameters={"rate": rate, "log_decay": math.log(max(decay, 1e-300)), "step": step},
        pre=pre,
        teaching=_DOPAMINE,
        citation="Sutton (1988); Singh & Sutton (1996)",
    )


def three_factor(*, rate: Quantity, tau_eligibility: Quantity) -> Rule:
    """Hebbian learning of rate units, gated by dopamine.

    Each synapse's eligibility is pre·post after a low-pass filter, and
    dw/dt = rate·dopamine·eligibility. A trial is an episode: the eligibility starts each at zero.

    Parameters
    ----------
    rate : Quantity
        The learning rate, in Hz.
    tau_eligibility : Quantity
        The time constant of the eligibility.

    References
    ----------
    Frémaux & Gerstner (2016).
    """
    return Rule(
        name="three-factor rule",
        equations="""
        deligibility/dt = (pre*post - eligibility) / tau_eligibility : 1
        dw/dt = rate * dopamine * eligibility : 1
        """,
        parameters={"rate": rate, "tau_eligibility": tau_eligibility},
        teaching=_DOPAMINE,
        citation="Frémaux & Gerstner (2016)",
    )


def dopamine_stdp(
    *,
    rate: Quantity,
    potentiation: float,
    depression: float,
    tau_pairing: Quantity,
    tau_eligibility: Quantity,
    w_max: float,
    tau_rise: Quantity | None = None,
    pairing: Literal["nearest", "all"] = "nearest",
    dt: Quantity | None = None,
) -> Rule:
    """Spike-timing-dependent plasticity whose tag dopamine turns into a change of weight.

    A postsynaptic spike adds potentiation·exp(−lag/tau_pairing) to the tag for an earlier
    presynaptic spike. A presynaptic spike takes away depression·exp(−lag/tau_pairing) for an
    earlier postsynaptic one. Spikes in the same time step are no pair. The weight follows
    dw/dt = rate·dopamine·eligibility.

    The eligibility is integrated between spikes, so dopamine counts whenever it arrives. Time
    is continuous: nothing is cleared when a trial ends.

    Parameters
    ----------
    rate : Quantity
        The learning rate, in Hz.
    potentiation, depression : float
        The size of the tag of a pre-post pair, and of a post-pre pair, as the lag nears zero.
    tau_pairing : Quantity
        The time constant of the STDP window.
    tau_eligibility : Quantity
        The time constant with which the eligibility decays.
    w_max : float
        The largest weight. The smallest is 0.
    tau_rise : Quantity, optional
        The time constant with which the tag turns into eligibility. By default, the tag is the
        eligibility itself.
    pairing : {"nearest", "all"}, default "nearest"
        Whether a spike pairs with the other side's latest spike, or with all its earlier ones.
    dt : Quantity, optional
        The time step of the weight and the eligibility, if it is not the circuit's.

    References
    ----------
    Izhikevich (2007).
    """
    require_known("pairing", pairing, ("nearest", "all"))
    parameters = {
        "rate": rate,
        "potentiation": potentiation,
        "depression": depression,
        "tau_pairing": tau_pairing,
        "tau_eligibility": tau_eligibility,
        "w_max": w_max,
    }
    tag, eligibility = "eligibility", "deligibility/dt = -eligibility / tau_eligibility : 1"
    if tau_rise is not None:
        tag, parameters["tau_rise"] = "tag", tau_rise
        eligibility = """
        dtag/dt = -tag / tau_rise : 1
        deligibility/dt = tag / tau_rise - eligibility / tau_eligibility : 1"""

    def recency(name: str) -> Traces:
        on_spike = f"{name} {'=' if pairing == 'nearest' else '+='} 1"
        return Traces(f"d{name}/dt = -{name} / tau_pairing : 1", on_spike=on_spike)

    return Rule(
        name="dopamine-modulated STDP",
        equations=f"{eligibility}\ndw/dt = rate * dopamine * eligibility : 1",
        on_pre=f"{tag} -= depression * post_trace",
        on_post=f"{tag} += potentiation * pre_trace",
        pre_traces=recency("pre_trace"),
        post_traces=recency("post_trace"),
        forgets=False,
        dt=dt,
        bounds=("0", "w_max"),
        parameters=parameters,
        teaching=_DOPAMINE,
        citation="Izhikevich (2007)",
    )


def node_perturbation(*, rate: Quantity, tau_eligibility: Quantity) -> Rule:
    """A rule that keeps a chance variation of the target's input, if dopamine says that it paid.

    The eligibility is post·deviation after a low-pass filter, and
    dw/dt = rate·w·dopamine·eligibility. The third factor `deviation` is the number of standard
    deviations by which the target's input was scaled in this trial. The eligibility starts each
    trial at zero.

    Parameters
    ----------
    rate : Quantity
        The learning rate, in Hz.
    tau_eligibility : Quantity
        The time constant of the eligibility.

    References
    ----------
    After Fiete & Seung (2006).
    """
    return Rule(
        name="node perturbation",
        equations="""
        deligibility/dt = (post * deviation - eligibility) / tau_eligibility : 1
        dw/dt = rate * w * dopamine * eligibility : 1
        """,
        parameters={"rate": rate, "tau_eligibility": tau_eligibility},
        teaching=_DOPAMINE | {"deviation": "1"},
        citation="after Fiete & Seung (2006)",
    )
