"""What an experiment is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from triloop.core.claims import Claim
from triloop.core.parameters import Parameters

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Control:
    """A change under which claims are expected to fail."""

    description: str
    set: Mapping[str, Any] = field(default_factory=dict)
    lesions: tuple[str, ...] = ()


NO_LEARNING = "no-learning"
NO_LEARNING_CONTROL = {NO_LEARNING: Control("No weight changes.", {"learning": False})}


@dataclass(frozen=True)
class Protocol:
    name: str
    parameters: type[Parameters]
    presets: Mapping[str, Mapping[str, Any]]
    """Each lists its differences from the defaults. The first is used unless one is named."""
    circuit: Callable[[Any], Any]
    """From the parameters to the circuit."""
    experiment: Callable[[Any], Any]
    """From a `Setup` to `Findings`."""
    claims: Callable[["xr.Dataset"], Sequence[Claim]]
    figure: Callable[["xr.Dataset"], "Figure"]
    controls: Mapping[str, Control] = field(default_factory=dict)
    quick: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """What a quick run sets, by preset."""
    subjects: int = 4
    own_parameters: tuple[str, ...] = ()
    """Those that are not taken over when continuing from a result of another protocol."""
    adaptations: tuple[Callable[[Any], Any], ...] = ()
    declared: tuple[str, ...] = ()
    """The parameters that the adaptations brought."""

    def adapt(self, circuit: Any) -> Any:
        """What the adaptations make of the protocol's own circuit."""
        for adapt in self.adaptations:
            circuit = circuit.adapted(adapt)
        return circuit

    def adapted(
        self, adapt: Callable[[Any], Any], name: str | None = None, **parameters: Any
    ) -> "Protocol":
        """The same experiment on the circuit that `adapt` makes of this one's.

        Further keywords declare new parameters by their defaults. They can be set and swept like
        any other, and `adapt` finds them in `circuit.resolved`.
        """
        return replace(
            self,
            name=name or self.name,
            parameters=self.parameters.extended(**parameters),
            adaptations=(*self.adaptations, adapt),
            declared=(*self.declared, *parameters),
        )
