"""Sweeps: their dataset, their workers, and going on after a stop."""

import os
import signal
import sqlite3
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from brian2 import ms
from xarray.testing import assert_equal

import triloop
from triloop import InputError

pytestmark = pytest.mark.slow

VARY = {"targets": "[200ms,450ms],[300ms,400ms,900ms]", "tau_action": [2, 3, 4] * ms}
MINE = """
import os, pathlib, time, triloop

def adapt(circuit):
    k, marks = circuit.resolved.k, pathlib.Path(circuit.resolved.marks)
    if k == 13 or (k == 3 and not (marks / "died").exists()):
        (marks / "died").touch()
        os._exit(9)
    while k == 7 and not (marks / "go on").exists():
        (marks / "waiting").write_text(str(os.getpid()))
        time.sleep(0.05)
    return circuit.with_equation("nogo", "dn/dt = (excitation - n / (50*k)) / tau : 1", k=k)

protocol = triloop.get_protocol("acdc-learn").adapted(adapt, "mine", k=1.0, marks="")
"""


@pytest.fixture(scope="module")
def alone():
    return triloop.sweep("acdc-learn", VARY, subjects=2, jobs=1)


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    return tmp_path / "mine.py", {"marks": str(tmp_path), "subjects": 1}


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_point_is_its_run_padded(alone):
    run = triloop.run("acdc-learn", targets="200ms,450ms", tau_action="4ms", subjects=2)
    point = alone.data.sel(targets="[200ms,450ms]", tau_action=4)
    np.testing.assert_array_equal(point.onset[:, : run.data.sizes["trial"], :2], run.data.onset)
    assert point.playback[:, 2].isnull().all() and alone.data.tau_action.units == "ms"
    assert point.claim_measured.values.tolist() == [claim.measured for claim in run.claims]


def test_workers_change_nothing_and_the_folder_opens(alone, tmp_path):
    triloop.sweep("acdc-learn", VARY, subjects=2, jobs=2, out=tmp_path)
    assert_equal(xr.load_dataset(tmp_path / "result.nc", decode_timedelta=False), alone.data)
    loaded = triloop.load(tmp_path)
    assert loaded.claims == alone.claims
    loaded.figure().draw_without_rendering()
    table = pd.read_csv(tmp_path / "points.csv")
    assert len(table) == 18 and {"targets", "tau_action_ms", "claim", "measured"} < set(table)
    assert len(pd.read_csv(tmp_path / "trials.csv")) == alone.data.onset.count()


def test_names_and_axes_that_clash_are_kept_apart():
    data = triloop.sweep(
        "acdc-learn", {"trials": [2, 5], "dt": "0.5ms,1ms"}, subjects=1, jobs=1
    ).data
    assert data.trials_in_run.sel(dt=1).values.ravel().tolist() == [2, 5]
    assert data.time_values.sel(trials=2)[:, 0].values.tolist() == [0.5, 1]


def test_numbers_share_one_build(tmp_path, monkeypatch):
    monkeypatch.setenv("TRILOOP_CACHE", str(tmp_path))
    triloop.sweep("acdc-learn", {"gain": [1, 2], "cluster_size": [4, 5]}, subjects=1, jobs=1)
    assert len(list(tmp_path.rglob("model.so"))) == 1


def test_a_point_that_diverges_is_marked():
    result = triloop.sweep("acdc-learn", {"interval_rate": [1e3, 0.9]}, subjects=1, jobs=1)
    assert "go_action.w became infinite" in result.data.failure.values[0]
    assert result.data.playback.notnull().all(("subject", "action")).values.tolist() == [
        False,
        True,
    ]
    result.figure().draw_without_rendering()


def test_a_killed_worker_loses_nothing(mine, tmp_path):
    file, options = mine
    data = triloop.sweep(file, {"k": [1, 2, 3, 13, 4]}, jobs=2, **options).data
    assert (tmp_path / "died").exists() and "worker died" in data.failure.sel(k=13).item()
    usual = triloop.sweep(file, {"k": [1, 2, 3, 4]}, jobs=1, **options).data
    assert_equal(data.playback.drop_sel(k=13), usual.playback)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_sweep_goes_on_from_where_it_was(mine, tmp_path, stop):
    (file, options), out = mine, tmp_path / "sweep"
    words = ["sweep", file, "--vary", "k=1,2,7,4", "--set", f"marks={tmp_path}", "--out", out]
    command = [sys.executable, "-m", "triloop", *words, "--subjects", "1", "--jobs", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as running:
        until((tmp_path / "waiting").exists)
        with pytest.raises(triloop.SimulationError, match="Another sweep"):
            triloop.sweep(file, {"k": [1]}, out=out, resume=True, **options)
        running.send_signal(stop)
    assert not (out / "result.nc").exists()
    with sqlite3.connect(out / "points.sqlite") as store:
        (kept,) = store.execute("select count(*) from points").fetchone()
    store.close()
    (tmp_path / "go on").touch()
    again = {"vary": {"k": [1, 2, 7, 4]}, "out": out, "jobs": 1, **options}
    with pytest.raises(InputError, match="--resume"):
        triloop.sweep(file, **again)
    assert kept and triloop.sweep(file, resume=True, **again).notes[0].startswith(f"{kept} of 4")


def test_a_changed_model_parameter_or_file_is_run_again(mine, tmp_path):
    file, options = mine
    rhythm = tmp_path / "rhythm.txt"
    rhythm.write_text("200ms\n450ms\n")
    options |= {"vary": {"k": [1, 2]}, "out": tmp_path / "s", "jobs": 1, "targets": rhythm}

    def kept(**changes):
        options.update(changes)
        return bool(triloop.sweep(file, resume=True, **options).notes)

    assert [kept(), kept(), kept(seed=1), kept(gain=1.1), kept(lesion="nogo=0.1")] == [
        0,
        1,
        0,
        0,
        0,
    ]
    file.write_text(MINE.replace("50*k", "60*k"))
    assert [kept(), kept()] == [0, 1]
    rhythm.write_text("200ms\n460ms\n")
    assert not kept()


@pytest.mark.parametrize(
    ("vary", "options", "message"),
    [
        ({}, {}, "something to vary"),
        ({"gian": [1]}, {}, "Did you mean 'gain'"),
        ({"gain": [1, 1.0]}, {}, "each only once"),
        ({"gain": ""}, {}, "at least one value"),
        ({"tau_go": [1, 2]}, {}, "needs a unit"),
        ({"gain": [1]}, {"gain": 2}, "both set and varied"),
        ({"gain": range(2000), "j_na": range(2000)}, {}, "too many"),
        ({"gain": range(1, 500)}, {"lesion": "nothing"}, "Unknown population"),
    ],
)
def test_bad_input_leaves_nothing(vary, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        triloop.sweep("acdc-learn", vary, out=tmp_path / "new", jobs=1, **options)
    assert not (tmp_path / "new").exists()


def test_a_dask_cluster_with_no_shared_files(mine, tmp_path, monkeypatch):
    (file, options), log = mine, tmp_path / "scheduler.json"
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rhythm.txt").write_text("200ms\n450ms\n")
    options |= {"vary": {"k": [1, 2, 3, 4, 5, 6]}, "targets": "rhythm.txt"}
    dask = [sys.executable, "-m", "dask"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", str(log)]
    processes = [subprocess.Popen([*dask, "scheduler", "--port", "0", *local], **quiet)]
    try:
        until(lambda: log.exists() and log.read_text().endswith("}"))
        address = pd.read_json(log, typ="series")["address"]
        for name in "ab":
            (home := tmp_path / name).mkdir()
            worker = [*dask, "worker", "--nthreads", "1", "--no-nanny", *local]
            own = os.environ | {"TRILOOP_CACHE": str(home / "cache")}
            processes.append(subprocess.Popen(worker, cwd=home, env=own, **quiet))
        spread = triloop.sweep(file, scheduler=address, **options).data
        assert sum(process.poll() is not None for process in processes) == 1
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert list(tmp_path.glob("[ab]/cache/*/model.so"))
    assert_equal(spread, triloop.sweep(file, jobs=1, **options).data)
