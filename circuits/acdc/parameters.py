"""The constants of the ACDC loop. The defaults are those of the published model."""

from typing import Any, Literal

from brian2 import ms, second

from triloop.core.errors import InputError
from triloop.core.parameters import (
    OURS,
    Auto,
    Parameters,
    parameter,
    require_step_within_time_constants,
)
from triloop.core.units import Duration, Number, Rate, Time

PAPER = "Calderon, Verguts & Frank (2022)"
PUBLISHED_CLUSTER_SIZE = 20


class ACDCParameters(Parameters):
    dt: Duration = parameter(1 * ms, "time step of the Euler method", PAPER)
    actions: Auto[int] = parameter(
        None, "number of channels of Go, Action and NoGo, one for each action", PAPER, ge=1
    )
    cues: Auto[int] = parameter(
        None, "number of cues, each with a cortical cluster of its own", PAPER, ge=1
    )
    units: Auto[int] = parameter(
        200, "number of cortical units; auto is as many as the clusters need", PAPER, ge=1
    )
    cluster_size: int = parameter(20, "number of units in a cortical cluster", PAPER, ge=1)
    cued_units: Auto[int] = parameter(
        None, "number of units in its cluster that a cue drives; auto is all", PAPER, ge=1
    )
    cue_amplitude: Number = parameter(
        1.0, "input of a cue to the cortical units that it drives", PAPER, ge=0
    )
    cue_duration: Time = parameter(
        20 * ms, "how long the cue lasts from the start of the trial", PAPER
    )
    scale_weights: bool = parameter(
        False, "whether weights out of cortex are scaled by 20 / cluster_size", OURS
    )

    tau_inhibition: Auto[Duration] = parameter(
        1 * ms, "time constant of the shared inhibition; auto is dt, so no lag", PAPER
    )
    j_ie: Number = parameter(0.1, "weight from cortex to the shared inhibition", PAPER, ge=0)
    j_ei: Number = parameter(1.0, "weight from the shared inhibition to cortex", PAPER, ge=0)
    gamma_i: Number = parameter(21.0, "weight from Action to the shared inhibition", PAPER, ge=0)
    tau_cortex: Duration = parameter(1 * ms, "time constant of cortex", PAPER)
    slope_cortex: Number = parameter(10.0, "λ, the slope of the cortical nonlinearity", PAPER, gt=0)
    gamma_e: Number = parameter(
        21.4, "weight from Action to the next cortical cluster", PAPER, ge=0
    )

    tau_go: Duration = parameter(1 * second, "time constant of Go", PAPER)
    gain: Number = parameter(1.0, "ρ, the gain on Go's input", PAPER, ge=0)
    go_leak: Number = parameter(1.0, "leak of Go", PAPER, ge=0)
    go_inhibition: Number = parameter(0.0, "tonic inhibition of Go", OURS, ge=0)
    go_noise: Number = parameter(0.0, "SD of the noise in Go's input, over 1 ms", PAPER, ge=0)
    j_gn: Number = parameter(1.0, "inhibitory weight from NoGo to Go", PAPER, ge=0)
    tau_action: Duration = parameter(10 * ms, "time constant of Action", PAPER)
    slope_action: Number = parameter(10_000.0, "λ, the slope of Action's nonlinearity", PAPER, gt=0)
    threshold: Number = parameter(
        0.4, "b, the threshold of Action that its input from Go must overcome", PAPER, ge=0
    )
    tau_nogo: Duration = parameter(10 * ms, "time constant of NoGo", PAPER)
    j_na: Number = parameter(1.0, "weight from Action to NoGo", PAPER, ge=0)

    tau_trace: Duration = parameter(
        2 * ms, "time constant of the presynaptic trace of synapses within cortex", PAPER
    )
    cortex_depression: Rate = parameter(
        0.01 / ms, "α₁, the rate of Hebbian depression within cortex", PAPER
    )
    cortex_potentiation: Rate = parameter(
        0.1 / ms, "α₂, the rate of Hebbian potentiation within cortex", PAPER
    )
    cortex_w_max: Number = parameter(1.0, "largest weight within cortex", PAPER, ge=0)
    go_rule: Literal["graded", "up-state"] = parameter(
        "graded",
        "postsynaptic term of the rule from cortex to Go: Go's activity, or its up state",
        OURS,
    )
    go_depression: Rate = parameter(
        2e-5 / ms, "α₁, the rate of Hebbian depression from cortex to Go", PAPER
    )
    go_potentiation: Rate = parameter(
        0.4 / ms, "α₂, the rate of Hebbian potentiation from cortex to Go", PAPER
    )
    go_w_max: Number = parameter(0.05, "largest weight from cortex to Go", PAPER, ge=0)
    go_w_mean: Auto[Number] = parameter(
        None, "mean initial weight from cortex to Go; auto is 0.5 / units", PAPER, ge=0
    )
    timing_rule: Literal["onset", "interval"] = parameter(
        "onset", "what the delta rule corrects: each onset, or each interval's ratio", OURS
    )
    onset_rate: Rate = parameter(
        0.4 / second, "η, the learning rate of the delta rule on onsets", PAPER
    )
    interval_rate: Number = parameter(
        0.9, "η, the learning rate of the delta rule on intervals", OURS, ge=0
    )
    j_ag_mean: Number = parameter(2.0, "mean initial weight from Go to Action", PAPER, ge=0)
    j_ag_sd: Number = parameter(0.2, "SD of the initial weights from Go to Action", PAPER, ge=0)

    @property
    def weight_scale(self) -> float:
        return PUBLISHED_CLUSTER_SIZE / self.cluster_size if self.scale_weights else 1.0

    def channels(self) -> tuple[int, int]:
        """The number of actions and of cues."""
        return self.actions or 6, self.cues or 1

    def derived(self) -> dict[str, Any]:
        actions, cues = self.channels()
        units = self.units or (actions + cues) * self.cluster_size
        return {
            "actions": actions,
            "cues": cues,
            "units": units,
            "tau_inhibition": self.dt,
            "cued_units": self.cluster_size,
            "go_w_mean": 0.5 / units,
        }

    def unused(self, continued: bool) -> dict[str, str]:
        other = "interval_rate" if self.timing_rule == "onset" else "onset_rate"
        return {other: f"with timing_rule={self.timing_rule}"}

    def check(self) -> None:
        assert self.units and self.cued_units
        clusters = sum(self.channels())
        if clusters * self.cluster_size > self.units:
            raise InputError(
                f"{clusters} clusters of {self.cluster_size} units (one for each action and cue) "
                f"do not fit in units={self.units}. Set units={clusters * self.cluster_size} or "
                "more, or a smaller cluster_size."
            )
        if self.cued_units > self.cluster_size:
            raise InputError(
                f"cued_units={self.cued_units} do not fit in cluster_size={self.cluster_size}."
            )
        require_step_within_time_constants(self, self.dt)


PRESETS: dict[str, dict[str, Any]] = {
    "robust": {
        "units": None,
        "cluster_size": 4,
        "scale_weights": True,
        "j_ie": 0.6,
        "gamma_e": 36.0,
        "cue_amplitude": 14.0,
        "tau_inhibition": None,
        "go_leak": 0.0,
        "go_inhibition": 0.2,
        "go_rule": "up-state",
        "go_depression": 0.005 / ms,
        "go_potentiation": 0.1 / ms,
        "go_w_mean": 0.03,
        "timing_rule": "interval",
        "tau_action": 3 * ms,
        "tau_nogo": 15 * ms,
    },
    "paper": {},
}
"""Each preset lists its differences from the published model. The first is the default."""
