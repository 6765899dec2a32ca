"""A model's code as plain values, between Brian2's statements and C++."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias, Union

Index: TypeAlias = Union[
    Literal["shared", "own", "pre", "post", "whole", "logged", "row"], "Element"
]
"""Of these, "whole" stands for a table itself. A monitor writes to the next free place of its log,
or to the next free row."""
USER = "user::"
"""What the name of a user's function starts with."""
COSTLY = frozenset(
    {"/", "**", "sqrt", "exp", "expm1", "exprel", "log", "log10", "log1p"}
    | {"sin", "cos", "tan", "sinh", "cosh", "tanh", "arcsin", "arccos", "arctan"}
    | {"vector log", "vector sin", "vector cos", "vector **"}
)


@dataclass(frozen=True)
class Element:
    """One element of a run-time array. A parameter is the shared element of an array of one."""

    array: str
    index: Index


@dataclass(frozen=True)
class Local:
    """A temporary, or one of the loop's own values."""

    name: str


@dataclass(frozen=True)
class Call:
    """An operator or a function, by its name in Brian2."""

    name: str
    args: tuple["Expression", ...]

    @property
    def is_impure(self) -> bool:
        """Whether it may give another value for the same arguments."""
        return self.name in ("rand", "randn", "poisson") or self.name.startswith(USER)

    @property
    def whole_power(self) -> int | None:
        """The exponent, if this raises to a small whole one, which takes only products."""
        match self.name, self.args:
            case "**", (_, float(power)) if power.is_integer() and 1 <= power <= 16:
                return int(power)
        return None


Symbol = Element | Local
Expression = float | Element | Local | Call
Statement = tuple[Symbol, Expression]

LOOP_VALUES = tuple(map(Local, ("t", "timestep", "pre", "post", "own", "count")))
TERM = Local("term")
"""What one synapse adds to a summed variable."""
FIRES = Local("fires")
"""Whether a neuron has crossed its threshold."""


def symbols(expression: Expression) -> Iterator[Symbol]:
    """Every symbol that an expression reads, indices included."""
    if isinstance(expression, Call):
        for arg in expression.args:
            yield from symbols(arg)
    elif not isinstance(expression, float):
        yield expression
        if isinstance(expression, Element) and isinstance(expression.index, Element):
            yield from symbols(expression.index)


def calls(expression: Expression) -> Iterator[Call]:
    if isinstance(expression, Call):
        yield expression
        for arg in expression.args:
            yield from calls(arg)


@dataclass(frozen=True)
class UserFunction:
    code: str
    headers: tuple[str, ...]
    tables: tuple[tuple[str, str], ...]
    """Each pointer that its code expects, with the array to point it at."""
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Draw:
    """An array of random numbers that is refilled before its operation runs."""

    element: Element
    distribution: str
    unless_zero: Element | None = None
    """While this parameter is zero, the numbers have no effect."""


@dataclass(frozen=True)
class Trigger:
    """The spikes whose neurons, or whose neurons' synapses, an operation visits."""

    spikes: str
    side: Literal["own", "pre", "post"]


@dataclass(frozen=True)
class Ahead:
    """An operation's part in working out a sum one step early, while its weights are updated."""

    array: str
    """Holds the sum until it is due."""
    role: Literal["both", "update", "sum"]
    """If "both" runs, it does the work of the "update" after it and of the next step's "sum"."""
    unless_silent: Element | None = None
    """It runs only while no source has a zero here. Otherwise, skipping them is faster."""


@dataclass(frozen=True)
class Operation:
    """One loop over the neurons or synapses of a group."""

    name: str
    group: str
    once: tuple[Statement, ...]
    """Run before the loop."""
    each: tuple[Statement, ...]
    sides: tuple[str, str] | None = None
    """For synapses, the source and the target group."""
    total: str | None = None
    """The array that TERM is summed into."""
    total_side: Literal["pre", "post"] = "post"
    draws: tuple[Draw, ...] = ()
    period: str | None = None
    """The input that says in every how-manyth step it runs, if not in each."""
    trigger: Trigger | None = None
    ahead: Ahead | None = None
    emits: str | None = None
    """The spikes that it detects, by setting FIRES."""
    confirms: tuple[Expression, ...] = ()
    """Further conditions for a spike, which need testing only where FIRES is set."""
    silent_when: Element | None = None
    """Synapses for which this presynaptic variable is zero have no effect."""
    idle_when: Element | None = None
    """The whole operation has no effect while this parameter is zero."""
    special: str = ""
    """The kind of its loop, where that does not follow from the other fields."""
    inputs: tuple[Expression, ...] = ()
    """What such a loop reads beside the statements."""
    within: tuple[Element, Element] | None = None
    """The start and the stop of the subgroup that it sums into, or whose spikes it records."""
    prepares: Literal["run", "step"] | None = None
    """It fills working space for the operation after it, once in a run or in each step."""

    @property
    def loop(self) -> str:
        """Each has a template."""
        if self.special:
            return self.special
        if self.trigger:
            return "reset" if self.trigger.side == "own" else "pathway"
        if self.emits:
            return "threshold"
        return "elements" if self.is_elementwise else "synapses"

    @property
    def is_plain(self) -> bool:
        """Whether it visits all the elements of its group, with no connectivity."""
        return self.loop in ("elements", "threshold")

    @cached_property
    def logs(self) -> list[Element]:
        return [element for element in self.written if element.index in ("logged", "row")]

    @cached_property
    def is_impure(self) -> bool:
        values = (value for _, value in (*self.once, *self.each))
        return any(call.is_impure for value in values for call in calls(value))

    @cached_property
    def elements(self) -> list[Element]:
        """Every element that is read or written, each after the index that it needs."""
        tested = (*self.confirms, *self.inputs, *(self.within or ()))
        found = [
            symbol
            for target, value in (*self.once, *self.each, *((FIRES, it) for it in tested))
            for expression in (value, target)
            for symbol in reversed(list(symbols(expression)))
            if isinstance(symbol, Element)
        ]
        return list(dict.fromkeys(found))

    @cached_property
    def indices(self) -> set[str]:
        """The arrays that say which element of another is meant."""
        return {e.index.array for e in self.elements if isinstance(e.index, Element)}

    @cached_property
    def written(self) -> list[Element]:
        targets = (target for target, _ in (*self.once, *self.each))
        return list(dict.fromkeys(t for t in targets if isinstance(t, Element)))

    @cached_property
    def written_arrays(self) -> set[str]:
        return {element.array for element in self.written} | ({self.total} if self.total else set())

    @cached_property
    def independent(self) -> bool:
        """Whether the elements can be taken in any order, so also several at once."""
        written = self.written_arrays
        is_usual = not (self.trigger or self.special or self.is_impure)
        return (
            is_usual
            and self.total_side == "post"
            and all(element.index == "own" for element in self.elements if element.array in written)
        )

    @cached_property
    def splits(self) -> bool:
        """Whether threads can each take a range of its elements or, for spikes, of its targets."""
        if any(isinstance(target, Element) for target, _ in self.once):
            return False
        if not self.trigger:
            return self.is_elementwise and self.independent and not self.indices
        written = self.written_arrays
        touched = {element.index for element in self.elements if element.array in written}
        apart = touched <= {"own", "post"} and not self.is_impure and not self.indices
        return self.trigger.side == "pre" and apart

    @property
    def takes_rows_in_lanes(self) -> bool:
        """Whether a spike's synapses can be taken several at once if their partners all differ,
        and have enough arithmetic to repay gathering their values."""
        if self.loop != "pathway" or self.is_impure or self.indices or not self.trigger:
            return False
        ways = {(it.array, it.index) for it in self.elements if it.array in self.written_arrays}
        values = [value for _, value in self.each]
        return (
            len(ways) == len(self.written_arrays)
            and not {index for _, index in ways} & {self.trigger.side, "shared"}
            and not {it for value in values for it in symbols(value)} & set(LOOP_VALUES[2:])
            and self.costly_calls > 0
        )

    @cached_property
    def costly_calls(self) -> int:
        found = {call for _, value in self.each for call in calls(value)}
        return sum(call.name in COSTLY - {"/", "**"} for call in found)

    @cached_property
    def is_elementwise(self) -> bool:
        """Whether it needs no connectivity, even if its group is one of synapses."""
        read = {symbol for _, value in self.each for symbol in symbols(value)}
        uses_sides = any(element.index in ("pre", "post") for element in self.elements)
        return not (self.total or uses_sides or read & {Local("pre"), Local("post")})


@dataclass(frozen=True)
class Program:
    """The operations of a trial, and the inputs that are the same for every subject."""

    before_trial: tuple[Operation, ...]
    step: tuple[Operation, ...]
    after_trial: tuple[Operation, ...]
    fixed: Mapping[str, Any]
    """Parameters and read-only arrays by name. Their values never reach the C++ source."""
    dtypes: Mapping[str, Any]
    driven: frozenset[str]
    """Arrays that are set from outside before every step."""
    functions: tuple[UserFunction, ...] = ()
    rounds_as_written: bool = False
    records: tuple[tuple[str, ...], ...] = ()
    """Arrays that are stored together, element by element."""
    is_profiled: bool = False
    """Whether each operation is timed, and so kept apart from the others."""

    @property
    def operations(self) -> tuple[Operation, ...]:
        return (*self.before_trial, *self.step, *self.after_trial)

    def maybe_uniform(self, operation: Operation) -> list[str]:
        """Synaptic values that spikes read and nothing writes. They are often all the same."""
        if not (operation.trigger and operation.sides):
            return []
        changed = self.driven.union(*(op.written_arrays for op in self.operations))
        return [e.array for e in operation.elements if e.index == "own" and e.array not in changed]

    @cached_property
    def emitted(self) -> list[str]:
        """All kinds of events, even those that are waited for and that nothing detects."""
        awaited = (op.trigger.spikes for op in self.step if op.trigger)
        return list(dict.fromkeys([*(op.emits for op in self.step if op.emits), *awaited]))

    @cached_property
    def computed_indices(self) -> list[str]:
        """Brian2 checks a fixed index when it links. These have to be checked as they are used."""
        return sorted({name for op in self.operations for name in op.indices} - set(self.fixed))
