"""An experiment, with its circuit, its parameters and what it claims."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic

import xarray as xr

from triloop.circuits import Circuit
from triloop.core.claims import Claim
from triloop.core.errors import InputError
from triloop.core.parameters import P
from triloop.experiment.cohort import Cohort

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Control:
    """A change under which claims are expected to fail. `--control NAME` runs it.

    Parameters
    ----------
    description : str
    set : mapping, optional
        Values of parameters.
    lesions : tuple of str, optional
        As `--lesion` takes them.
    """

    description: str
    set: Mapping[str, Any] = field(default_factory=dict)
    lesions: tuple[str, ...] = ()


NO_LEARNING = "no-learning"
"""The name of the control in which no weight changes."""
NO_LEARNING_CONTROL = {NO_LEARNING: Control("No weight changes.", {"learning": False})}
"""That control by its name, for a protocol's `controls`."""


@dataclass(frozen=True)
class Protocol(Generic[P]):
    """What `run`, `sweep` and `describe` take. `Protocol.of` is the short way to make one.

    Parameters
    ----------
    name : str
    parameters : type
        A subclass of the circuit's parameters that has the experiment's too.
    circuit : callable
        From the parameters to the circuit.
    experiment : callable
        From a `Cohort` of untrained networks to an `xarray.Dataset`.
    presets : mapping, optional
        Each lists its differences from the defaults. The first is used unless one is named.
    claims : callable, optional
        From the dataset to a list of `Claim`.
    figure : callable, optional
        From the dataset to a Matplotlib figure. The default has a panel for each variable.
    controls : mapping, optional
        Each `Control` by its name.
    quick : mapping, optional
        By preset, the parameters that `--quick` sets.
    subjects : int
        How many there are by default.
    own_parameters : tuple of str, optional
        Those that are not taken over when continuing from a result of another protocol.

    Attributes
    ----------
    adaptations : tuple of callable
        The changes to the circuit that `adapted` has added.
    declared : tuple of str
        The parameters that the adaptations brought.
    file : pathlib.Path or None
        The user's file that the protocol was loaded from.
    """

    name: str
    parameters: type[P]
    _: KW_ONLY
    circuit: Callable[[P], Circuit[P]]
    experiment: Callable[[Cohort[P]], xr.Dataset]
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=lambda: {"default": {}})
    claims: Callable[[xr.Dataset], Sequence[Claim]] | None = None
    figure: Callable[[xr.Dataset], "Figure"] | None = None
    controls: Mapping[str, Control] = field(default_factory=dict)
    quick: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    subjects: int = 4
    own_parameters: tuple[str, ...] = ()
    adaptations: tuple[Callable[[Circuit], Circuit], ...] = ()
    declared: tuple[str, ...] = ()
    file: Path | None = None

    @staticmethod
    def of(
        name: str,
        circuit: Circuit,
        experiment: Callable[[Cohort[Any]], xr.Dataset],
        /,
        *,
        parameters: type[Any] | None = None,
        claims: Callable[[xr.Dataset], Sequence[Claim]] | None = None,
        figure: Callable[[xr.Dataset], "Figure"] | None = None,
        controls: Mapping[str, Control] | None = None,
        subjects: int = 4,
        **defaults: Any,
    ) -> "Protocol[Any]":
        """A protocol for an experiment on this circuit. It has the control `no-learning`.

        Parameters
        ----------
        name : str
        circuit : Circuit
            Its values are the defaults, and its edits stay.
        experiment : callable
            From a `Cohort` of untrained networks to an `xarray.Dataset`.
        parameters : type, optional
            A subclass of the circuit's parameters, in which a type checker can find the new ones.
        claims, figure, controls, subjects : optional
            As for `Protocol`.
        **defaults
            The experiment's parameters, which can be set and swept. Each is of the kind of its
            default: a whole number, a number, a quantity, a truth or a text.
        """
        if not (isinstance(name, str) and isinstance(circuit, Circuit) and callable(experiment)):
            raise InputError("Protocol.of takes a name, a circuit and the experiment's function.")
        base = type(circuit.parameters)
        if not issubclass(kind := parameters or base, base):
            raise InputError(
                f"The circuit needs parameters that are a subclass of {base.__name__}."
            )
        new = {
            k: v for k, v in ({"learning": True} | defaults).items() if k not in kind.model_fields
        }
        extended = kind.extended(new, "the protocol", whole_numbers=True)
        usual, given = base().as_json(), circuit.parameters.as_json()
        preset = {key: value for key, value in circuit.parameters if given[key] != usual[key]}
        preset |= {key: value for key, value in defaults.items() if key not in new}
        return Protocol(
            name,
            extended,
            circuit=lambda values: replace(circuit, parameters=values),
            experiment=experiment,
            presets={"default": preset},
            claims=claims,
            figure=figure,
            controls={**NO_LEARNING_CONTROL, **(controls or {})},
            subjects=subjects,
            own_parameters=(*(extended.model_fields.keys() - usual.keys()), *defaults),
        )

    def adapted(
        self, adapt: Callable[[Circuit], Circuit], name: str | None = None, **parameters: Any
    ) -> "Protocol[P]":
        """The same experiment on the circuit that `adapt` makes of this one's.

        Parameters
        ----------
        adapt : callable
            From a circuit to a circuit.
        name : str, optional
            The new protocol's.
        **parameters
            New parameters, by their defaults. They can be set and swept like any other, and `adapt`
            finds them in `circuit.resolved`.
        """
        return replace(
            self,
            name=name or self.name,
            parameters=self.parameters.extended(parameters, "the adaptation"),
            adaptations=(*self.adaptations, adapt),
            declared=(*self.declared, *parameters),
        )

    def with_adaptations(self, circuit: Circuit[P]) -> Circuit[P]:
        """What the protocol's adaptations make of a circuit.

        Parameters
        ----------
        circuit : Circuit
            The protocol's own, for some values of its parameters.
        """
        for adapt in self.adaptations:
            circuit = circuit.adapted(adapt)
        return circuit
