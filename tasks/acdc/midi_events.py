"""The notes, tempi and names in a standard MIDI file.

mido's reader is not used, as it drops the time of each meta event that it does not know, such as
a program name, and refuses a file for an odd key signature.
"""

import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from triloop.core.errors import InputError

_NOTE_ON, _PROGRAM, _PRESSURE = 0x90, 0xC0, 0xD0
_META, _SYSTEM_EXCLUSIVE = 0xFF, (0xF0, 0xF7)
_NAME, _END, _TEMPO = 0x03, 0x2F, 0x51


@dataclass
class Track:
    name: str = ""
    notes: dict[int, list[tuple[int, int]]] = field(default_factory=lambda: defaultdict(list))
    """The tick and the pitch of each note, by channel."""
    programs: dict[int, int] = field(default_factory=dict)
    """The instrument, by channel."""
    tempi: dict[int, int] = field(default_factory=dict)
    """Microseconds per beat, by the tick from which they hold."""


def parse_midi(data: bytes) -> tuple[int, int, list[Track]]:
    """The file's type, its ticks per beat, and its tracks."""
    try:
        name, size, kind, count, ticks_per_beat = struct.unpack_from(">4sLHHh", data)
        if name != b"MThd":
            raise ValueError
        tracks: list[Track] = []
        start = 8 + size
        while len(tracks) < count:
            name, size = struct.unpack_from(">4sL", data, start)
            (chunk,) = struct.unpack_from(f"{size}s", data, start + 8)
            if name == b"MTrk":
                tracks.append(_track(iter(chunk)))
            start += 8 + size
    except (struct.error, StopIteration, ValueError):
        raise InputError("it is not a MIDI file, or is damaged or cut short.") from None
    if ticks_per_beat <= 0:
        raise InputError("it counts time in SMPTE frames. Export it with beats instead.")
    return kind, ticks_per_beat, tracks


def _track(stream: Iterator[int]) -> Track:
    track, tick, status = Track(), 0, 0
    for byte in stream:
        tick += _quantity(byte, stream)
        first = next(stream)
        if first == _META or first in _SYSTEM_EXCLUSIVE:
            kind = next(stream) if first == _META else None
            content = bytes(islice(stream, _quantity(next(stream), stream)))
            if kind == _END:
                break
            if kind == _TEMPO:
                track.tempi[tick] = int.from_bytes(content)
            if kind == _NAME and not track.name:
                track.name = content.decode("latin-1").strip(" \0")
            continue
        # An event may leave out its status, if that is the same as the last event's.
        if first >= 0x80:
            status, first = first, next(stream)
        if not 0x80 <= status < 0xF0 or first >= 0x80:
            raise ValueError
        kind, channel = status & 0xF0, status & 0x0F
        second = 0 if kind in (_PROGRAM, _PRESSURE) else next(stream)
        if kind == _NOTE_ON and second:
            track.notes[channel].append((tick, first))
        if kind == _PROGRAM:
            track.programs[channel] = first
    return track


def _quantity(byte: int, stream: Iterator[int]) -> int:
    """A number of up to four bytes of seven bits, each but the last with its top bit set."""
    value = 0
    for _ in range(4):
        value = value << 7 | byte & 0x7F
        if byte < 0x80:
            return value
        byte = next(stream)
    raise ValueError
