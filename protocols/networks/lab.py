"""A group of networks on the bench: variants of the user's circuit, trained and tested alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from triloop.circuits import Anatomy, Circuit, Pathway, Wire
from triloop.circuits.layered_parameters import LayeredParameters
from triloop.circuits.recurrent import RecurrentParameters
from triloop.core.errors import DivergenceError, InputError
from triloop.core.parameters import OURS, Parameters, parameter
from triloop.core.protocol import NO_LEARNING_CONTROL, Control
from triloop.core.state import Array, State, Streams
from triloop.engine import Outcome, Phase, Simulator
from triloop.protocols.setup import Setup
from triloop.tasks.examples import Examples

SQUARED, WORST = "output_error.squared", "output_error.worst"
SAMPLES = 200
"""The most points of a learning curve."""
DEGREES, PERCENT = {"units": "degree"}, {"units": "%"}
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
    simulator: Simulator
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

    def run(self, phases: Sequence[Phase], learning: bool = True) -> list[Outcome]:
        """One phase for each subject. Without learning, it leaves no mark on them."""
        size = self.step_size * (learning and self.setup.parameters.learning)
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
            self.states = [outcome.state for outcome in outcomes]
        return outcomes

    def train(self, examples: Sequence[Examples], sweeps: int = 1, **options: Any) -> list[Outcome]:
        """A trial is one sweep through a subject's examples."""
        return self.run([self._phase(own, sweeps, label="learning", **options) for own in examples])

    def test(self, examples: Sequence[Examples], *variables: str) -> list[Array]:
        """Each variable by subject, example and unit, with learning off."""
        phases = [self._phase(own, 1, each_step=variables, label="testing") for own in examples]
        outcomes = self.run(phases, learning=False)
        return [np.array([o.each_step[name][0] for o in outcomes]) for name in variables]

    def _phase(self, examples: Examples, sweeps: int, **options: Any) -> Phase:
        duration = len(examples) * self.circuit.anatomy.dt
        return Phase(sweeps, duration, drive=examples.as_drive(), **options)


def variant(circuit: Circuit, **parameters: Any) -> Circuit:
    """The circuit with other parameters, and those of the user's edits whose parts it still has."""
    # The circuit's own parameters alone: a variant need not meet the protocol's conditions.
    p = circuit.resolved
    kind = LayeredParameters if isinstance(p, LayeredParameters) else RecurrentParameters
    changed = kind(**{name: getattr(p, name) for name in kind.model_fields} | parameters)
    edits = tuple(partial(_if_possible, edit) for edit in circuit.edits)
    later = tuple((trial, partial(_later_if_possible, it)) for trial, it in circuit.later)
    return Circuit(changed, circuit.draw_up, edits, later, circuit.origins)


def _later_if_possible(change: Callable[[Circuit], Circuit], circuit: Circuit) -> Circuit:
    try:
        return change(circuit)
    except InputError:
        return circuit


def _if_possible(edit: Callable[[Anatomy], Anatomy], anatomy: Anatomy) -> Anatomy:
    try:
        edited = edit(anatomy)
    except InputError:
        return anatomy
    links: tuple[Pathway | Wire, ...] = (*edited.pathways, *edited.wires)
    ends = [*edited.lesions, *(stimulus.target for stimulus in edited.stimuli)]
    ends += [end for link in links for end in (link.source, link.target)]
    return edited if {end.partition(".")[0] for end in ends} <= edited.parts.keys() else anatomy


def generators(setup: Setup, name: str, lasting: bool = True) -> list[np.random.Generator]:
    """One for each subject. A lasting one draws the same again when a run is continued."""
    if not lasting and setup.earlier:
        name += f" {int(setup.earlier.state.trials_done[0])}"
    seed = setup.birth_seed if lasting else setup.seed
    return [Streams(seed, k)(name) for k in range(setup.subjects)]


def continuation(setup: Setup, what: str) -> list[str]:
    """A note for a continued run, in which the learners no longer have had the same training."""
    return [f"Only {what} was continued. The others started afresh."] * bool(setup.earlier)


def per_trial(outcomes: Sequence[Outcome], variable: str) -> Array:
    """By subject, trial and unit."""
    return np.array([outcome.each_trial[variable] for outcome in outcomes])


def sampled(trials: int) -> Array:
    """The trials, counted from 1, at which a learning curve is kept."""
    return np.unique(np.linspace(1, trials, min(trials, SAMPLES)).round().astype(int))
