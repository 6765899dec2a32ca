"""The simulated subjects of an experiment, in their groups."""

import numbers
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeAlias

import numpy as np
import xarray as xr
from brian2 import Quantity, have_same_dimensions, second

from triloop.circuits import Circuit
from triloop.core.errors import InputError, require_known
from triloop.core.parameters import P
from triloop.core.result import Result
from triloop.core.state import Array, State
from triloop.core.units import as_list, as_text
from triloop.experiment.groups import Group, Subject, Treatment, Values
from triloop.experiment.measures import Measure
from triloop.experiment.recording import Measurements
from triloop.experiment.session import Kept, Session, constant_parameters
from triloop.experiment.training import declare_needs, run_groups
from triloop.experiment.trials import Schedule, trials_in

Plan: TypeAlias = Schedule | Callable[[Subject], Schedule]
_RESERVED = ("subject", "trial", "time", "kind", "cell", "start", "stop")


@dataclass(frozen=True, eq=False, repr=False)
class Cohort(Generic[P]):
    """Networks at one moment of an experiment, by subject and by any dimensions of groups.

    A cohort never changes: each method returns another, so one trained cohort can be tested in
    many ways. An experiment gets its first cohort as its argument.
    """

    _groups: Sequence[Group]
    _labels: Mapping[str, Sequence[Hashable]]

    @classmethod
    def of(
        cls, circuit: Circuit[P], subjects: int = 1, seed: int = 0, engine: str = "native"
    ) -> "Cohort[P]":
        """Untrained networks, to try trials on outside a protocol.

        Parameters
        ----------
        circuit : Circuit
        subjects : int
            How many networks, each with wiring and noise of its own.
        seed : int
        engine : {"native", "standalone", "numpy"}
        """
        return first_cohort(Session(circuit, seed, subjects, engine))

    def __repr__(self) -> str:
        groups = "".join(f", {dim}={list(labels)}" for dim, labels in self._labels.items())
        return f"<Cohort of {len(self._groups[0].subjects)} subjects{groups}>"

    @cached_property
    def parameters(self) -> P:
        """Those of the first group, with a value for each that is "auto".

        Reading one that a user changes from a trial on is refused, as the experiment would not
        follow the change. `parameters_now` and `Recording.parameter` do follow it.
        """
        parameters: P = constant_parameters(self._groups[0].base)
        return parameters

    @property
    def parameters_now(self) -> P:
        """Those of the next trial of the first group's subject that has come furthest."""
        group = self._groups[0]
        parameters: P = group.base.at_trial(1 + max(s.trials_done for s in group.states)).resolved
        return parameters

    @property
    def circuit(self) -> Circuit[P]:
        """The first group's, with the user's changes and the experiment's."""
        return self._groups[0].circuit

    @property
    def subjects(self) -> list[Subject]:
        """Those of the first group."""
        return self._groups[0].members

    @property
    def saved(self) -> Result | None:
        """The result that this run continues, if any."""
        return self._session.saved

    def adapted(self, treatment: Treatment, name: str = "the adapted group") -> "Cohort[P]":
        """The same networks, with all that they have learned, in a changed circuit.

        Parameters
        ----------
        treatment : callable or mapping
            A function from the circuit to the new one, such as `lesion("olive")` or one that joins
            a task to it. Or new values by name: of parameters, and of variables as "part.variable".
        name : str
            What a note calls these networks.
        """
        return self._each(lambda group: group.treated(treatment, name))

    def variant(self, name: str, **parameters: Any) -> "Cohort[P]":
        """Untrained networks with other parameters, which no change of the user's overrides.

        Parameters
        ----------
        name : str
            What a note calls them.
        **parameters
            With none, these are the subjects as they were before any training, saved or not.
        """
        return self._each(lambda group: group.afresh().treated(parameters, name))

    def as_controls(self) -> "Cohort[P]":
        """The networks from which further groups start, apart from the one that is saved.

        They are these, unless this run continues its own experiment. Then they start afresh, as
        the later groups of `split` do.
        """
        repeats = self._session.repeats_experiment
        return self._each(
            lambda it: replace(
                it, is_main=False, is_fresh=it.is_fresh or (repeats and not it.trained)
            )
        )

    def with_values(self, values: Values) -> "Cohort[P]":
        """The same networks with some variables set. A variable that is (constant) stays so.

        Parameters
        ----------
        values : mapping or callable
            By "part.variable", or a function from a `Subject` to such a mapping.
        """
        return self._each(lambda group: replace(group, values=(*group.values, values)))

    def with_own_noise(self) -> "Cohort[P]":
        """Give each group noise of its own. Otherwise subject k has the same noise in all."""
        return replace(self, _groups=[replace(it, noise=k) for k, it in enumerate(self._groups)])

    def expecting(
        self, *trials: Schedule, record: Mapping[str, Measure] | None = None
    ) -> "Cohort[P]":
        """Announce later trials, so that their new stimuli need no second compilation.

        Parameters
        ----------
        *trials : Trial
        record : mapping, optional
            What they will record.
        """
        for group in self._groups:
            declare_needs(group, list(trials_in(trials)), record or {})
        return self

    def split(
        self,
        continued: Collection[Any] | None = None,
        **dims: Mapping[Any, Treatment] | Sequence[Any],
    ) -> "Cohort[P]":
        """Copy every network into groups, as in `split(group={"sham": None, "lesion": ...})`.

        Parameters
        ----------
        continued : collection, optional
            The labels of the groups that go on from a saved run, while the others start afresh.
            By default that is all, but only the first if the saved run was of this experiment: a
            control must not have had the saved group's training.
        **dims : mapping or sequence
            For each new dimension, its labels with their treatments, as `adapted` takes them. A
            list has the values of the parameter of that name or, if there is none, plain labels.
        """
        cohort = self
        for dim, given in dims.items():
            treatments = given if isinstance(given, Mapping) else self._treatments(dim, given)
            cohort._require_new(dim, treatments)
            for label in continued or ():
                require_known("group", str(label), list(map(str, treatments)))
            main = next(iter(continued or treatments))
            usual = [main] if self._session.repeats_experiment else treatments
            groups = [
                replace(
                    group.treated(treatment, str(label)),
                    labels={**group.labels, dim: label},
                    is_main=group.is_main and label == main,
                    is_fresh=group.is_fresh
                    or not (group.trained or label in (usual if continued is None else continued)),
                )
                for group in cohort._groups
                for label, treatment in treatments.items()
            ]
            cohort = Cohort(groups, {**cohort._labels, dim: list(treatments)})
        return cohort

    def sel(self, subject: int | Sequence[int] | None = None, **labels: Any) -> "Cohort[P]":
        """Some of the networks.

        Parameters
        ----------
        subject : int or sequence of int, optional
            Their numbers. The dimension stays.
        **labels
            By dimension, one label, which drops the dimension, or a list of them.
        """
        places = np.arange(len(self._groups)).reshape([len(it) for it in self._labels.values()])
        kept = dict(self._labels)
        for dim, wanted in labels.items():
            require_known("dimension", dim, kept)
            own, axis = list(kept[dim]), list(kept).index(dim)
            for label in wanted if isinstance(wanted, list) else [wanted]:
                if label not in own:
                    require_known(dim, repr(label), list(map(repr, own)))
            if isinstance(wanted, list):
                places, kept[dim] = places.take([own.index(it) for it in wanted], axis), wanted
            else:
                places = np.asarray(places.take(own.index(wanted), axis))
                del kept[dim]
        groups = [self._groups[k] for k in places.ravel()]
        if subject is not None:
            numbers = [int(it) for it in np.ravel(subject)]
            if not numbers or not set(numbers) <= set(groups[0].subjects):
                raise InputError(f"The cohort does not have the subjects {numbers}.")
            groups = [group.of_subjects(numbers) for group in groups]
        return Cohort(groups, kept)

    def run(
        self,
        trials: Plan | Mapping[Any, Plan],
        record: Mapping[str, Measure] | None = None,
        *,
        every: Quantity | None = None,
        until: str | None = None,
        label: str | None = None,
    ) -> "Recording[P]":
        """Take the networks through trials. A run that is too large for memory is refused.

        Parameters
        ----------
        trials : Trial, list, callable or mapping
            One schedule for all, or a function from a `Subject` to its own. A mapping has one of
            those for each label of one dimension.
        record : mapping, optional
            A `Trace`, `Final`, `Rate`, `Count` or `Spikes` for each name.
        every : Quantity, optional
            The time between samples. The default is the circuit's time step.
        until : str, optional
            A variable. A network stops after a trial that leaves all its elements nonzero.
        label : str, optional
            For the progress bar.

        Returns
        -------
        Recording
            With the labelled `data`, and the `cohort` as it is afterwards.
        """
        every = self.circuit.anatomy.dt if every is None else every
        if not (isinstance(every, Quantity) and have_same_dimensions(every, second)):
            raise InputError(f"every needs a unit of time, as in 10*ms; got {every!r:.80}.")
        if not isinstance(record := record or {}, Mapping):
            raise InputError('record is a dict by name, as in {"rate": Rate("purkinje")}.')
        for name in record.keys() & {*self._labels, "subject", "trial", "time", "kind"}:
            raise InputError(f"{name} labels the recordings, so none can have that name.")
        groups, courses = run_groups(self._groups, self._plans(trials), record, every, until, label)
        for group in groups:
            if group.is_main and len(group.subjects) == self._session.subjects:
                self._session.latest = Kept(group.circuit, group.states, _name_of(group))
        return Recording(replace(self, _groups=groups), record, every, courses)

    def value(self, variable: str, dim: str = "element") -> xr.DataArray:
        """The present value of a variable in every network, in SI units.

        Parameters
        ----------
        variable : str
            As "part.variable".
        dim : str
            The name of the dimension of its units or synapses.
        """
        return self._labelled(lambda circuit, state: _whole(circuit, state, variable), dim)

    def weights(self, pathway: str) -> xr.DataArray:
        """The present weights of a pathway, by `source` and `target`, with zero for no synapse.

        Parameters
        ----------
        pathway : str
        """

        def matrix(circuit: Circuit, state: State) -> Array:
            own = circuit.anatomy.pathway(pathway)
            shape = [circuit.populations[it].size for it in (own.source, own.target_population)]
            weights = _whole(circuit, state, f"{pathway}.w")
            if (wiring := state.wiring[pathway]) is not None:
                pairs = np.ravel_multi_index(wiring, shape)
                weights = np.bincount(pairs, weights, shape[0] * shape[1])
            return weights.reshape(shape)

        return self._labelled(matrix, "source", "target")

    def keep(
        self,
        name: str | None = None,
        *,
        schedule_restarts: bool = False,
        without: Collection[str] = (),
    ) -> None:
        """Make these the networks that the result saves, and that `--from` continues.

        Without it, those are the first group's, after its last trials.

        Parameters
        ----------
        name : str, optional
            What the note of a continued run calls them.
        schedule_restarts : bool
            Whether that note is to say that the schedule started again.
        without : collection of str
            Parts whose state is not saved, so that a later run can give them another size.
        """
        group, *others = self._groups
        if others or len(group.subjects) < self._session.subjects:
            raise InputError("A result saves all subjects of one group. Choose that with sel.")
        kept = group.circuit, group.states, name or _name_of(group), schedule_restarts, without
        self._session.kept = Kept(*kept)

    def note(self, text: str) -> None:
        """Add a sentence to the notes of the result, which a run prints beside its claims.

        Parameters
        ----------
        text : str
        """
        self._session.own_notes.append(str(text))

    def report(self, stage: str) -> None:
        """Name a long analysis in the progress bar.

        Parameters
        ----------
        stage : str
        """
        self._session.progress(stage, None)

    @property
    def _session(self) -> Session:
        return self._groups[0].session

    @property
    def _coords(self) -> dict[str, Sequence[Hashable]]:
        return {"subject": self._groups[0].subjects, **self._labels}

    def _each(self, change: Callable[[Group], Group]) -> "Cohort[P]":
        return replace(self, _groups=list(map(change, self._groups)))

    def _require_new(self, dim: str, labels: Collection[Any]) -> None:
        if dim in (*self._labels, *_RESERVED):
            raise InputError(
                f"{dim} already labels this cohort or its recordings. Choose another name."
            )
        kinds = {str if isinstance(it, str) else isinstance(it, numbers.Real) for it in labels}
        if kinds not in ({str}, {True}):
            raise InputError(f"{dim} needs one or more labels, either all text or all numbers.")

    def _treatments(self, dim: str, given: Any) -> dict[Any, Treatment]:
        values, parameters = as_list(given), self._groups[0].base.parameters
        if dim in type(parameters).model_fields:
            versions = [parameters.replace(**{dim: it}) for it in values]
            unused = [it.resolved().unused(continued=False).get(dim) for it in versions]
            if len(values) > 1 and all(unused):
                raise InputError(f"{dim} has no effect {unused[0]}.")
            labels = [it.as_json()[dim] for it in versions]
            pairs = zip(labels, values, strict=True)
            found = {
                it if isinstance(it, numbers.Real) else str(it): {dim: value} for it, value in pairs
            }
        else:
            found = dict.fromkeys(as_text(it) if isinstance(it, Quantity) else it for it in values)  # type: ignore[assignment]
        if len(found) < len(values):
            raise InputError(f"{dim} has a label twice.")
        return dict(found)

    def _plans(self, trials: Any) -> list[Any]:
        if not isinstance(trials, Mapping):
            return [trials] * len(self._groups)
        for dim, labels in self._labels.items():
            if set(labels) == trials.keys():
                return [trials[group.labels[dim]] for group in self._groups]
        raise InputError(
            f"The schedules are for {list(trials)}, which are not the groups of {self}."
        )

    def _labelled(self, read: Callable[[Circuit, State], Array], *dims: str) -> xr.DataArray:
        rows = [[read(group.circuit, state) for state in group.states] for group in self._groups]
        shapes = {row.shape for own in rows for row in own}
        table = np.full((len(rows[0]), len(rows), *map(max, zip(*shapes, strict=True))), np.nan)
        for place in np.ndindex(table.shape[:2]):
            row = rows[place[1]][place[0]]
            table[(*place, *map(slice, row.shape))] = row
        coords = {dim: list(labels) for dim, labels in self._coords.items()}
        table = table.reshape(*map(len, coords.values()), *table.shape[2:])
        return xr.DataArray(table, coords, [*coords, *dims])


class Recording(Measurements, Generic[P]):
    """What `Cohort.run` returns. `recording[name]` is one labelled array of its `data`.

    Attributes
    ----------
    cohort : Cohort
        The networks after the trials.
    """

    def __init__(self, cohort: Cohort[P], *_recorded: Any) -> None:
        super().__init__(cohort._coords, *_recorded)
        self.cohort = cohort


def first_cohort(session: Session) -> Cohort[Any]:
    return Cohort([Group(session, range(session.subjects), session.circuit)], {})


def side_by_side(**dim: Mapping[Any, Cohort[P]]) -> Cohort[P]:
    """Cohorts with different pasts as the groups of one, to be tested together.

    Parameters
    ----------
    **dim : mapping
        One new dimension, with a cohort for each of its labels. They have the same subjects and
        the same dimensions.
    """
    ((name, cohorts),) = dim.items()
    first = next(iter(cohorts.values()))
    first._require_new(name, cohorts)
    if len({repr({k: list(it) for k, it in c._coords.items()}) for c in cohorts.values()}) > 1:
        raise InputError("Cohorts that stand side by side need the same subjects and groups.")
    groups = [
        replace(group, labels={name: label, **group.labels})
        for label, cohort in cohorts.items()
        for group in cohort._groups
    ]
    return Cohort(groups, {name: list(cohorts), **first._labels})


def _name_of(group: Group) -> str:
    return f"the group {', '.join(map(str, group.labels.values()))}" if group.labels else Kept.name


def _whole(circuit: Circuit, state: State, variable: str) -> Array:
    if not circuit.assembly.is_stored(variable):
        raise InputError(f"{variable} follows from other variables, so record a Trace of it.")
    name = variable.partition(".")[0]
    if name in circuit.populations:
        size = circuit.populations[name].size
    elif (wiring := state.wiring[name]) is not None:
        size = len(wiring[0])
    else:
        own = circuit.pathways[name]
        size = (
            circuit.populations[own.source].size * circuit.populations[own.target_population].size
        )
    is_shared = "shared" in circuit.assembly.variables[variable].rpartition(":")[2]
    return np.resize(np.asarray(state.values.get(variable, 0.0)), 1 if is_shared else size)
