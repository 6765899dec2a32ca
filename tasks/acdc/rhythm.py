"""A rhythm as a user's file gives it."""

import re
from dataclasses import dataclass

from triloop.tasks.files.table import counted

_NOTE = re.compile(r"([A-G])([#♯b♭]?)(-?\d)", re.I)
_SEMITONES = {"c": 0, "d": 2, "e": 4, "f": 5, "g": 7, "a": 9, "b": 11}
_ACCIDENTALS = {"": 0, "#": 1, "♯": 1, "b": -1, "♭": -1}


@dataclass(frozen=True)
class Rhythm:
    onsets_ms: tuple[float, ...]
    pitches: tuple[int, ...] | None = None
    """MIDI note numbers."""
    notes: tuple[str, ...] = ()
    """What was read, and what was left out."""

    def merged(self, within_ms: float) -> "Rhythm":
        """Onsets within this time of a chord's first become one, with the highest pitch."""
        onsets: list[float] = []
        pitches: list[int] = []
        for k, time in enumerate(self.onsets_ms):
            pitch = self.pitches[k] if self.pitches else 0
            if onsets and (time == onsets[-1] or round(time - onsets[-1], 6) < within_ms):
                pitches[-1] = max(pitches[-1], pitch)
            else:
                onsets.append(time)
                pitches.append(pitch)
        notes = self.notes
        if count := len(self.onsets_ms) - len(onsets):
            near = f"less than {within_ms:g} ms before" if within_ms else "at the same time"
            notes += (
                f"Merged {counted(count, 'onset')} with one {near}, which leaves "
                f"{counted(len(onsets), 'action')}.",
            )
        return Rhythm(tuple(onsets), tuple(pitches) if self.pitches else None, notes)


def pitch_of(text: str) -> int | None:
    """The MIDI number of a note such as "C4" or "60", or None if it is not a note."""
    text = text.strip().lower()
    if match := _NOTE.fullmatch(text):
        pitch = _SEMITONES[match[1]] + _ACCIDENTALS[match[2]] + 12 * (int(match[3]) + 1)
    elif match := re.fullmatch(r"(\d{1,3})([.,]0*)?", text):
        pitch = int(match[1])
    else:
        return None
    return pitch if 0 <= pitch < 128 else None
