"""Hebbian learning with presynaptically gated depression."""

from brian2 import Quantity

from triloop.plasticity.rule import Rule, Traces


def hebbian(
    *,
    depression: Quantity,
    potentiation: Quantity,
    w_max: float,
    tau_trace: Quantity | None = None,
    post: str | None = None,
    gate: str | None = None,
) -> Rule:
    """Hebbian learning in which only the synapses of an active source change.

    The weight follows dw/dt = pre·(potentiation·post·(w_max − w) − depression·(1 − post)). It rises
    towards `w_max` while the target is active too, and otherwise falls, but not below zero.

    Parameters
    ----------
    depression, potentiation : Quantity
        The rates of the fall and of the rise, in Hz.
    w_max : float
        The weight that potentiation approaches.
    tau_trace : Quantity, optional
        The time constant of a low-pass filter on the source's activity. By default, there is none.
    post : str, optional
        The postsynaptic variable, if it is not the target's output.
    gate : str, optional
        A variable of the target by which both changes are multiplied.

    References
    ----------
    Calderon, Verguts & Frank (2022).
    """
    parameters = {"depression": depression, "potentiation": potentiation, "w_max": w_max}
    source, traces = "pre", None
    if tau_trace is not None:
        source, traces = "trace", Traces("dtrace/dt = (pre - trace) / tau_trace : 1")
        parameters["tau_trace"] = tau_trace
    factor = f"{gate} * {source}" if gate else source
    return Rule(
        name="Hebbian",
        equations=f"dw/dt = {factor} * (potentiation*post*(w_max - w) - depression*(1 - post)) : 1",
        pre_traces=traces,
        bounds=("0", "inf"),
        parameters=parameters,
        post=post,
        teaching={gate: "1"} if gate else {},
        citation="Calderon, Verguts & Frank (2022)",
    )
