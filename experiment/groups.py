"""One group of a cohort, and one subject of a group."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from brian2 import Quantity

from triloop.circuits import Circuit
from triloop.core.errors import InputError, require_known
from triloop.core.parameters import P
from triloop.core.state import Array, State, Streams
from triloop.experiment.continuing import carried_over, require_to_fit
from triloop.experiment.session import Change, Renewal, Session, constant_parameters

_Item = TypeVar("_Item")
Treatment: TypeAlias = Change | Mapping[str, Any] | None
"""A change of the circuit, new values of its parameters or variables, or nothing."""


@dataclass(frozen=True)
class Subject(Generic[P]):
    """One network, as a function that makes its schedule or its values sees it.

    Attributes
    ----------
    number : int
        From 0. Subject k of every group has the same wiring and initial weights.
    labels : mapping
        Its group's label along each dimension of the cohort.
    parameters : Parameters
        Its group's, as `Cohort.parameters` has the first group's.
    """

    number: int
    labels: Mapping[str, Any]
    parameters: P = field(repr=False)
    _state: State = field(repr=False)
    _session: Session = field(repr=False)

    @property
    def trials_done(self) -> int:
        """All that it has been through, probes and continued runs included."""
        return self._state.trials_done

    @property
    def wiring_streams(self) -> Streams:
        """The random streams that drew its wiring and its initial values."""
        return self._session.streams(self.number, "never")

    def random(self, name: str, renewed: Renewal = "each run") -> np.random.Generator:
        """A generator of its own, which follows from the seed and from nothing else that is drawn.

        Parameters
        ----------
        name : str
            What it draws. One name gives the same numbers in every group and at every call.
        renewed : {"each run", "with the seed", "never"}
            When a continued run gets other numbers. Use "never" for what belongs to the subject.
        """
        return self._session.streams(self.number, renewed)(name)

    def value(self, variable: str) -> Array:
        """The present value of a variable, in SI units. One number stands for all its elements.

        Parameters
        ----------
        variable : str
            As "part.variable".
        """
        return np.ravel(self._state.values.get(variable, 0.0))


Values: TypeAlias = Mapping[str, Any] | Callable[[Subject], Mapping[str, Any]]


@dataclass(frozen=True, eq=False)
class Group:
    """Its networks are made only when they are needed, as its circuit may still change."""

    session: Session
    subjects: Sequence[int]
    base: Circuit
    changes: tuple[Change, ...] = ()
    """Such as joining a task. They are made again on a base with other parameters."""
    labels: Mapping[str, Hashable] = field(default_factory=dict)
    is_fresh: bool = False
    """Whether it starts untrained even in a continued run."""
    is_main: bool = True
    trained: tuple[Circuit, Sequence[State]] | None = None
    """Its states after its last trials, with the circuit of those."""
    values: tuple[Values, ...] = ()
    """What has been set since."""
    noise: int | None = None
    """The number of its own noise, if it does not share that of the other groups."""

    @cached_property
    def circuit(self) -> Circuit:
        circuit = reduce(self.session.changed, self.changes, self.base)
        if len(circuit.anatomy.left_out) > len(self.base.anatomy.left_out):
            # A group may lack a part, but a change that does not fit the main circuit either is
            # a mistake, and is refused there.
            reduce(self.session.changed, self.changes, self.session.circuit)
        return circuit

    @cached_property
    def states(self) -> list[State]:
        states = self._before_values()
        for given in self.values:
            states = [
                state.with_values(self._checked(given(subject) if callable(given) else given))
                for state, subject in zip(states, self._subjects_in(states), strict=True)
            ]
        if self.noise is not None:
            states = [replace(it, streams=replace(it.streams, copy=self.noise)) for it in states]
        return states

    @property
    def members(self) -> list[Subject]:
        return self._subjects_in(self.states)

    def treated(self, treatment: Treatment, name: str) -> "Group":
        if treatment is None:
            return self
        if callable(treatment):
            return replace(self, changes=(*self.changes, treatment))
        if not isinstance(treatment, Mapping):
            raise InputError(
                "A treatment is None, a function from a circuit to a circuit, or a dict of "
                f"parameters and variables; got {treatment!r:.80}."
            )
        values = {key: value for key, value in treatment.items() if "." in key}
        parameters = {key: value for key, value in treatment.items() if key not in values}
        base = self.base.as_group(name, **parameters) if parameters else self.base
        return replace(self, base=base, values=(*self.values, values) if values else self.values)

    def afresh(self) -> "Group":
        return replace(self, is_fresh=True, is_main=False, trained=None, values=(), noise=None)

    def after_trials(self, states: Sequence[State]) -> "Group":
        return replace(self, trained=(self.circuit, states), values=(), noise=None)

    def of_subjects(self, numbers: Sequence[int]) -> "Group":
        trained = self.trained
        if trained:
            trained = trained[0], [trained[1][self.subjects.index(k)] for k in numbers]
        return replace(self, subjects=numbers, trained=trained)

    def _subjects_in(self, states: Sequence[State]) -> list[Subject]:
        pairs = zip(self.subjects, states, strict=True)
        about = self.labels, constant_parameters(self.base)
        return [Subject(number, *about, state, self.session) for number, state in pairs]

    def _before_values(self) -> list[State]:
        if not self.trained:
            first = self.session.first_states(self.circuit, self.is_fresh)
            return [first[k] for k in self.subjects]
        earlier, states = self.trained
        if earlier is self.circuit:
            return list(states)
        parts = self.circuit.outline_of_parts()
        require_to_fit(earlier.outline_of_parts(), parts, parts)
        old, new = (self.session.first_states(it, True) for it in (earlier, self.circuit))
        settings = [key for key, line in earlier.assembly.variables.items() if "constant" in line]
        return [
            carried_over(
                state,
                new[k],
                self.circuit.pathways,
                {key: old[k].values[key] for key in settings if key in old[k].values},
            )
            for k, state in zip(self.subjects, states, strict=True)
        ]

    def _checked(self, values: Mapping[str, Any]) -> Mapping[str, Any]:
        for key, value in values.items():
            require_known("variable", key, self.circuit.assembly.variables)
            if isinstance(value, Quantity):
                self.circuit.assembly.require_unit(key, value)
        return values


def lesion(part: str, share: float = 1.0) -> Change:
    """The treatment that silences a population or weakens a pathway.

    Parameters
    ----------
    part : str
        The name of the population or the pathway.
    share : float
        How much of it is lost, from 0 to 1. It adds to any lesion that a user gives the run.
    """
    return lambda circuit: circuit.lesion(part, share)


def each_its_own(items: Sequence[_Item] | Mapping[int, _Item]) -> Callable[[Subject], _Item]:
    """The function that gives each subject its own of some schedules or values, made beforehand.

    Parameters
    ----------
    items : sequence or mapping
        By the subject's number.
    """
    return lambda subject: items[subject.number]
