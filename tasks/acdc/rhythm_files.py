"""Reading a rhythm from whichever kind of file holds it."""

from pathlib import Path
from typing import Literal

from triloop.core.parameters import parameter
from triloop.tasks.acdc.rhythm import Rhythm
from triloop.tasks.acdc.rhythm_midi import read_midi
from triloop.tasks.acdc.rhythm_table import read_onsets
from triloop.tasks.files.settings import FILE_SETTINGS, FileSettings, Text, reading

MOST_MEGABYTES = 5
CHORD_MS = 25
"""Notes that start within this time of a chord's first belong to it, whatever the circuit."""
RHYTHM_SETTINGS = (*FILE_SETTINGS, "time_unit", "column", "track")


class RhythmSettings(FileSettings):
    """How a rhythm's file is read, where the file leaves that open."""

    time_unit: Literal["ms", "s"] | None = parameter(
        None, "unit of time of a table that names none"
    )
    column: Text | None = parameter(None, "name or number of a table's column of onsets")
    track: Text | None = parameter(None, "numbers or names of a MIDI file's tracks, or all")


def read_rhythm(file: Path, settings: RhythmSettings, shortest_ms: float = 0) -> Rhythm:
    """Read onsets and pitches from a MIDI file or a table.

    Parameters
    ----------
    file
        MIDI, text or a workbook.
    settings
        What the user says about the file. A setting for another kind of file is refused.
    shortest_ms
        The shortest interval that the circuit can play. Closer notes become one chord.
    """
    chord_ms = max(CHORD_MS, shortest_ms)
    with reading("targets", file, MOST_MEGABYTES):
        if file.suffix.lower() in (".mid", ".midi"):
            settings.require_unset("on a MIDI file", *FILE_SETTINGS, "time_unit", "column")
            return read_midi(file, settings.track).merged(chord_ms)
        settings.require_unset("on a table", "track")
        return read_onsets(file, settings, settings.time_unit, settings.column, chord_ms)
