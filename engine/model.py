"""The Brian2 objects of a simulation, and what the engines need to know about them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from brian2 import (
    BrianObject,
    CodeRunner,
    DimensionMismatchError,
    Group,
    Network,
    NetworkOperation,
    NeuronGroup,
    PoissonGroup,
    PoissonInput,
    SpikeGeneratorGroup,
    Subgroup,
    Synapses,
    get_device,
)
from brian2.codegen.runtime.numpy_rt import NumpyCodeObject
from brian2.codegen.translation import get_identifiers_recursively
from brian2.core.base import BrianObjectException
from brian2.core.variables import ArrayVariable
from brian2.devices.device import RuntimeDevice
from brian2.equations.equations import EquationError
from brian2.stateupdaters.base import UnsupportedEquationsException

from triloop.core.errors import InputError, TriloopError
from triloop.core.state import State, all_to_all
from triloop.core.threads import GLOBAL_STATE

_MISTAKES_IN_EQUATIONS = (
    BrianObjectException,
    DimensionMismatchError,
    EquationError,
    UnsupportedEquationsException,
    AttributeError,
    KeyError,
    NotImplementedError,
    SyntaxError,
    TypeError,
    ValueError,
)


_GROUPS = NeuronGroup, Synapses, PoissonGroup, SpikeGeneratorGroup


class Unsupported(InputError, NotImplementedError):
    """The native engine cannot run a model. Each argument names one thing that it cannot run."""

    def __str__(self) -> str:
        return (
            f"triloop's engine cannot run this model: {'; '.join(self.args)}. Use one of Brian2's "
            "own devices, or the standalone or numpy engine."
        )


def whole(group: Any) -> Any:
    """The group that a subgroup is part of. Synapses and spikes count in that group's indices."""
    return group.source if isinstance(group, Subgroup) else group


class EquationMistake(InputError):
    def __init__(self, part: str, reason: str, place: str = "") -> None:
        super().__init__(part, reason, place)
        self.part, self.reason, self.is_located = part, reason, bool(place)

    def __str__(self) -> str:
        return f"In the equations of {self.part}: {self.reason}\n{self.args[2]}".strip()


@contextmanager
def explaining_mistakes(name: str) -> Iterator[None]:
    """Turn Brian2's complaint about the equations of `name` into one message."""
    try:
        with GLOBAL_STATE:
            yield
    except TriloopError:
        raise
    except _MISTAKES_IN_EQUATIONS as error:
        cause = error.__cause__ if isinstance(error, BrianObjectException) else error
        reason = cause.args[0] if isinstance(cause, KeyError) else cause
        raise EquationMistake(name, str(reason)) from error


@dataclass(frozen=True)
class Model:
    """Brian2 objects, and the statements that open and close a trial.

    Parameters
    ----------
    objects : sequence of BrianObject
        Groups, synapses and inputs, but no monitors. Synapses may be left unconnected: a `State`
        then brings their wiring.
    before_trial, after_trial : sequence of (Group, str), optional
        Statements that open each trial, and statements that close it, each with their group.
    driven : sequence of str, optional
        The variables that a phase may set at every step, each as "group.variable".
    namespace : dict, optional
        Constants that the groups' own namespaces lack, as for Brian2's `run`.
    driven_as : mapping of str to str, optional
        Further names by which a phase may drive a variable, each with that variable.
    preferences : mapping, optional
        Those of Brian2's preferences that hold for this model, whatever the user's are.
    has_settings : bool, default False
        Whether the (constant) variables are settings, which a phase changes only for itself.
    rounds_as_written : bool, default False
        Forbids the optimisations that change a last digit. In a chaotic circuit, that digit decides
        which spikes a seed gives.
    """

    objects: Sequence[BrianObject]
    before_trial: Sequence[tuple[Group, str]] = ()
    after_trial: Sequence[tuple[Group, str]] = ()
    driven: Sequence[str] = ()
    namespace: dict[str, Any] = field(default_factory=dict)
    driven_as: Mapping[str, str] = field(default_factory=dict)
    preferences: Mapping[str, Any] = field(default_factory=dict)
    has_settings: bool = False
    rounds_as_written: bool = False

    @cached_property
    def groups(self) -> dict[str, Group]:
        """The groups of neurons, synapses and spike sources, by name."""
        return {obj.name: obj for obj in self.network.sorted_objects if isinstance(obj, _GROUPS)}

    @cached_property
    def synapses(self) -> dict[str, Synapses]:
        """The `Synapses` objects, by name."""
        return {name: group for name, group in self.groups.items() if isinstance(group, Synapses)}

    @cached_property
    def variables(self) -> dict[str, Any]:
        """The variables that hold state, by "group.variable"."""
        return {
            f"{name}.{variable}": group.variables[variable]
            for name, group in self.groups.items()
            for variable in _state_names(group)
        }

    @cached_property
    def network(self) -> Network:
        """A Brian2 `Network` of the objects."""
        network = Network(*self.objects)
        network.schedule = self.preferences.get("core.network.default_schedule")
        return network

    @property
    def clocks(self) -> list[Any]:
        """The objects' clocks, the fastest first."""
        clocks = {obj.clock.name: obj.clock for obj in self.network.sorted_objects}
        return sorted(clocks.values(), key=lambda clock: clock.dt_)

    @property
    def clock(self) -> Any:
        """The fastest clock."""
        return self.clocks[0]

    @property
    def dt(self) -> float:
        """The shortest time step in seconds, of which every clock's is a multiple."""
        return float(self.clock.dt_)

    def period(self, clock: Any) -> int:
        """Count the time steps from one tick of a clock to the next.

        Parameters
        ----------
        clock : Clock
            One of the model's `clocks`.
        """
        return round(float(clock.dt_) / self.dt)

    def holds(self, key: str, variable: Any) -> bool:
        """Tell whether a variable is part of a subject's state, and not just read from its object.

        Parameters
        ----------
        key : str
            The variable's name, as "group.variable".
        variable : Variable
            Brian2's object for the variable.
        """
        if key in self.variables:
            return True
        owner = variable.owner
        if owner.name not in self.groups and not variable.read_only:
            raise InputError(f"The model reads {key}, which is outside it.")
        if isinstance(owner, Synapses) and not owner._connect_called:
            raise Unsupported(f"{key} is read, but a state brings the wiring")
        return False

    def prepare(self) -> None:
        """Have Brian2 check the objects and make their code, as it does before a run."""
        self.network._clocks = set(self.clocks)
        try:
            self.network.before_run(self.namespace)
        except _MISTAKES_IN_EQUATIONS as error:
            objects = {obj.name: getattr(obj, "group", obj) for obj in self.network.sorted_objects}
            culprit = objects.get(getattr(error, "_brian_objname", ""))
            with explaining_mistakes("the model" if culprit is None else culprit.name):
                raise

    @cached_property
    def event_driven(self) -> set[str]:
        """The event-driven variables, which are up to date only at the moment of a spike."""
        return {f"{name}.{v}" for name, group in self.groups.items() for v in _event_driven(group)}

    def trial_runners(self) -> tuple[list[CodeRunner], list[CodeRunner]]:
        """Make code runners for the start and for the end of a trial. They are in no network."""

        def runners(blocks: Sequence[tuple[Group, str]], when: str) -> list[CodeRunner]:
            return [
                CodeRunner(
                    group, "stateupdate", code, clock=group.clock, name=f"{group.name}_{when}_{k}"
                )
                for k, (group, code) in enumerate(blocks)
            ]

        # The next trial starts at t = 0 again, so remembered times move back with it.
        rewinding = [
            (group, f"{name} -= t")
            for group in self.groups.values()
            for name in ("lastspike", "lastupdate")
            if f"{group.name}.{name}" in self.variables
        ]
        return runners(self.before_trial, "before"), runners(
            [*self.after_trial, *rewinding], "after"
        )

    def begin_trial(self) -> None:
        """Carry out the statements that open a trial, for a script that runs the objects itself."""
        for runner in self.trial_runners()[0]:
            # Brian2's runtime would compile each of them with Cython.
            if isinstance(get_device(), RuntimeDevice):
                runner.codeobj_class = NumpyCodeObject
            runner._network = self.network.id
            with explaining_mistakes(runner.group.name):
                runner.before_run(self.namespace)
                runner.run()

    def require_supported(self, engine: str) -> None:
        """Refuse what an engine would drop or get wrong.

        Parameters
        ----------
        engine : {"native", "standalone", "numpy"}
            The engine that is to run the model.
        """
        for obj in self.network.sorted_objects:
            # Brian2 warns when an object that no network has run is deleted.
            obj._network = self.network.id
        for obj in self.network.sorted_objects:
            if isinstance(obj, NetworkOperation):
                if engine != "numpy":
                    raise InputError(
                        f"{obj.name} is a NetworkOperation: Python code, which cannot run in "
                        f"the {engine} engine's C++. Use the numpy engine."
                    )
            elif not isinstance(obj, (*_GROUPS, Subgroup, PoissonInput)) and obj in self.objects:
                raise InputError(
                    f"{obj.name} is a {type(obj).__name__}. A model holds groups, synapses and "
                    'inputs; a Phase says what to record. For monitors, use set_device("triloop").'
                )
            if abs(obj.clock.dt_ / self.clock.dt_ - self.period(obj.clock)) > 1e-6:
                raise InputError(
                    f"The time step of {obj.name}, {obj.clock.dt}, is not a multiple of the "
                    f"model's shortest, {self.clock.dt}."
                )
        if any(np.any(clock.t_[:]) for clock in self.clocks):
            raise InputError(
                "These objects' clock has been run by Brian2, but a trial starts at t = 0. "
                "Make them anew, each with a dt of its own."
            )
        self._require_no_stale_reads()

    def _require_no_stale_reads(self) -> None:
        """Refuse code that reads an event-driven variable between spikes.

        Brian2 would hand such code the value from the synapse's last spike, and not warn.
        """
        regular = [
            (obj.group, obj.abstract_code)
            for obj in self.network.sorted_objects
            if type(obj) is CodeRunner
        ]
        for group, code in (*regular, *self.before_trial, *self.after_trial):
            without_targets = re.sub(r"^\s*\w+\s*=(?!=)", "", code, flags=re.M)
            read = get_identifiers_recursively([without_targets], group.variables)
            for name in read & set(_event_driven(group)):
                raise InputError(
                    f"{group.name}.{name} is event-driven, so it is out of date between spikes, "
                    "and only on_pre and on_post may use it. Make it (clock-driven)."
                )

    def load(self, state: State) -> None:
        """Connect the synapses and set the variables of the Brian2 objects.

        Parameters
        ----------
        state : State
            The wiring, delays and values. Synapses that are already connected keep their wiring.
        """
        for name, wiring in state.wiring.items():
            synapses = self.synapses[name]
            if not synapses._connect_called:
                sources, targets = wiring or all_to_all(len(synapses.source), len(synapses.target))
                pairs = {"i": sources, "j": targets} if len(sources) else {"condition": False}
                synapses.connect(**pairs)
        for name, seconds in state.delays.items():
            self.synapses[name].pre.variables["delay"].set_value(seconds)
        for key, value in state.values.items():
            if np.size(value):
                variable = self.variables[key]
                variable.set_value(np.ravel(value).astype(variable.dtype))


def _state_names(group: Group) -> list[str]:
    if not hasattr(group, "equations"):
        return ["rates"] if isinstance(group.variables.get("rates"), ArrayVariable) else []
    names = [
        name
        for name, equation in group.equations.items()
        if equation.type != "subexpression" and "linked" not in equation.flags
    ]
    if event_driven := _event_driven(group):
        names += [*event_driven, "lastupdate"]
    return sorted(set(names))


def _event_driven(group: Group) -> dict[str, Any]:
    equations = group.event_driven if isinstance(group, Synapses) else None
    return {name: equations[name] for name in equations.diff_eq_names} if equations else {}
