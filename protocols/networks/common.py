"""What the experiments on error-correction networks share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from triloop.experiment import (
    NO_LEARNING_CONTROL,
    OURS,
    Array,
    Cohort,
    Control,
    DivergenceError,
    InputError,
    Parameters,
    Trace,
    each_its_own,
    parameter,
)
from triloop.tasks.examples import Examples

SQUARED, WORST = "output_error.squared", "output_error.worst"
SAMPLES = 200
"""The most points of a learning curve."""
NO_FEEDBACK = "no-feedback"
CONTROLS = {
    **NO_LEARNING_CONTROL,
    NO_FEEDBACK: Control("No error reaches the hidden units.", lesions=("feedback",)),
}


_P = TypeVar("_P", bound=Parameters)


class Training(Parameters):
    learning: bool = parameter(True, "whether weights change", OURS)

    def require(self, protocol: str, **fixed: Any) -> None:
        """Refuse other values of the parameters that a protocol rests on."""
        for name, value in fixed.items():
            if getattr(self, name) != value:
                text = "0" if value == () else str(value).lower()
                raise InputError(f"{protocol} needs {name}={text}.")


@contextmanager
def advising_a_lower_rate() -> Iterator[None]:
    """These networks have no time step that could be too long."""
    try:
        yield
    except DivergenceError as error:
        cause = str(error).partition(" Check")[0]
        raise DivergenceError(f"{cause} Try a lower learning_rate.") from None


def frozen(networks: Cohort[_P], *pathways: str) -> Cohort[_P]:
    """With no learning in those of the pathways that the networks have."""
    switches = {f"{name}.learning" for name in pathways} & networks.circuit.learning_off().keys()
    return networks.with_values(dict.fromkeys(switches, 0.0))


def tested(networks: Cohort[Any], examples: Sequence[Examples], *variables: str) -> list[Array]:
    """Each variable by subject, example and unit, for each subject's own examples."""
    tests = each_its_own([own.trial("testing", learning=False) for own in examples])
    recording = networks.run(tests, {name: Trace(name, dim="unit") for name in variables})
    return [recording.values(name)[:, 0] for name in variables]


def resumed(
    networks: Cohort[Any], name: str, one_trial: Callable[[np.random.Generator], object]
) -> list[np.random.Generator]:
    """For each subject, a generator that has made the draws of the trials before this run."""
    found = [subject.random(name, renewed="with the seed") for subject in networks.subjects]
    for rng in found:
        for _ in range(int(networks.saved.state.trials_done[0]) if networks.saved else 0):
            one_trial(rng)
    return found


def sampled(trials: int) -> Array:
    """The trials, counted from 1, at which a learning curve is kept."""
    return np.unique(np.linspace(1, trials, min(trials, SAMPLES)).round().astype(int))
