"""What a network played, as MIDI and WAV."""

from pathlib import Path

import numpy as np
import xarray as xr

from triloop.core.state import Array

SAMPLE_RATE = 22_050
_NOTE_MS = 400
_PENTATONIC_ARCH = (60, 62, 64, 67, 69, 72, 69, 67, 64, 62)


def plain_melody(notes: int) -> tuple[int, ...]:
    """Pitches for a rhythm that has none: up and down a pentatonic scale."""
    return tuple(_PENTATONIC_ARCH[k % len(_PENTATONIC_ARCH)] for k in range(notes))


def write_sound(data: xr.Dataset, folder: Path) -> None:
    """Write each version that the first subject played."""
    for version in data.version.values:
        onsets = data.played.sel(version=version).isel(subject=0).values
        order = np.argsort(onsets)[: np.isfinite(onsets).sum()]
        write_midi(onsets[order], data.pitch.values[order], folder / f"played-{version}.mid")
        write_wav(onsets[order], data.pitch.values[order], folder / f"played-{version}.wav")


def write_midi(onsets_ms: Array, pitches: Array, file: Path) -> None:
    import mido

    # At the default 120 beats a minute, a tick is then a tenth of a millisecond.
    midi = mido.MidiFile(type=0, ticks_per_beat=5000)
    track, now = midi.add_track("triloop"), 0
    track.append(mido.MetaMessage("set_tempo", tempo=500_000))
    ends = np.minimum(onsets_ms + _NOTE_MS, np.append(onsets_ms[1:], np.inf))
    for onset, end, pitch in zip(onsets_ms, ends, pitches, strict=True):
        for kind, tick in ("note_on", round(10 * onset)), ("note_off", round(10 * end)):
            track.append(mido.Message(kind, note=int(pitch), velocity=90, time=tick - now))
            now = tick
    midi.save(file)


def write_wav(onsets_ms: Array, pitches: Array, file: Path) -> None:
    """Each note is a plucked tone, whose sharp attack lets the ear judge the timing."""
    from scipy.io import wavfile

    time = np.arange(_NOTE_MS * SAMPLE_RATE // 1000) / SAMPLE_RATE
    envelope = np.minimum(time / 0.002, 1) * np.exp(-time / 0.1) * (1 - time / time[-1])
    starts = np.round(onsets_ms * SAMPLE_RATE / 1000).astype(int)
    wave = np.zeros(starts.max(initial=0) + time.size, np.float32)
    for start, pitch in zip(starts, pitches, strict=True):
        frequency = 440 * 2 ** ((pitch - 69) / 12)
        for harmonic in range(1, 5):
            if harmonic * frequency < SAMPLE_RATE / 2:
                tone = np.sin(2 * np.pi * harmonic * frequency * time) / harmonic**2
                wave[start : start + time.size] += envelope * tone
    wave *= 0.8 * np.iinfo(np.int16).max / max(np.abs(wave).max(), 1e-9)
    wavfile.write(file, SAMPLE_RATE, wave.astype(np.int16))
