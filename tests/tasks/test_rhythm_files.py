import struct
from typing import NamedTuple

import mido
import numpy as np
import pytest
from brian2 import ms
from scipy.io import wavfile

import triloop
from triloop import InputError
from triloop.tasks.acdc.sound import SAMPLE_RATE

ONSETS = (150, 375, 1200)
TABLES = {
    "clean": "time_ms\n150\n375\n1200\n",
    "windows": "\ufeffTIME_MS\r\n150\r\n\r\n375\r\n1200\r\n,\r\n",
    "old mac": "time_ms\r150\r375\r1200",
    "european": "Onset [s];Note\n0,15;C4\n0,375;E4\n;\n1,2;G4\n",
    "one european column": "onset (sec)\n0,15\n0,375\n1,200\n",
    "quoted commas": 'tap,"time, s"\n1,"0,15"\n2,"0,375"\n3,"1,2"\n',
    "title": "Onset times, block 2\nsubject,7\n\nTap\tTime (ms)\n1\t 150\n2\t375\n3\t1200\n",
    "thousands": 'time_ms\n150\n375\n"1,200"\n',
    "units in cells": "150 ms\n375ms\n1.2 s\n",
    "spaces": "tap time_ms\n1 150\n2 375\n3 1200\n",
    "start and end": "end_s|start_s\n0.2|0.15\n0.4|0.375\n1.3|1.2\n",
    "audacity": "0.150000\t0.200000\tC4\n\\\t20.0\t900.0\n0.375000\t0.375000\t\n1.2\t1.2\tx\n",
    "audacity under a title": "Labels\t\t\n0.15\t0.15\tstart\n0.375\t0.375\tb\n1.2\t1.2\tc\n",
    "excel's sep line": "sep=;\ntime_s\n0,15\n0,375\n1,2\n",
    "a title with a comma": "Onset times, block 2\ntime_s\n0,15\n0,375\n1,2\n",
    "details above": "Start time,10:30\nday,3\nroom,1\nage,9\ntap,time_ms\n1,150\n2,375\n3,1200",
    "units below": "onset\n(s)\n0.15\n0.375\n1.2\n",
    "numpy": "# onset_s\n1.5e-01\n3.75e-01\n1.2e+00\n",
    "pandas": ",onset_ms\n0,150.0\n1,\n2,375.0\n3,1200.0\n",
    "write.table": '"onset_ms"\n"1" 150\n"2" NA\n"3" 375\n"4" 1200\n',
    "joined files": "time_ms\n150\ntime_ms\n375\n1200\n",
    "repeated time": "time_ms\n150\n375\n375\n1200\n",
}
EVENTS = {
    "numbered columns": "onset\tduration\t0\t1\n0.3\t0.1\ta\tb\n0.7\t0.1\tc\td\n",
    "another onset": "onset\tduration\tcue_onset\n0.3\t0.1\t0.2\n0.7\t0.1\t0.6\n",
    "simultaneous": "onset\tduration\ttrial_type\n0.3\t0\tstart\n0.3\t0\ttarget\n0.7\t0\tstart\n",
    "close": "onset\tduration\n0.3\t0\n0.31\t0\n0.7\t0\n",
    "n/a": "onset\tduration\ttrial_type\nn/a\tn/a\ttarget\n0.3\tn/a\tgo\n0.7\t0\tn/a\n",
    "unsorted": "onset\tduration\n0.7\t0\n-2\t0\n0.3\t0\n",
}


class Found(NamedTuple):
    onsets_ms: tuple
    pitches: tuple
    note: str


def read_rhythm(file, **options):
    p = triloop.describe("acdc-learn", targets=file, **options).circuit.resolved
    return Found(tuple(np.round(p.onsets / ms, 6)), p.pitches, p.notes()[0])


def read(tmp_path, text, name="rhythm.csv", **options):
    (tmp_path / name).write_bytes(text.encode())
    return read_rhythm(tmp_path / name, **options)


@pytest.mark.parametrize("name", TABLES)
def test_tables_as_people_save_them(tmp_path, name):
    assert read(tmp_path, TABLES[name]).onsets_ms == ONSETS


@pytest.mark.parametrize("name", EVENTS)
def test_bids_events_are_in_seconds(tmp_path, name):
    assert read(tmp_path, EVENTS[name], "sub-01_events.tsv").onsets_ms == (300, 700)


@pytest.mark.parametrize(
    "text",
    [
        "0.15\t0.375\tchirp\n0.375\t1.2\ttrill\n1.2\t1.3\tchirp\n",
        "0.15\t1\n0.375\t2\n1.2\t3\n",
        "0,15 4\n0,375 1\n1,2 2\n",
        "0.15 4\n0.375 1\n1.2 2\n",
        "0.15,1,New Point\n0.375,2,New Point\n1.2,3,New Point\n",
        "0.15\tkick\n0.16\that\n0.375\tsnare\n1.2\tkick\n",
        "0.150000\t0.150000\t1\n0.375000\t0.375000\t2\n1.200000\t1.200000\t3\n",
    ],
)
def test_annotations_start_with_the_time_and_their_numbers_are_no_pitches(tmp_path, text):
    found = read(tmp_path, text, "song.beats", time_unit="s")
    assert (found.onsets_ms, found.pitches) == (ONSETS, (60, 62, 64))


@pytest.mark.parametrize(
    "text",
    [
        TABLES["european"],
        "onset,note\nms,name\n150,C4\n375,E4\n1200,G4\n",
        "onset_ms,pitch,label\n150,60.0,a\n375,52.0,b\n390,64.0,c\n1200,67.0,d\n",
        "0.150000\t0.150000\t60\n0.375000\t0.375000\t64\n1.200000\t1.200000\t67\n",
    ],
)
def test_notes_become_pitches(tmp_path, text):
    assert read(tmp_path, text)[:2] == (ONSETS, (60, 64, 67))


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "#N/A", "NaN"])
def test_a_row_without_an_onset_is_left_out_and_named(tmp_path, gap):
    found = read(tmp_path, f"tap,time_ms\n1,150\n2,{gap}\n3,375\n4,1200\n")
    assert found.onsets_ms == ONSETS
    assert "Left out 1 row with no onset: 3." in found.note and "'tap'" in found.note


@pytest.mark.parametrize(
    ("text", "message", "remedy"),
    [
        ("Session two\n150\n375\n1200", "time_unit=ms", {"time_unit": "ms"}),
        ("time a (ms),time b (ms)\n1,150\n2,375\n3,1200", "column=NAME", {"column": "TIME B (ms)"}),
        ("time_ms\n150\n375\n12O0\n", "line 4 has '12O0'", None),
        ("time_ms\nl50\n375\n1200\n", "line 2 has 'l50'", None),
        ("time_ms\n#DIV/0!\n375\n", "line 2 has '#DIV/0!'", None),
        ("time_ms\nsoon\n375\n", "line 2 has 'soon'", None),
        ("l50\n375\n", "line 1 has 'l50'", None),
        ("150\n375\noops\n1200\n1400\n", "line 3 has 'oops'", None),
        ("time_ms\n150\n160\n", "shortest interval", None),
        ("1 150\n2 375\n", "several numbers", None),
        ("Taps\n1\t150\n2\t375\n", "several numbers", None),
        ("1.000000 0.150000\n2.000000 0.375000\n", "several numbers", None),
        (",0\n0,150\n1,375\n2,1200\n", "time_unit=ms", {"time_unit": "ms"}),
        ("0.15,0.375,1.2\n", "several numbers", None),
        ("time_ms\n150\n1200\n375\n", "375 on line 4 comes after 1200 on line 3", None),
        ("time_ms\n150,000\n375,000\n", "decimal comma or a thousands mark", None),
        ("time_s,note\n0,15,C4\n0,375,E4\n", "more cells", None),
        ("interval_ms\n150\n225\n825\n", "counted from the start", None),
        ("1\t150\n2\t375\n3\t1200", "several numbers", {"column": 2, "time_unit": "ms"}),
        ("time_ms\n-150\n375\n", "negative", None),
        ("", "empty", None),
        ("time_ms\n", "no rows", None),
    ],
)
def test_ambiguous_or_wrong_tables_name_the_cause(tmp_path, text, message, remedy):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
    if remedy:
        assert read(tmp_path, text, **remedy).onsets_ms == ONSETS


def note(pitch, delta, channel=0, velocity=64):
    return mido.Message("note_on", note=pitch, time=delta, channel=channel, velocity=velocity)


def midi_file(tmp_path, **tracks):
    midi = mido.MidiFile(ticks_per_beat=100)
    for name, messages in tracks.items():
        midi.add_track(name).extend(messages)
    midi.save(tmp_path / "tune.MID")
    return tmp_path / "tune.MID"


MELODY = [note(60, 0), note(60, 50, velocity=0), note(55, 50), note(64, 1), note(67, 199)]
FASTER_FROM_BEAT_2 = [mido.MetaMessage("set_tempo", tempo=250_000, time=200)]


def test_midi_honours_tempo_and_chords_and_leaves_drums_out(tmp_path):
    file = midi_file(tmp_path, tempo=FASTER_FROM_BEAT_2, lead=MELODY, drums=[note(36, 30, 9)])
    rhythm = read_rhythm(file)
    assert (rhythm.onsets_ms, rhythm.pitches) == ((200, 700, 1450), (60, 64, 67))
    assert "Left out 1 track (2: 'drums', 1 note, drums)" in rhythm.note
    assert "Merged 1 onset" in rhythm.note


def test_several_melodies_are_listed_and_can_be_chosen(tmp_path):
    file = midi_file(tmp_path, lead=MELODY, bass=[note(40, 20, 1)])
    with pytest.raises(InputError, match=r"1: 'lead', 4 notes; 2: 'bass'.*track=NUMBER"):
        read_rhythm(file)
    assert read_rhythm(file, track="2") == read_rhythm(file, track="BASS")
    assert read_rhythm(file, track="2").onsets_ms == (100,)
    assert read_rhythm(file, track="1,bass") == read_rhythm(file, track=[1, 2])
    assert read_rhythm(file, track="all").onsets_ms == (200, 300, 700, 1700)
    with pytest.raises(InputError, match="track=3 does not fit"):
        read_rhythm(file, track=3)


@pytest.mark.parametrize(
    ("names", "channels"),
    [(("Piano right", "Piano left"), (0, 1)), (("RH", "LH"), (0, 0)), (("kick", "hat"), (9, 9))],
)
def test_a_pianos_hands_and_a_kits_drums_are_one_instrument(tmp_path, names, channels):
    first = [note(64, 20, channels[0]), note(67, 80, channels[0])]
    second = [note(48, 23, channels[1]), note(50, 40, channels[1])]
    found = read_rhythm(midi_file(tmp_path, **dict(zip(names, (first, second), strict=True))))
    assert found[:2] == ((100, 315, 500), (64, 50, 67))


@pytest.mark.parametrize(("options", "shortest"), [({}, 30), ({"shortest_interval": "50ms"}, 50)])
def test_played_notes_are_never_too_close(tmp_path, options, shortest):
    gaps = np.random.default_rng(500).integers(0, 13, 40).tolist()
    found = read_rhythm(midi_file(tmp_path, piano=[note(60, gap) for gap in gaps]), **options)
    assert np.diff(found.onsets_ms).min() == shortest


def test_a_spread_chord_is_one_action(tmp_path):
    midi = mido.MidiFile(ticks_per_beat=500)
    midi.add_track().extend([note(48, 200), note(64, 27), note(67, 373)])
    midi.save(tmp_path / "chord.mid")
    assert read_rhythm(tmp_path / "chord.mid")[:2] == ((200, 600), (64, 67))


@pytest.mark.parametrize(
    "event", ["ff08 01 41", "ff59 02 2a07", "f0 02 43f7", "c0 05", "d0 40", "e0 0040", "b0 407f"]
)
def test_every_midi_event_keeps_its_time(tmp_path, event):
    track = bytes.fromhex(f"60 903c40  00 3b40  8360 {event}  60 903e40  00 ff2f00")
    header = struct.pack(">4sLHHH4sL", b"MThd", 6, 0, 1, 480, b"MTrk", len(track))
    (tmp_path / "tune.mid").write_bytes(header + track)
    assert read_rhythm(tmp_path / "tune.mid")[:2] == ((100, 700), (60, 62))


def test_a_truncated_midi_file_is_refused(tmp_path):
    file = midi_file(tmp_path, lead=MELODY)
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(InputError, match="cut short"):
        read_rhythm(file)


def test_a_file_goes_in_and_what_was_played_comes_out(tmp_path):
    file, out = midi_file(tmp_path, tempo=FASTER_FROM_BEAT_2, lead=MELODY), tmp_path / "out"
    result = triloop.run("acdc-learn", targets=file, subjects=1, out=out)
    assert list(result.data.target) == [200, 700, 1450]
    assert "lead-in of 200ms" in result.notes[0]
    assert list(result.data.version) == ["early", "learned", "faster", "slower", "bossa-nova"]
    for version in result.data.version.values:
        played = result.data.played.sel(version=version, subject=0).dropna("action")
        heard = read_rhythm(out / f"played-{version}.mid")
        np.testing.assert_allclose(heard.onsets_ms, played)
        assert heard.pitches == tuple(result.data.pitch.sel(action=played.action))
    rate, wave = wavfile.read(out / "played-learned.wav")
    assert np.flatnonzero(wave)[0] / SAMPLE_RATE == pytest.approx(0.2, abs=1e-3)
    first_note = np.abs(np.fft.rfft(wave[: rate // 2], rate))
    assert first_note.argmax() == pytest.approx(261.6, abs=2)
