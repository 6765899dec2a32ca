"""What all kinds of file share: workbooks, and settings that act or are refused."""

import shutil
from pathlib import Path

import pytest

import triloop
from triloop import InputError

FILES = Path(__file__).parents[1] / "data" / "files"
TASK = "state,action,next_state,probability,reward,terminated\n0,0,0,1,1,TRUE\n0,1,0,1,0,TRUE\n"


def resolved(protocol, **options):
    return triloop.describe(protocol, **options).circuit.resolved


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(FILES / "sheets.xlsx", tmp_path)
    Path("taps.csv").write_text("time_ms\n150\n375\n")
    Path("maze.txt").write_text("S.B\n..G\n")
    Path("text.xlsx").write_text("time_ms\n150\n375\n")
    Path("tune.mid").touch()
    return tmp_path


@pytest.mark.parametrize("name", ["sheets.xlsx", "sheets.ods"])
def test_a_workbook_holds_any_kind_of_input(name):
    file = FILES / name
    taps = resolved("acdc-learn", targets=file, sheet="taps")
    assert (taps.as_json()["targets"], taps.pitches) == (["150ms", "375ms", "1200ms"], (60, 64, 67))
    assert "The sheet is 'Taps'" in taps.notes()[0]
    for sheet in (3, "From R"):
        cells = resolved("compare-learners", data=file, sheet=sheet, label="type").table()
        assert cells.features.tolist() == [[k + 0.5, -300 * k] for k in range(8)]
    task = resolved("actor-critic", task=file, sheet="Task")
    assert task.transitions == ((0, 0, 0, 0.25, -1.125, 1), (0, 0, 0, 0.75, 2, 1))
    assert resolved("latent-learning", maze=file, sheet="Maze").maze == "S.B/..G"


def test_the_only_sheet_with_data_need_not_be_named():
    assert resolved("acdc-learn", targets=FILES / "taps.xls").pitches == (60, 64, 67)


@pytest.mark.parametrize(
    ("protocol", "options", "message"),
    [
        ("acdc-learn", {"targets": "sheets.xlsx"}, "sheet=NAME.*2: 'Taps'"),
        ("acdc-learn", {"targets": "sheets.xlsx", "sheet": "Tips"}, "2: 'Taps'"),
        ("acdc-learn", {"targets": "text.xlsx"}, "not a workbook"),
        ("acdc-learn", {"targets": "sheets.xlsx", "encoding": "cp1252"}, "encoding has no effect"),
        ("acdc-learn", {"targets": "taps.csv", "encoding": "klingon"}, "klingon is unknown"),
        ("acdc-learn", {"targets": "taps.csv", "encoding": "hex"}, "hex is unknown"),
        ("acdc-learn", {"targets": "taps.csv", "track": 1}, "track has no effect"),
        ("acdc-learn", {"targets": "taps.csv", "sheet": 1}, "sheet has no effect"),
        ("acdc-learn", {"targets": "taps.csv", "time_unit": "s"}, "contradicts"),
        *(
            ("acdc-learn", {**targets, name: value}, f"{name} has no effect")
            for targets in ({}, {"targets": "tune.mid"}, {"targets": "200ms,400ms"})
            for name, value in {"column": 1, "time_unit": "s", "encoding": "utf-8"}.items()
        ),
        ("acdc-learn", {"lead_in": "100ms"}, "lead_in has no effect"),
        ("compare-learners", {"encoding": "cp1252"}, "encoding has no effect"),
        ("actor-critic", {"sheet": 1}, "sheet has no effect"),
        ("actor-critic", {"task": "maze.txt", "decimal": "comma"}, "decimal has no effect"),
        ("latent-learning", {"encoding": "cp1252"}, "encoding has no effect"),
    ],
)
def test_a_setting_acts_or_is_refused(folder, protocol, options, message):
    with pytest.raises(InputError, match=message):
        resolved(protocol, **options)


@pytest.mark.parametrize(
    ("protocol", "name", "text", "other"),
    [
        ("acdc-learn", "targets", "time_ms\n150\n375\n", "200ms,400ms"),
        ("actor-critic", "task", TASK, "bandit"),
    ],
)
def test_a_run_on_a_file_says_so_and_is_continued(folder, protocol, name, text, other):
    Path("mine.txt").write_text(text, encoding="utf-16")
    options = {"quick": True, "subjects": 1, "trials": 2}
    first = triloop.run(protocol, **{name: "mine.txt"}, encoding="utf-16", **options)
    assert "from mine.txt" in first.notes[0] and str(folder) not in first.notes[0]
    assert triloop.run(protocol, from_=first, **options).notes[0] == first.notes[0]
    changed = triloop.run(protocol, from_=first, **{name: other}, **options)
    assert "mine.txt" not in str(changed.notes) and changed.parameters["encoding"] is None
    with pytest.raises(InputError, match="encoding has no effect"):
        triloop.run(protocol, from_=first, encoding="cp1252", **options)


def test_a_task_names_what_it_leaves_out(folder):
    Path("task.txt").write_text(
        '"state" "action" "next.state" "probability" "reward" "terminated" "remark"\n'
        '"1" 0 0 0 1 1 TRUE "good arm"\n"2" 0 1 0 1 0 TRUE NA\n'
    )
    found = resolved("actor-critic", task="task.txt")
    assert found.transitions == ((0, 0, 0, 1, 1, 1), (0, 1, 0, 1, 0, 1))
    assert "2 transitions" in found.notes()[0] and "'remark'" in found.notes()[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TASK.replace("1,1,TRUE", "1,NA,TRUE"), "row 2, column 'reward' has 'NA'"),
        (".o.\nS.G\n", "Row 1 of the grid has 'O'"),
        ("S,,G\n.,,.\n", "line 1 has an empty cell"),
        ("Labyrinthe à deux\nS.G\n", "not UTF-8"),
    ],
)
def test_a_task_is_never_read_in_part(folder, text, message):
    Path("task.txt").write_text(text, encoding="cp1252")
    with pytest.raises(InputError, match=message):
        resolved("actor-critic", task="task.txt")
