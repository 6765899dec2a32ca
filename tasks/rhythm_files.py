"""Reading a rhythm from whichever kind of file holds it."""

from pathlib import Path

from triloop.tasks.files import reading
from triloop.tasks.rhythm import Rhythm

MOST_MEGABYTES = 5


def read_rhythm(
    file: Path, unit: str | None = None, column: str | None = None, track: str | None = None
) -> Rhythm:
    with reading("targets", file, MOST_MEGABYTES):
        if file.suffix.lower() in (".mid", ".midi"):
            from triloop.tasks.rhythm_midi import read_midi

            return read_midi(file, track)
        from triloop.tasks.rhythm_table import read_table

        return read_table(file, unit, column)
