"""The rule of the parallel-fibre synapse: a complex spike depresses what was just active."""

from brian2 import Quantity

from triloop.plasticity.rule import Rule, Traces

# Two filters in a row. One spike leaves t/τ² exp(−t/τ), which peaks at τ and has an area of 1.
_ELIGIBILITY = """
dprecursor/dt = ({entering} - precursor) * (1/tau_eligibility) : Hz
deligibility/dt = (precursor - eligibility) * (1/tau_eligibility) : Hz
"""


def climbing_fibre_rule(
    *,
    rate: Quantity,
    balance: Quantity,
    tau_eligibility: Quantity,
    mean_duration: Quantity,
    graded: float = 1.0,
    w_max: float = 2.0,
    spiking: bool = True,
) -> Rule:
    """Depression of the parallel fibres that were active just before a complex spike.

    Each spike of the target is a complex spike, and gives Δw = −rate·eligibility·size. The
    eligibility is the presynaptic firing rate after two low-pass filters. Each presynaptic spike
    adds rate·balance. Complex spikes at the frequency c therefore give, on average, the delta rule
    dw/dt = −rate·(c − balance)·eligibility. The eligibility carries over from trial to trial.

    Parameters
    ----------
    rate : Quantity
        The learning rate. It is a time, because the eligibility is in Hz.
    balance : Quantity
        The frequency of complex spikes at which depression and potentiation cancel.
    tau_eligibility : Quantity
        The time from a presynaptic spike to the peak of its eligibility.
    mean_duration : Quantity
        The duration of a complex spike of size 1.
    graded : float, default 1
        With 1, a complex spike's size is the target's `duration` over `mean_duration`. With 0, the
        size is always 1.
    w_max : float, default 2
        The largest weight. The smallest is 0.
    spiking : bool, default True
        Whether the source spikes. If it does not, its output is its number of spikes a second.

    References
    ----------
    Sejnowski (1977); Medina & Mauk (2000); Yang & Lisberger (2014).
    """
    size = "(1 + graded * (duration/mean_duration - 1))"
    return Rule(
        name="climbing-fibre rule",
        equations="" if spiking else "dw/dt = rate * balance * pre*Hz : 1",
        on_pre="w += learning * rate * balance" if spiking else "",
        on_post=f"w -= learning * rate * eligibility * {size}",
        pre_traces=Traces(
            _ELIGIBILITY.format(entering="0*Hz" if spiking else "pre*Hz"),
            on_spike="precursor += 1/tau_eligibility" if spiking else "",
        ),
        forgets=False,
        bounds=("0", "w_max"),
        parameters={
            "rate": rate,
            "balance": balance,
            "tau_eligibility": tau_eligibility,
            "mean_duration": mean_duration,
            "graded": graded,
            "w_max": w_max,
        },
        teaching={"duration": "second"},
        citation="Sejnowski (1977); Medina & Mauk (2000); Yang & Lisberger (2014)",
    )


def excitability_rule(
    *, rate: Quantity, threshold: float, tau_burst: Quantity, w_max: float, pre: str
) -> Rule:
    """Intrinsic plasticity: a cell's bursts lastingly raise the gain with which it follows input.

    The weight is the extra gain, and dw/dt = rate·(burst − threshold)·(w_max − w) while `burst`,
    a running mean of `pre`, is above the threshold. Nothing lowers `w` again.

    Parameters
    ----------
    rate : Quantity
        The learning rate, in Hz.
    threshold : float
        The running mean above which the cell counts as bursting.
    tau_burst : Quantity
        The time constant of the running mean.
    w_max : float
        The largest extra gain.
    pre : str
        The variable of the source that is averaged.

    References
    ----------
    After Aizenman & Linden (2000).
    """
    return Rule(
        name="intrinsic plasticity",
        equations="dw/dt = rate * clip(burst - threshold, 0, inf) * (w_max - w) : 1",
        pre_traces=Traces("dburst/dt = (pre - burst) / tau_burst : 1"),
        forgets=False,
        bounds=("0", "w_max"),
        parameters={"rate": rate, "threshold": threshold, "tau_burst": tau_burst, "w_max": w_max},
        pre=pre,
        citation="after Aizenman & Linden (2000)",
    )


def covariance_rule(*, rate: Quantity) -> Rule:
    """The average effect of the climbing-fibre rule, for rate units and without a delay.

    The weight follows dw/dt = −rate·climbing·pre. The third factor `climbing` is the olive's
    activity above its rest.

    Parameters
    ----------
    rate : Quantity
        The learning rate, in Hz.

    References
    ----------
    Sejnowski (1977).
    """
    return Rule(
        name="covariance rule",
        equations="dw/dt = -rate * climbing * pre : 1",
        parameters={"rate": rate},
        teaching={"climbing": "1"},
        citation="Sejnowski (1977)",
    )
