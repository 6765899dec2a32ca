"""A group of networks on the bench: trained and tested alike, whatever its kind."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from triloop.circuits import Circuit
from triloop.core.errors import DivergenceError, InputError
from triloop.core.parameters import OURS, Parameters, parameter
from triloop.core.protocol import NO_LEARNING_CONTROL, Control
from triloop.core.state import Array, State, Streams
from triloop.engine import Phase
from triloop.protocols.outcomes import Outcomes
from triloop.protocols.runner import Runner
from triloop.protocols.setup import Setup
from triloop.tasks.examples import Examples

SQUARED, WORST = "output_error.squared", "output_error.worst"
SAMPLES = 200
"""The most points of a learning curve."""
DEGREES = {"units": "degree"}
NO_FEEDBACK = "no-feedback"
CONTROLS = {
    **NO_LEARNING_CONTROL,
    NO_FEEDBACK: Control("No error reaches the hidden units.", lesions=("feedback",)),
}


class Training(Parameters):
    learning: bool = parameter(True, "whether weights change", OURS)

    def require(self, protocol: str, **fixed: Any) -> None:
        """Refuse other values of the parameters that a protocol rests on."""
        for name, value in fixed.items():
            if getattr(self, name) != value:
                text = "0" if value == () else str(value).lower()
                raise InputError(f"{protocol} needs {name}={text}.")


@dataclass
class Group:
    """One network for each subject."""

    setup: Setup
    circuit: Circuit
    simulator: Runner
    states: list[State]
    frozen: tuple[str, ...] = ()
    """Pathways that do not learn."""
    step_size: float = 1.0
    """Scales the learning rate of the others."""

    @classmethod
    def saved(cls, setup: Setup, recorded: float = 0) -> "Group":
        """The protocol's own circuit: the one whose state is saved and continued."""
        return cls(setup, setup.circuit, *setup.start(setup.circuit, recorded))

    @classmethod
    def fresh(cls, setup: Setup, circuit: Circuit) -> "Group":
        return cls(setup, circuit, setup.simulator(circuit), setup.newborn(circuit))

    @property
    def parameters(self) -> Any:
        return self.circuit.resolved

    def weights(self, pathway: str) -> Array:
        """Of an all-to-all pathway, by subject, source and target."""
        sources = self.circuit.populations[self.circuit.pathways[pathway].source].size
        return np.array([np.reshape(s.values[f"{pathway}.w"], (sources, -1)) for s in self.states])

    def run(self, phases: Sequence[Phase], learning: bool = True) -> Outcomes:
        """One phase for each subject. Without learning, it leaves no mark on them."""
        size = self.step_size * learning
        sizes = {
            switch: size * (switch.partition(".")[0] not in self.frozen)
            for switch in self.circuit.learning_off()
        }
        try:
            outcomes = self.simulator.run(
                self.states, [replace(p, set={**p.set, **sizes}) for p in phases]
            )
        except DivergenceError as error:
            cause = str(error).partition(" Check")[0]
            raise DivergenceError(f"{cause} Try a lower learning_rate.") from None
        if learning:
            self.states = outcomes.states
        return outcomes

    def train(self, examples: Sequence[Examples], sweeps: int = 1, **options: Any) -> Outcomes:
        """A trial is one sweep through a subject's examples."""
        return self.run([self._phase(own, sweeps, label="learning", **options) for own in examples])

    def test(self, examples: Sequence[Examples], *variables: str) -> list[Array]:
        """Each variable by subject, example and unit, with learning off."""
        phases = [self._phase(own, 1, each_step=variables, label="testing") for own in examples]
        outcomes = self.run(phases, learning=False)
        return [outcomes.per_step(name)[:, 0] for name in variables]

    def _phase(self, examples: Examples, sweeps: int, **options: Any) -> Phase:
        duration = len(examples) * self.circuit.anatomy.dt
        return Phase(sweeps, duration, drive=examples.as_drive(), **options)


def resumed(
    setup: Setup, name: str, one_trial: Callable[[np.random.Generator], object]
) -> list[np.random.Generator]:
    """For each subject, a generator that has made the draws of the trials before this run."""
    found = [Streams(setup.seed, subject)(name) for subject in range(setup.subjects)]
    for rng in found:
        for _ in range(int(setup.earlier.state.trials_done[0]) if setup.earlier else 0):
            one_trial(rng)
    return found


def sampled(trials: int) -> Array:
    """The trials, counted from 1, at which a learning curve is kept."""
    return np.unique(np.linspace(1, trials, min(trials, SAMPLES)).round().astype(int))
