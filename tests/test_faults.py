"""What goes wrong around a run: the disk, the cache, odd names, and odd values."""

import contextlib
import itertools
import json
import random
import shutil
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from brian2 import ms, mV
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import triloop
from triloop import InputError
from triloop.circuits import Population
from triloop.cli.commands import app
from triloop.running.request import resolve

NAMES = [entry["name"] for entry in triloop.list_protocols()]
SMALL = ["run", "acdc-learn", "--set", "targets=100ms", "--subjects", "1"]
EXTREME = [0, "0ms", "0Hz", -1, 1e300, 10**12, "1e90s", "1e90Hz"]
ODD = [*EXTREME, "-1ms", "nan", "nanms", "1e300s", "1e300Hz", 3 * mV, 5 * ms]
NASTY = '=1+1 <script>alert(1)</script> */ "; abort(); $\\frac$'


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=40)
@given(data=st.data())
def test_an_odd_value_is_taken_or_refused_with_our_error(name, data):
    protocol = triloop.get_protocol(name)
    key = data.draw(st.sampled_from(list(protocol.parameters.model_fields)))
    value = data.draw(st.sampled_from(ODD))
    try:
        taken = resolve(protocol, {key: value}).circuit.resolved.as_json()[key]
    except InputError as error:
        assert str(error)
    else:
        assert isinstance(taken, str | list) or np.isfinite(taken)


SLOW = "xor distal-reward temporal-credit feedback-alignment compare-learners three-loops"
TINY = {
    **{name: {"granule_cells": 300, "trials": 2} for name in ("eyeblink", "pursuit", "vor")},
    **{name: {"trials": 1} for name in (*SLOW.split(), "acdc-dopamine")},
    "td-prediction": {"sets": 1, "transitions": 1000},
    "latent-learning": {"trials": 2, "overtraining": 2},
}


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("name", NAMES)
def test_an_odd_value_that_is_taken_ends_in_a_result_or_our_error(name):
    protocol, tiny = triloop.get_protocol(name), TINY.get(name, {})
    cases = [{key: value} for key in protocol.parameters.model_fields for value in EXTREME]
    random.Random(name).shuffle(cases)

    def is_taken(case):
        with contextlib.suppress(InputError):
            return resolve(protocol, tiny | case)

    for case in itertools.islice(filter(is_taken, cases), 3):
        with contextlib.suppress(InputError, triloop.SimulationError):
            result = triloop.run(protocol, quick=True, subjects=1, **tiny | case)
            json.dumps([claim.as_json() for claim in result.claims], allow_nan=False)


@pytest.mark.parametrize(
    ("name", "case", "message"),
    [
        ("two-step", {"practice": 10**12}, "Too large for memory"),
        ("latent-learning", {"trials": 10**12}, "Too large for memory"),
        ("acdc-shift", {"shift_durations": "1e300s"}, "shift_durations must be at most"),
        ("acdc-shift", {"shift_durations": "1e90s"}, "Cannot run"),
    ],
)
def test_a_run_of_no_end_is_refused(name, case, message):
    with pytest.raises(InputError, match=message):
        triloop.run(name, **case)


def started(prelude, *words):
    program = f"{prelude}\nfrom triloop.cli.commands import app\napp()"
    command = [sys.executable, "-c", program, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("limit", [1000, 30_000, 400_000])
def test_a_full_disk_keeps_the_earlier_result(learned_folder, tmp_path, limit):
    folder = shutil.copytree(learned_folder, tmp_path / "result")
    before = {file.name: file.read_bytes() for file in folder.iterdir()}
    fills_up = f"""
import resource, triloop.core.result as result
save = result.Result.save
def limited(*arguments):
    resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))
    save(*arguments)
result.Result.save = limited"""
    done = started(fills_up, "run", "acdc-learn", "--subjects", 40, "--out", folder, "--overwrite")
    assert done.returncode == 1 and done.stderr.startswith("Error: Could not write"), done.stderr
    assert "Traceback" not in done.stderr
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stop_while_saving_leaves_no_result_and_blocks_no_other(tmp_path, stop):
    while_writing = f"""
import os, triloop.core.result as result
result.write_trials = lambda *_: os.kill(os.getpid(), {int(stop)})"""
    assert started(while_writing, *SMALL, "--out", tmp_path).returncode in (130, -9)
    assert [file.name for file in tmp_path.iterdir() if file.name[0] != "."] == []
    assert CliRunner().invoke(app, [*SMALL, "--out", str(tmp_path)]).exit_code == 0


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TRILOOP_CACHE", str(tmp_path / "file" / "cache"))
    assert triloop.run("acdc-learn", subjects=1).claims[0].holds


def test_paths_with_spaces_and_accents(tmp_path, monkeypatch):
    folder = tmp_path / "mes résultats 'été'"
    monkeypatch.setenv("TRILOOP_CACHE", str(folder / "cache"))
    file = triloop.new(folder / "mon idée.py", like="acdc-learn")
    triloop.run(file, subjects=1, out=folder / "un")
    triloop.sweep(file, {"strength": [1]}, from_=folder / "un", out=folder / "deux", jobs=1)
    assert CliRunner().invoke(app, ["figure", str(folder / "deux")]).exit_code == 0


@pytest.mark.skipif(not shutil.which("clang++"), reason="needs clang")
@pytest.mark.parametrize(("name", "options"), [("acdc-learn", {}), ("two-step", {"trials": 20})])
def test_clang_gives_the_same(name, options, monkeypatch):
    usual = triloop.run(name, subjects=2, **options).data
    monkeypatch.setenv("CXX", "clang++")
    other = triloop.run(name, subjects=2, **options).data
    for variable in set(usual) & {"playback", "go_action_weight", "choice", "transition_dopamine"}:
        np.testing.assert_allclose(other[variable], usual[variable], rtol=1e-9)


def test_a_users_text_stays_text(tmp_path):
    with pytest.raises(InputError, match="letters, digits and spaces"):
        triloop.run("conditioning", design={NASTY: {"training": "4 A+"}})
    named = triloop.get_protocol("acdc-learn").adapted(lambda c: c, NASTY, label="")
    swept = triloop.sweep(named, {"label": [NASTY, "b"]}, subjects=1, jobs=1, out=tmp_path / "s")
    assert swept.data.label.values[0] == NASTY
    assert pd.read_csv(tmp_path / "s" / "points.csv").label[0] == f"'{NASTY}"
    assert "<script>" not in triloop.describe(named).markdown()
    with pytest.raises(InputError, match="letters, digits and underscores"):
        triloop.run("acdc-learn", adapt=lambda c: c.with_parts(Population(NASTY, 1, "x : 1")))


@pytest.mark.parametrize("command", [["figure"], ["run", "acdc-learn", "--from"]])
def test_a_cut_result_is_refused(learned_folder, tmp_path, command):
    whole = (learned_folder / "result.nc").read_bytes()
    for length in (0, 100, len(whole) // 2, len(whole) - 1):
        (tmp_path / "result.nc").write_bytes(whole[:length])
        with contextlib.chdir(tmp_path):
            done = CliRunner().invoke(app, [*command, str(tmp_path)])
        assert done.exit_code == 2 and "damaged" in done.output
    assert [file.name for file in tmp_path.iterdir()] == ["result.nc"]
