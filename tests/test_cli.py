import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from commands import invoke

import triloop

ROOT = Path(__file__).parent.parent


def test_list_does_not_import_brian2():
    code = "import sys, triloop.cli.commands; print({'brian2', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
    assert "acdc-learn" in [entry["name"] for entry in json.loads(invoke("list", "--json").stdout)]


def test_describe_shows_equations_and_sources():
    text = invoke("describe", "acdc-learn", "--preset", "paper").stdout
    for expected in ("dx/dt", "cortex → go.excitation", "1000ms", "Calderon", "no-learning"):
        assert expected in text


def test_runs_go_to_new_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outputs = [invoke("run", "acdc-learn", "--quick", "--check") for _ in range(2)]
    figures = {output.stdout.rpartition("Figure: ")[2].strip() for output in outputs}
    assert [output.exit_code for output in outputs] == [0, 0]
    assert len(figures) == 2 and all(Path(figure).is_file() for figure in figures)


def test_a_failed_claim_is_printed_and_check_makes_it_status_3(tmp_path):
    options = ["run", "acdc-learn", "--control", "no-learning", "--out", tmp_path, "--overwrite"]
    plain, checked = invoke(*options), invoke(*options, "--check")
    assert (plain.exit_code, checked.exit_code) == (0, 3)
    assert "Does not hold: timing-learned" in plain.stdout


def test_a_script_runs_by_path_with_a_config(tmp_path):
    (tmp_path / "c.toml").write_text(
        'targets = ["100ms", "250ms"]\nsubjects = 1\nseed = 4\ngain = 2'
    )
    script = ROOT / "protocols" / "acdc" / "learn.py"
    options = ["--config", "c.toml", "--set", "gain=1.5", "--seed", "5", "--out", "here"]
    subprocess.run([sys.executable, script, *options], cwd=tmp_path, check=True)
    result = triloop.load(tmp_path / "here")
    assert result.data.playback.values.tolist() == [[100, 250]]
    assert (result.parameters["gain"], result.data.seed) == (1.5, 5)


def test_figure_redraws(learned_folder, tmp_path):
    shutil.copy(learned_folder / "result.nc", tmp_path)
    assert invoke("figure", tmp_path).exit_code == 0
    assert (tmp_path / "figure.png").read_bytes() == (learned_folder / "figure.png").read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("acdc-lern", "Did you mean 'acdc-learn'"),
        ("missing.py", "no file"),
        ("acdc-learn --preset papr", "Did you mean 'paper'"),
        ("acdc-learn --engine nativ", "Did you mean 'native'"),
        ("acdc-learn --lesion no-go", "Did you mean 'nogo'"),
        ("acdc-learn --control nolearning", "Did you mean 'no-learning'"),
        ("acdc-learn --set target=1s", "Did you mean 'targets'"),
        ("acdc-learn --set targets", "KEY=VALUE"),
        ("acdc-learn --set seed=1", "not a parameter"),
        ("acdc-learn --set targets=200,450", "needs a unit"),
        ("acdc-learn --set targets=200mV", "must be a time"),
        ("acdc-learn --set targets=450ms,200ms", "increasing order"),
        ("acdc-learn --set targets=missing.csv", "No such file"),
        ("acdc-learn --set gain=nan", "NaN"),
        ("acdc-learn --set dt=2ms", "longer than"),
        ("acdc-learn --preset paper --set targets=1.2s", "does not fit in a trial"),
        ("acdc-learn --preset paper --set cluster_size=40", "do not fit in units=200"),
        ("acdc-learn --set units=10", "do not fit in units=10"),
        ("acdc-learn --set units=100000000000", "Too large for memory"),
        ("acdc-learn --set trials=10000000000", "Too large for memory"),
        ("acdc-learn --subjects 10000000", "Too large for memory"),
        ("acdc-learn --subjects 2000000", "Too large for memory"),
        ("dopamine-conditioning --set trials=1000000000000", "Too large for memory"),
        ("dopamine-conditioning --set time_span=1e12s", "Too large for memory"),
        ("dopamine-conditioning --set delay=9s", "Raise time_span"),
        ("blocking --stimulate dopamine", "NAME=AMPLITUDE"),
        ("blocking --lesion critic@1:2", "needs a unit"),
        ("blocking --animate", "no animation"),
        ("acdc-learn --subjects 0", "subjects must be"),
        ("acdc-learn --from nowhere", "not a result folder"),
        ("acdc-learn --config nowhere.toml", "Cannot read"),
    ],
)
def test_bad_input_gets_one_line_status_2_and_writes_nothing(
    options, message, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    output = invoke("run", *options.split())
    assert output.exit_code == 2
    assert message in output.stderr and output.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_divergence_is_status_1(tmp_path):
    output = invoke(
        "run", "acdc-learn", "--set", "cortex_potentiation=1e305/ms", "--out", tmp_path / "o"
    )
    assert output.exit_code == 1 and "in trial 1" in output.stderr
    assert not list(tmp_path.iterdir())
