"""The one way to run a model, whatever the engine."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from triloop.core.errors import InputError, require_known
from triloop.core.limits import COPIES_OF_AN_OUTCOME, available_cores, require_memory
from triloop.core.progress import Progress, no_progress
from triloop.core.state import UNSEEDED, State, Streams
from triloop.core.threads import GLOBAL_STATE
from triloop.engine.devices import NumpyDevice, using
from triloop.engine.job import bytes_needed, prepare
from triloop.engine.model import Model
from triloop.engine.native.backend import NativeBackend
from triloop.engine.native.translation import CacheKey, Translation, translated
from triloop.engine.outline import Outline
from triloop.engine.phase import Outcome, Phase
from triloop.engine.stock import NumpyBackend, StandaloneBackend

ENGINES = ("native", "standalone", "numpy")


class Simulator:
    """Runs phases of one model for any number of subjects.

    Parameters
    ----------
    build : callable
        Returns the `Model`, with new Brian2 objects or with ones that exist. No run changes them.
    engine : {"native", "standalone", "numpy"}, default "native"
        triloop's own generated C++, Brian2's C++ standalone mode, or Brian2's NumPy runtime.
    jobs : int, optional
        The most cores to use. The default is all that are available.
    progress : callable, optional
        Called with a stage's name, and the share of it that is done or None.
    cache_key : CacheKey, optional
        Identifies the model in the native engine's cache, so that it need not be built again.
    frozen : bool, default False
        Promises that the objects do not change between runs. Otherwise, changes take effect.

    Attributes
    ----------
    seconds : float
        The wall time spent on stepping so far, summed over subjects.
    """

    def __init__(
        self,
        build: Callable[[], Model],
        engine: str = "native",
        jobs: int | None = None,
        progress: Progress = no_progress,
        cache_key: CacheKey | None = None,
        frozen: bool = False,
    ) -> None:
        require_known("engine", engine, ENGINES)
        self.seconds = 0.0
        self._jobs = jobs or available_cores()
        self._progress = progress
        progress("building", None)
        self._build, self._engine = build, engine
        self._known: Outline | None = None
        self._backend: NativeBackend | NumpyBackend | StandaloneBackend
        if engine != "native":
            objects = self.model.network.sorted_objects
            makes_anew = all(
                clock.variables["t"].device == self._device
                for clock in {it.clock for it in objects}
            )
            backend = NumpyBackend if engine == "numpy" else StandaloneBackend
            self._backend = backend(build if makes_anew else lambda: self.model, makes_anew)
        elif cache_key:
            with GLOBAL_STATE:
                translation = translated(cache_key, lambda: self.model)
            self._known, self._backend = translation.outline, NativeBackend(translation)
        else:
            translation = Translation.of(self.model)
            self._known = translation.outline if frozen else None
            self._backend = NativeBackend(translation)

    @cached_property
    def model(self) -> Model:
        """The model, which is built on first use and checked against what the engine can run."""
        # Brian2's variables refer to their device weakly.
        self._device = NumpyDevice()
        with using(self._device):
            model = self._build()
        model.require_supported(self._engine)
        return model

    @property
    def outline(self) -> Outline:
        """The model's sizes and values, read anew if its objects may have changed since a run."""
        return self._known or Outline.of(self.model)

    def run(self, states: Sequence[State], phase: Phase | Sequence[Phase]) -> list[Outcome]:
        """Take subjects through one phase, or each through its own.

        Parameters
        ----------
        states : sequence of State
            The state from which each subject starts. These states are not changed.
        phase : Phase or sequence of Phase
            One phase for all subjects, or one for each.

        Returns
        -------
        list of Outcome
            What each subject did, in the order of `states`.
        """
        phases = [phase] * len(states) if isinstance(phase, Phase) else phase
        continues = any(state.trials_done for state in states)
        outline, states = self.outline, _seeded(states)
        if isinstance(self._backend, NativeBackend) and not self._known:
            self.model.require_supported(self._engine)
            self._backend.follow(Translation.of(self.model))
        is_delayed = states[0].delays or any(map(np.any, outline.delays.values()))
        if continues and self._engine != "native" and is_delayed:
            raise InputError(
                "Only the native engine carries delayed spikes from one phase into the next."
            )
        longest = max(phases, key=lambda phase: phase.trials)
        require_memory(
            COPIES_OF_AN_OUTCOME * len(states) * bytes_needed(outline, states[0], longest),
            f"recording {longest.trials:,} trials of {len(states):,} subjects",
        )
        jobs = prepare(outline, states, phases)
        outcomes = self._backend.run(jobs, self._jobs, self._progress)
        self._progress(longest.label, 1.0)
        self.seconds += sum(outcome.seconds for outcome in outcomes)
        return outcomes


def _seeded(states: Sequence[State]) -> list[State]:
    """Give streams to each subject that has none, from NumPy's generator, which Brian2 seeds."""
    if not any(state.streams is UNSEEDED for state in states):
        return list(states)
    # The seed is drawn from a copy, so that the user's next random numbers stay the same.
    generator = np.random.RandomState()
    generator.set_state(np.random.get_state())
    seed = int(generator.randint(2**63, dtype=np.int64))
    return [
        replace(state, streams=Streams(seed, k)) if state.streams is UNSEEDED else state
        for k, state in enumerate(states)
    ]
