"""All that a new protocol needs, beside its circuit, its task and its figure.

An experiment is a function from a `Cohort` of untrained networks to a dataset. It splits them into
groups, runs them through trials, and returns what it recorded or worked out from that.
"""

from triloop.core.claims import Claim, Evidence, mean_within, share_at_least
from triloop.core.errors import DivergenceError, InputError, require_known
from triloop.core.limits import require_memory
from triloop.core.parameters import OURS, Auto, Parameters, parameter
from triloop.core.state import Array, Streams
from triloop.core.units import (
    DEGREES,
    HZ,
    MS,
    PERCENT,
    Duration,
    Frequencies,
    Frequency,
    Number,
    Numbers,
    Onsets,
    Rows,
    Several,
    Time,
    Times,
    TrialCount,
    as_text,
    in_ms,
)
from triloop.experiment.cohort import Cohort, Recording, side_by_side
from triloop.experiment.groups import Subject, each_its_own, lesion
from triloop.experiment.measures import Count, Final, Rate, Spikes, Trace
from triloop.experiment.protocol import NO_LEARNING, NO_LEARNING_CONTROL, Control, Protocol
from triloop.experiment.trials import ByTrial, Pulse, Schedule, Stream, Trial

__all__ = [
    "DEGREES",
    "HZ",
    "MS",
    "NO_LEARNING",
    "NO_LEARNING_CONTROL",
    "OURS",
    "PERCENT",
    "Array",
    "Auto",
    "ByTrial",
    "Claim",
    "Cohort",
    "Control",
    "Count",
    "DivergenceError",
    "Duration",
    "Evidence",
    "Final",
    "Frequencies",
    "Frequency",
    "InputError",
    "Number",
    "Numbers",
    "Onsets",
    "Parameters",
    "Protocol",
    "Pulse",
    "Rate",
    "Recording",
    "Rows",
    "Schedule",
    "Several",
    "Spikes",
    "Stream",
    "Streams",
    "Subject",
    "Time",
    "Times",
    "Trace",
    "Trial",
    "TrialCount",
    "as_text",
    "each_its_own",
    "in_ms",
    "lesion",
    "mean_within",
    "parameter",
    "require_known",
    "require_memory",
    "share_at_least",
    "side_by_side",
]
