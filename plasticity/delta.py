"""Delta rules that move a weight by how late its target unit fired."""

from brian2 import Quantity

from triloop.plasticity.rule import Rule


def delta_timing(*, rate: Quantity) -> Rule:
    """A delta rule that strengthens a synapse by how late its target fired.

    At the end of each trial, Δw = rate·onset_error. The third factor `onset_error` is the time by
    which the onset was late. Weights do not fall below zero.

    Parameters
    ----------
    rate : Quantity
        The change of the weight for each second of lateness, in Hz.

    References
    ----------
    Calderon, Verguts & Frank (2022).
    """
    return Rule(
        name="delta rule on onsets",
        per_trial="rate * onset_error",
        bounds=("0", "inf"),
        parameters={"rate": rate},
        teaching={"onset_error": "second"},
        citation="Calderon, Verguts & Frank (2022)",
    )


def relative_timing(*, rate: float) -> Rule:
    """A delta rule that scales a weight by how much too long its target's interval was.

    At the end of each trial, `w` is multiplied by exp(rate·interval_error). The third factor
    `interval_error` is the interval's relative error, and is clipped to ±1.

    A ramp's duration is inversely proportional to the weight, so this removes the same share of the
    error at every interval. The effect of `delta_timing` instead depends on the interval's square.

    Parameters
    ----------
    rate : float
        The share of a small error that one trial removes.
    """
    return Rule(
        name="relative delta rule on intervals",
        per_trial="w * expm1(rate * clip(interval_error, -1, 1))",
        parameters={"rate": rate},
        teaching={"interval_error": "1"},
        citation="this project",
    )
