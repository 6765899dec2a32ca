"""Onsets and pitches from a MIDI file: which of its parts are played, and when."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from triloop.core.errors import InputError
from triloop.core.state import Array
from triloop.core.units import as_list
from triloop.tasks.acdc.midi_events import Track, parse_midi
from triloop.tasks.acdc.rhythm import Rhythm
from triloop.tasks.files.table import counted, listed

_DRUM_CHANNEL = 9
_DEFAULT_TEMPO = 500_000
_PIANO_PROGRAMS = range(8)
_PIANO_NAME = re.compile(r"piano|klavier|\b(left|right|[lr]\.?h)\b", re.I)


class _Part(NamedTuple):
    """One channel of one track, which the user knows as a track."""

    number: int
    track: Track
    channel: int

    def __str__(self) -> str:
        drums = ", drums" if self.channel == _DRUM_CHANNEL else ""
        notes = counted(len(self.track.notes[self.channel]), "note")
        return f"{self.number}: {self.track.name or 'unnamed'!r}, {notes}{drums}"


def read_midi(file: Path, track: str | None = None) -> Rhythm:
    """Every note of the chosen tracks. `track` has their numbers or names, or is "all"."""
    kind, ticks_per_beat, tracks = parse_midi(file.read_bytes())
    places = [(own, channel) for own in tracks for channel in own.notes]
    parts = [_Part(number, *place) for number, place in enumerate(places, 1)]
    if not parts:
        raise InputError("it holds no notes.")
    chosen = _named(parts, track) if track else _one_instrument(parts)
    # In a file of type 2 each track is a piece of its own, with its own tempo.
    if not chosen or (kind == 2 and any(part.track is not chosen[0].track for part in chosen)):
        problem = f"track={track} does not fit its tracks" if track else "it has several tracks"
        several = "" if kind == 2 else ", several as in track=1,2, or track=all"
        raise InputError(
            f"{problem} ({_listing(parts)}). Choose one with --set track=NUMBER{several}."
        )
    ticks, pitches = np.transpose(sorted(n for it in chosen for n in it.track.notes[it.channel]))
    times = _milliseconds(ticks, [chosen[0].track] if kind == 2 else tracks, ticks_per_beat)
    notes = [f"Read {counted(len(chosen), 'track')} ({_listing(chosen)})."]
    numbers = {part.number for part in chosen}
    if rest := [part for part in parts if part.number not in numbers]:
        notes.append(f"Left out {counted(len(rest), 'track')} ({_listing(rest)}).")
    return Rhythm(tuple(times.round(6).tolist()), tuple(pitches.tolist()), tuple(notes))


def _listing(parts: list[_Part]) -> str:
    return listed(parts, 40, "; ")


def _named(parts: list[_Part], wanted: str) -> list[_Part]:
    """None unless each number or name fits."""

    def matches(name: str) -> set[int]:
        numbered = {part.number for part in parts if str(part.number) == name}
        return numbered or {it.number for it in parts if it.track.name.lower() == name.lower()}

    if wanted.lower() == "all":
        return parts
    names = [wanted] if matches(wanted) else [it.strip("'") for it in as_list(wanted.strip("()"))]
    found = list(map(matches, names))
    numbers = set().union(*found)
    return [part for part in parts if part.number in numbers] if all(found) else []


def _one_instrument(parts: list[_Part]) -> list[_Part]:
    """The only melody, a piano's two hands, or else the drums. None for an ensemble."""
    melodic = [part for part in parts if part.channel != _DRUM_CHANNEL]
    if len(melodic) != 2:
        return [] if len(melodic) > 2 else melodic or parts
    names = {part.track.name for part in melodic} - {""}
    programs = {part.track.programs.get(part.channel) for part in melodic} - {None}
    is_named_so = all(_PIANO_NAME.search(name) for name in names)
    sounds_so = all(program in _PIANO_PROGRAMS for program in programs)
    is_piano = sounds_so and ((names and is_named_so) or (programs and len(names) < 2))
    return melodic if is_piano else []


def _milliseconds(ticks: Array, tracks: list[Track], ticks_per_beat: int) -> Array:
    tempi = {0: _DEFAULT_TEMPO}
    for track in tracks:
        tempi |= track.tempi
    starts = sorted(tempi)
    edges = [*starts, max(starts[-1], ticks[-1]) + 1]
    ms_per_tick = np.array([tempi[start] for start in starts]) / 1000 / ticks_per_beat
    elapsed = np.cumsum([0, *(np.diff(edges) * ms_per_tick)])
    return np.asarray(np.interp(ticks, edges, elapsed))
