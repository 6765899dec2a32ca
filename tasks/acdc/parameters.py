"""The parameters of learning a sequence: the circuit's, the rhythm and the training."""

from typing import Annotated, Any

import numpy as np
from brian2 import Quantity, ms, second
from pydantic import BeforeValidator, Field

from triloop.circuits.acdc import parameters as acdc_parameters
from triloop.circuits.acdc.parameters import PAPER, ACDCParameters
from triloop.core.errors import InputError
from triloop.core.parameters import OURS, parameter
from triloop.core.paths import user_path
from triloop.core.units import TIME, Duration, Number, Sequences, Several, Time
from triloop.experiment import Array, Auto, TrialCount
from triloop.tasks.acdc.rhythm import pitch_of
from triloop.tasks.acdc.rhythm_files import RHYTHM_SETTINGS, RhythmSettings, read_rhythm
from triloop.tasks.acdc.sound import plain_melody
from triloop.tasks.files.settings import is_a_file, names_a_file

LONGEST_TRIAL = 1800 * second
AFTER_LAST_TARGET = 150 * ms
SHORTEST_INTERVAL = 30 * ms
"""The shortest interval between actions that the robust preset can play."""
EARLIEST_ONSET = 40 * ms
"""A rhythm file whose first onset is earlier than this gets a lead-in."""
LEAD_IN = 200 * ms

Pitch = Annotated[
    int, BeforeValidator(lambda note: pitch_of(str(note)) or note), Field(ge=0, le=127)
]

RHYTHM = {"targets", "pitches", "source", "source_notes", "sound", "lead_in", *RHYTHM_SETTINGS}
"""The parameters that say which rhythm is learned."""


class SequenceParameters(RhythmSettings, ACDCParameters):
    """The parameters of the ACDC loop, of the sequence that it learns, and of its training.

    `targets` gives the onset of each action, and sets the number of actions and cues. The command
    `triloop describe acdc-learn` lists every field with its default and its meaning.
    """

    targets: Sequences = parameter(
        [200, 250, 400, 700, 750, 900] * ms,
        "target onset of each action, a file of them, or a bracketed list for each cue",
        PAPER,
    )
    duration: Auto[Duration] = parameter(
        1 * second, "length of a trial; auto is 150 ms more than the last target", PAPER
    )
    trials: TrialCount | None = parameter(
        1800, "number of training trials; auto is until converged", PAPER, ge=0
    )
    max_trials: Auto[TrialCount] = parameter(
        None, "most training trials if trials is auto; auto grows with the sequence", OURS, ge=1
    )
    learning: bool = parameter(True, "whether weights change in training")
    pass_window: Auto[Duration] = parameter(
        10 * ms, "an onset nearer than this to its target opens the next action; auto is any", PAPER
    )
    time_by_peak: bool = parameter(
        False, "whether an action that stays under 0.5 is timed by its peak, not as 1 s late", PAPER
    )
    freeze_order: bool = parameter(
        False, "whether Hebbian learning stops once every action has opened and fired", OURS
    )
    tolerance: Duration | None = parameter(
        None, "playback error that counts as learned; auto judges by pass_window", OURS
    )
    shortest_interval: Time = parameter(0 * ms, "shortest interval that the targets may have", OURS)

    lead_in: Duration = parameter(
        LEAD_IN, "time added before a rhythm file that starts in its first 40 ms"
    )
    source: str = parameter("", "the file that the targets were read from")
    source_notes: str = parameter("", "what was read from the targets' file, and what was left out")
    pitches: Auto[Several[Pitch]] = parameter(
        None, "note of each action, such as C4 or 60; auto is a plain melody"
    )
    sound: Auto[bool] = parameter(
        None, "whether to write MIDI and WAV; auto does for a rhythm file"
    )
    faster: Number = parameter(
        1.2, "Go's gain in the faster version that is written as sound", PAPER, gt=0
    )
    slower: Number = parameter(
        0.9, "Go's gain in the slower version that is written as sound", PAPER, gt=0
    )
    pulse_gain: Auto[Number] = parameter(
        50.0,
        "Go's gain ρ in a pulse that imposes a rhythm; auto fits the longest interval",
        PAPER,
        ge=0,
    )
    pulse_half_width: Duration = parameter(
        5 * ms, "time from the centre to the end of a pulse that imposes a rhythm", PAPER
    )

    @property
    def onsets(self) -> Quantity:
        """The target onset of each action, with the cues' sequences one after the other."""
        return Quantity([time for times in self.targets for time in times])

    @property
    def intervals(self) -> Quantity:
        """The target time of each action since the action or the cue before it."""
        seconds = [np.diff(np.asarray(times), prepend=0) for times in self.targets]
        return np.concatenate(seconds) * second

    @property
    def cue_of_action(self) -> Array:
        """The cue to whose sequence each action belongs, counted from 0."""
        return np.repeat(np.arange(len(self.targets)), [len(times) for times in self.targets])

    @classmethod
    def read_files(cls, values: dict[str, Any]) -> dict[str, Any]:
        # The settings of a saved run were for its own file, which is not read again.
        values = dict.fromkeys(RHYTHM_SETTINGS) | {"lead_in": LEAD_IN} | values
        if "targets" in values:
            # What belonged to an earlier rhythm goes with it.
            values = {"source": "", "source_notes": "", "pitches": None} | values
        names = (RHYTHM | {"shortest_interval", "dt"}) & values.keys() - {"targets"}
        given = cls(**{"shortest_interval": SHORTEST_INTERVAL} | {k: values[k] for k in names})
        if not _names_a_file(values.get("targets")):
            # Without a source, check() refuses the settings.
            return {"source": ""} | values if given.file_settings() else values
        file = user_path(values["targets"], "targets")
        shortest = max(given.shortest_interval, given.dt)
        rhythm = read_rhythm(file, given, round(float(shortest / ms), 6))
        onsets, source = np.array(rhythm.onsets_ms) * ms, file.name
        _require_a_trial_of(onsets[-1])
        if onsets[0] < max(EARLIEST_ONSET, shortest):
            onsets += given.lead_in
            source += f", after a lead-in of {TIME.format(given.lead_in)}"
        return values | {
            "targets": onsets,
            "pitches": given.pitches or rhythm.pitches,
            "source": source,
            "source_notes": " ".join(rhythm.notes),
        }

    def file_settings(self) -> list[str]:
        """The names of the settings for a rhythm's file that are not at their defaults."""
        names = [name for name in RHYTHM_SETTINGS if getattr(self, name) is not None]
        return names if self.lead_in == LEAD_IN else [*names, "lead_in"]

    def unused(self, continued: bool) -> dict[str, str]:
        found = super().unused(continued)
        if self.timing_rule != "onset":
            found["time_by_peak"] = f"with timing_rule={self.timing_rule}"
        if self.trials is not None:
            found["max_trials"] = "unless trials=auto"
        if not self.sound:
            for_sound = ("pitches", "faster", "slower", "pulse_gain", "pulse_half_width")
            found |= dict.fromkeys(for_sound, "without sound")
        return found

    def notes(self) -> list[str]:
        note = f"The targets come from {self.source}. {self.source_notes}".strip()
        return [note, *super().notes()] if self.source else super().notes()

    def channels(self) -> tuple[int, int]:
        return sum(map(len, self.targets)), len(self.targets)

    def derived(self) -> dict[str, Any]:
        actions, cues = self.channels()
        duration = (
            self.duration if self.duration is not None else self.onsets.max() + AFTER_LAST_TARGET
        )
        pulse = 2 * self.pulse_half_width
        return super().derived() | {
            "duration": duration,
            "max_trials": cues * (8 * max(map(len, self.targets)) + 40),
            "pass_window": duration,
            "pitches": plain_melody(actions),
            "sound": bool(self.source),
            # With this gain, one pulse carries the slowest ramp to its threshold twice over.
            "pulse_gain": float(2 * self.gain * self.intervals.max() / pulse),
        }

    def check(self) -> None:
        if not self.source:
            self.require_unset("without a file. Add --set targets=FILE", *self.file_settings())
        actions, cues = self.channels()
        for name, given, needed in (
            ("actions", self.actions, actions),
            ("cues", self.cues, cues),
            ("pitches", len(self.pitches), actions),
        ):
            if given != needed:
                raise InputError(f"The targets call for {needed} {name}, but got {given}.")
        super().check()
        if self.onsets.max() >= self.duration:
            raise InputError(
                f"The target {TIME.format(self.onsets.max())} does not fit in a trial of "
                f"duration={TIME.format(self.duration)}. Set a longer duration, or duration=auto."
            )
        _require_a_trial_of(self.duration)
        limit = max(self.shortest_interval, self.dt)
        too_short = np.flatnonzero(self.intervals < limit - 1e-6 * ms)
        if too_short.size:
            k = too_short[0]
            raise InputError(
                f"The target {TIME.format(self.onsets[k])} comes {TIME.format(self.intervals[k])} "
                f"after the action or cue before it. The shortest interval that this circuit "
                f"can produce is {TIME.format(limit)}."
            )
        if self.sound:
            self.require_one_sequence("Sound")

    def require_one_sequence(self, what: str) -> None:
        """Refuse targets with several cues.

        Parameters
        ----------
        what : str
            What the message says needs one sequence, such as "Sound".
        """
        if len(self.targets) > 1:
            raise InputError(f"{what} needs one sequence, but the targets have several cues.")


def _require_a_trial_of(duration: Quantity) -> None:
    if duration > LONGEST_TRIAL:
        raise InputError(
            f"A trial of {duration / second:g} s is over the limit of "
            f"{LONGEST_TRIAL / second:g} s. Are the targets in the right unit?"
        )


def _names_a_file(targets: object) -> bool:
    return (
        names_a_file(targets) or is_a_file(targets) or (isinstance(targets, str) and "/" in targets)
    )


PRESETS: dict[str, dict[str, Any]] = {
    "robust": acdc_parameters.PRESETS["robust"]
    | {
        "duration": None,
        "trials": None,
        "pass_window": None,
        "freeze_order": True,
        "tolerance": 2 * ms,
        "shortest_interval": SHORTEST_INTERVAL,
        "faster": 1.5,
        "slower": 0.7,
        "pulse_gain": None,
        "pulse_half_width": 1 * ms,
    },
    "paper": acdc_parameters.PRESETS["paper"],
}


def presets(
    both: dict[str, Any] | None = None, **each: dict[str, Any]
) -> dict[str, dict[str, Any]]:
    """The presets, with an experiment's changes to both, and its changes to each by name."""
    return {name: values | (both or {}) | each.get(name, {}) for name, values in PRESETS.items()}
