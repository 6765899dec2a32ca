"""triloop replaces and deletes only the files that it wrote."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

import brian2  # noqa: F401 - on import, it would take the warnings from pytest
import pytest
from commands import invoke

import triloop
from triloop import InputError

SMALL = {"targets": "100ms,200ms", "subjects": 1}
OLD_RESULT = Path(__file__).parent / "data" / "format-1" / "acdc-learn.nc"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_an_input_with_the_name_of_a_results_file_is_kept(tmp_path):
    rhythm = tmp_path / "trials.csv"
    rhythm.write_text("time_ms\n100\n300\n")
    for _ in range(2):
        with pytest.warns(UserWarning, match="trials.csv is kept.*trials-2.csv"):
            triloop.run("acdc-learn", targets=rhythm, subjects=1, out=tmp_path, overwrite=True)
    assert rhythm.read_text() == "time_ms\n100\n300\n"
    assert sorted(file.name for file in tmp_path.glob("*.csv")) == ["trials-2.csv", "trials.csv"]


def test_overwriting_removes_the_old_results_files_and_no_others(learned, tmp_path):
    triloop.run("acdc-learn", sound=True, out=tmp_path, **SMALL)
    assert (tmp_path / "played-faster.wav").exists()
    mine = dict.fromkeys(("played-piano.mid", "points.csv", "animation.gif"), b"mine")
    mine["played-learned.wav"] = b"edited"
    for name, content in mine.items():
        (tmp_path / name).write_bytes(content)
    learned.save(tmp_path, overwrite=True)
    usual = {"result.nc", "claims.json", "figure.png", "figure.svg", "trials.csv"}
    assert {k: v for k, v in contents(tmp_path).items() if k not in usual} == mine


def test_a_result_without_a_list_of_its_files_is_replaced_too(learned, tmp_path):
    shutil.copy(OLD_RESULT, tmp_path / "result.nc")
    usual = ("claims.json", "figure.png", "figure.svg", "trials.csv")
    for name in (*usual, "points.csv", "played-piano.mid"):
        (tmp_path / name).write_text("before")
    learned.save(tmp_path, overwrite=True)
    kept = {name for name, content in contents(tmp_path).items() if content == b"before"}
    assert kept == {"points.csv", "played-piano.mid"} and len(contents(tmp_path)) == 7


def test_redrawing_keeps_an_edited_figure_and_adds_to_the_result(tmp_path):
    result = triloop.run("acdc-learn", out=tmp_path, **SMALL)
    before = contents(tmp_path)
    assert invoke("figure", tmp_path).exit_code == 0
    assert contents(tmp_path) == before

    (tmp_path / "figure.png").write_text("retouched")
    redrawn = invoke("figure", tmp_path, "--animate")
    assert "figure-2.png" in redrawn.stdout and "figure.png is kept" in redrawn.stderr
    assert triloop.load(tmp_path).data.identical(result.data)
    with pytest.warns(UserWarning):
        assert result.save_figure(tmp_path) == tmp_path / "figure-2.png"
        result.save(tmp_path, overwrite=True)
    assert (tmp_path / "figure.png").read_text() == "retouched"
    assert not (tmp_path / "animation.gif").exists()


def test_a_sweep_keeps_a_users_table(tmp_path):
    (tmp_path / "points.csv").write_text("mine")
    options = {"out": tmp_path, "overwrite": True, "jobs": 1, **SMALL}
    for gains in ([1], [1, 2]):
        with pytest.warns(UserWarning, match="points-2.csv"):
            triloop.sweep("acdc-learn", {"gain": gains}, **options)
    assert (tmp_path / "points.csv").read_text() == "mine"
    assert "\n2," in (tmp_path / "points-2.csv").read_text()


def write_database(file):
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.execute("create table points (x, y)")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("result.nc", lambda out: triloop.run("acdc-learn", out=out, overwrite=True)),
        (
            "points.sqlite",
            lambda out: triloop.sweep("acdc-learn", {"gain": 1}, out=out, resume=True),
        ),
        ("index.html", lambda out: triloop.reproduce(out, only="xor", overwrite=True)),
        ("m.svg", lambda out: triloop.describe("xor").save(out / "m.md", overwrite=True)),
    ],
)
def test_a_foreign_file_whose_name_is_needed_is_refused(tmp_path, name, write):
    write_database(tmp_path / name)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=name):
        write(tmp_path)
    assert contents(tmp_path) == before


def test_a_description_replaces_its_own_diagram(tmp_path):
    triloop.describe("xor").save(tmp_path / "m.md")
    triloop.describe("blocking").save(tmp_path / "m.md", overwrite=True)
    assert "pallidum" in (tmp_path / "m.svg").read_text()


def test_a_tilde_is_the_home_folder(learned, tmp_path, monkeypatch):
    home, working = tmp_path / "home", tmp_path / "working"
    for folder in (home, working):
        folder.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(working)
    assert learned.save("~/first") == home / "first"
    (home / "c.toml").write_text("trials = 0")
    triloop.new("~/mine.py", like="acdc-learn")
    triloop.describe("~/mine.py").save("~/methods.md")
    triloop.run("acdc-learn", from_="~/first", config="~/c.toml", out="~/second")
    triloop.sweep("acdc-learn", {"gain": [1]}, out="~/swept", **SMALL)
    assert invoke("figure", "~/second").exit_code == 0
    assert triloop.load("~/swept").data.gain == 1
    assert not list(working.iterdir())
