"""Learning rules as immutable values."""

from triloop.plasticity.cerebellar import climbing_fibre_rule, covariance_rule, excitability_rule
from triloop.plasticity.choice import action_values, policy_gradient
from triloop.plasticity.delta import delta_timing, relative_timing
from triloop.plasticity.dopamine import dopamine_stdp, node_perturbation, td_lambda, three_factor
from triloop.plasticity.error_correction import (
    Descent,
    backpropagation,
    delta_rule,
    feedback_alignment,
    keeping_sign,
    local_trace,
    mirror,
    perceptron,
    supervised_hebb,
)
from triloop.plasticity.hebbian import hebbian
from triloop.plasticity.rule import Rule, Traces

__all__ = [
    "Descent",
    "Rule",
    "Traces",
    "action_values",
    "backpropagation",
    "climbing_fibre_rule",
    "covariance_rule",
    "delta_rule",
    "delta_timing",
    "dopamine_stdp",
    "excitability_rule",
    "feedback_alignment",
    "hebbian",
    "keeping_sign",
    "local_trace",
    "mirror",
    "node_perturbation",
    "perceptron",
    "policy_gradient",
    "relative_timing",
    "supervised_hebb",
    "td_lambda",
    "three_factor",
]
