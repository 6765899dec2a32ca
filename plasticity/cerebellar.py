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
    """Each spike of the target is a complex spike, and Δw = −rate·eligibility·size.

    Its size is the target's `duration` over `mean_duration` or, if `graded` is 0, always 1.
    Each presynaptic spike adds rate·balance. Complex spikes at the frequency c therefore give,
    on average, the delta rule dw/dt = −rate·(c − balance)·eligibility. Without `spiking`, the
    source's output is its number of spikes a second.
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
    """A cell's bursts lastingly raise `w`, the extra gain with which it follows its input.

    A burst is `pre`, averaged over `tau_burst`, above `threshold`. Nothing lowers `w` again.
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
    """That rule's average without a delay. `climbing` is the olive's activity above its rest."""
    return Rule(
        name="covariance rule",
        equations="dw/dt = -rate * climbing * pre : 1",
        parameters={"rate": rate},
        teaching={"climbing": "1"},
        citation="Sejnowski (1977)",
    )
