"""Trials, and the stimuli that they are made of."""

import copy
import numbers
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from brian2 import Quantity, have_same_dimensions, ms, second

from triloop.core.errors import InputError
from triloop.core.units import as_list


@dataclass(frozen=True)
class ByTrial:
    """A value that differs from trial to trial.

    It may stand for a pulse's amplitude, start or duration, and for a trial's kind, learning or
    settings. The `Trial` that holds it then stands for as many trials as it has values.

    Parameters
    ----------
    values : array_like or Quantity
        One value, or one row of values, for each trial.
    """

    values: Any

    def __post_init__(self) -> None:
        if np.ndim(self.values) == 0:
            raise InputError(f"ByTrial needs a value for each trial, got {self.values!r:.80}.")


@dataclass(frozen=True)
class Pulse:
    """An input to a population that is on for part of a trial.

    Parameters
    ----------
    target : str
        A port, as "population.port", or a population for its port `stimulus`.
    amplitude : float, array_like or Quantity
        One value for all units, or one for each.
    start : Quantity, optional
        On the time axis of the trial's window. The default is time zero.
    duration : Quantity, optional
        The pulse ends with its trial at the latest, and by default it lasts until then.
    """

    target: str
    amplitude: Any
    start: Any = None
    duration: Any = None

    def __post_init__(self) -> None:
        for name, time in ("start", self.start), ("duration", self.duration):
            if time is not None:
                _require_time(f"The {name} of the pulse to {self.target}", _unwrapped(time))

    @property
    def port(self) -> str:
        """The target, as "population.port"."""
        return self.target if "." in self.target else f"{self.target}.stimulus"


@dataclass(frozen=True, eq=False)
class Stream:
    """An input that has a new value in every time step of the circuit.

    Parameters
    ----------
    target : str
        A port or a variable, as "population.name".
    values : array_like or Quantity
        One value, or a row with one for each unit, for each step. It is zero after its end.
    """

    target: str
    values: Any

    def __post_init__(self) -> None:
        if np.ndim(self.values) not in (1, 2) or not len(self.values):
            raise InputError(f"The stream to {self.target} needs a value or a row for each step.")


class Trial:
    """One kind of trial. `trial * 20` repeats it, and `+` or a list puts trials in order.

    Parameters
    ----------
    kind : str
        What recordings call it, such as "paired" or "probe".
    *stimuli : Pulse or Stream
        What it presents.
    duration : Quantity, optional
        Its length, from time zero. A trial of streams needs none: it lasts as long as they do.
    window : pair of Quantity, optional
        Its start and its end, in place of `duration`. Time zero may then be any event in it.
    learning : bool or float
        False makes it a probe, in which no weight changes. A number scales every rule's rate.
    set : mapping, optional
        Values that variables, each named "part.variable", take as the trial begins. One that is
        flagged (constant) has its own value again afterwards.
    ends : str, optional
        A variable. The trial is over as soon as all its elements are nonzero.
    """

    def __init__(
        self,
        kind: str | ByTrial,
        *stimuli: Pulse | Stream,
        duration: Quantity | None = None,
        window: tuple[Quantity, Quantity] | None = None,
        learning: bool | float | ByTrial = True,
        set: Mapping[str, Any] | None = None,
        ends: str | None = None,
    ) -> None:
        if not isinstance(kind, str | ByTrial):
            raise InputError(
                f'A trial\'s first argument is its kind, such as "probe": {kind!r:.80}'
            )
        for stimulus in stimuli:
            if not isinstance(stimulus, Pulse | Stream):
                raise InputError(f"A stimulus is a Pulse or a Stream, got {stimulus!r:.80}.")
        if np.asarray(_unwrapped(learning)).dtype.kind not in "biuf":
            raise InputError(f"learning is True, False or a number, got {learning!r:.80}.")
        self.kind, self.learning, self.set, self.ends = kind, learning, dict(set or {}), ends
        self.pulses = [it for it in stimuli if isinstance(it, Pulse)]
        self.streams = [it for it in stimuli if isinstance(it, Stream)]
        self.window = _window_of(duration, window, bool(self.streams))
        self.repeats = 1
        values = [kind, learning, *self.set.values()]
        values += [it for p in self.pulses for it in (p.amplitude, p.start, p.duration)]
        lengths = {len(it.values) for it in values if isinstance(it, ByTrial)}
        if len(lengths) > 1:
            raise InputError(
                f"The values ByTrial of one trial differ in number: {sorted(lengths)}."
            )
        self.cycle = lengths.pop() if lengths else 1
        given = [*map(_unwrapped, values), *(it.values for it in self.streams)]
        self.numbers = sum(getattr(it, "size", 1) for it in given)

    def __len__(self) -> int:
        return self.cycle * self.repeats

    def __repr__(self) -> str:
        return f"<Trial {self.kind!r:.40} × {len(self):,}>"

    def __mul__(self, count: int) -> "Trial":
        if not isinstance(count, numbers.Integral) or count < 0:
            raise InputError(f"A trial is repeated a whole number of times, got {count!r:.80}.")
        repeated = copy.copy(self)
        repeated.repeats *= int(count)
        return repeated

    __rmul__ = __mul__

    def __add__(self, later: "Schedule") -> "list[Schedule]":
        return [self, later]

    def __radd__(self, earlier: "Schedule") -> "list[Schedule]":
        return [earlier, self]


Schedule: TypeAlias = Trial | Sequence["Schedule"]
"""Trials in their order. Lists may be nested."""


def trials_in(schedule: Schedule) -> Iterator[Trial]:
    if isinstance(schedule, Trial):
        yield schedule
    elif isinstance(schedule, Sequence) and not isinstance(schedule, str):
        for part in schedule:
            yield from trials_in(part)
    else:
        raise InputError(f"A schedule is a Trial or a list of trials, got {schedule!r:.80}.")


def distinct(items: Sequence[Any]) -> list[Any]:
    """Each object once, told apart by identity."""
    return list({id(item): item for item in items}.values())


def _unwrapped(value: Any) -> Any:
    return value.values if isinstance(value, ByTrial) else value


def _require_time(what: str, value: Any) -> None:
    if not (isinstance(value, Quantity) and have_same_dimensions(value, second)):
        raise InputError(f"{what} needs a unit of time, as in 200*ms; got {value!r:.80}.")


def _window_of(duration: Any, window: Any, has_streams: bool) -> tuple[float, float] | None:
    """In seconds."""
    if duration is None and window is None and has_streams:
        return None
    if (duration is None) == (window is None):
        raise InputError("A trial needs either a duration or a window.")
    edges = (0 * ms, duration) if window is None else tuple(as_list(window))
    if len(edges) != 2:
        raise InputError(f"A trial's window is its start and its end, got {window!r:.80}.")
    for edge in edges:
        _require_time("A trial's duration or window", edge)
    start, stop = map(float, edges)
    if not start < stop:
        raise InputError(f"A trial must end after it starts, got {edges[0]} to {edges[1]}.")
    return start, stop
