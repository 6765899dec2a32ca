"""A user's protocol gets all that ours get."""

import json

import pandas as pd
import pytest
from brian2 import ms
from claims import failing
from commands import invoke
from toy import TOY

import triloop
from triloop import InputError, SimulationError
from triloop.experiment import Final, Protocol, Pulse, Spikes, Trace, Trial

CIRCUITS = ["acdc", "striatum", "actor", "cerebellum", "network"]
FILE = """
from brian2 import ms
from matplotlib.figure import Figure
from toy import TOY
from triloop.experiment import *

def experiment(naive):
    p = naive.parameters
    lesson = Trial("lesson", Pulse("sum", 1), duration=p.length)
    groups = naive.split(group={"trained": None, "slow": {"link.learning": 0.5}})
    return groups.run(lesson * p.trials, {"w": Final("link.w", cells=[0])}).data

def claims(data):
    return [Claim.of("grows", "to 2", mean_within(data.w[:, 0, -1], low=2), control="no-learning")]

def figure(data):
    page = Figure()
    page.suptitle("First title")
    return page

protocol = Protocol.of(
    "mine", TOY, experiment, claims=claims, figure=figure, trials=3, length=10*ms
)
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "mine.py").write_text(FILE)
    return tmp_path / "mine.py"


def test_it_is_run_judged_continued_and_described(file, tmp_path):
    out = tmp_path / "out"
    assert invoke("run", file, "--out", out, "--check").exit_code == 0
    assert list(pd.read_csv(out / "trials.csv").columns) == [
        "subject",
        "trial",
        "group",
        "w",
        "kind",
    ]
    assert (
        invoke("run", file, "--set", "length=5ms", "--out", tmp_path / "b", "--check").exit_code
        == 3
    )
    assert failing(triloop.run(file, control="no-learning")) == ["grows"]
    again = triloop.run(file, from_=out, trials=1)
    assert again.data.w[0, :, 0].values.tolist() == pytest.approx([4, 0.5])
    assert again.notes == ["Only the group trained was continued. The others started afresh."]
    assert "length" in invoke("describe", file).output
    with pytest.raises(InputError, match="trials should be a valid integer"):
        triloop.run(file, trials=2.5)


def test_it_is_swept_in_other_processes(file):
    swept = triloop.sweep(file, {"trials": [1, 4], "rate": [1, 2]}, jobs=2, subjects=1)
    assert type(swept).__name__ == "SweepResult" and swept.failures.empty
    assert swept.table().measured.tolist() == pytest.approx([1, 2, 4, 8])


def test_its_figure_is_redrawn_from_its_file_and_never_from_a_name_in_a_result(
    file, tmp_path, monkeypatch
):
    out = tmp_path / "out"
    triloop.run(file, out=out)
    file.write_text(FILE.replace("First title", "Second title"))
    assert invoke("figure", out).exit_code == 0
    assert "Second title" in (out / "figure.svg").read_text()
    assert str(tmp_path).encode() not in (out / "result.nc").read_bytes()
    monkeypatch.setenv("TRILOOP_CACHE", str(tmp_path / "another machine"))
    refused = invoke("figure", out)
    assert refused.exit_code == 2 and "--protocol" in refused.output
    assert invoke("figure", out, "--protocol", file).exit_code == 0


def test_a_figure_that_fails_costs_no_data(file, tmp_path):
    file.write_text(FILE.replace("page = Figure()", "page = data.misspelt"))
    with pytest.raises(SimulationError, match=r"(?s)is saved in.*misspelt.*mine.py"):
        triloop.run(file, out=tmp_path / "out")
    assert triloop.load(tmp_path / "out").data.w.max() == pytest.approx(3)


def test_claims_and_a_figure_are_optional(tmp_path):
    def experiment(naive):
        trials = [Trial(kind, Pulse("sum", 1), duration=9 * ms) * 2 for kind in "ab"]
        record = {"x": Trace("sum.total"), "v": Final("cells.v"), "cells": Spikes("cells")}
        return naive.split(group=["c", "d"]).run(trials, record).data

    protocol = Protocol.of("bare", TOY, experiment)
    triloop.run(protocol, out=tmp_path / "out")
    saved = triloop.load(tmp_path / "out")
    assert json.loads((tmp_path / "out" / "claims.json").read_text()) == []
    assert [it.get_title("left") for it in saved.figure().axes][:2] == ["x, last trials", "x, c"]
    assert set(saved.spikes("cells").group) == {"c", "d"}
    swept = triloop.sweep(protocol, {"size": [2, 3]}, subjects=1, jobs=1)
    assert swept.spikes("cells").groupby("size").cell.max().tolist() == [1, 2]
    assert swept.figure().axes[0].get_title("left") == "x, last trials"


@pytest.mark.parametrize("circuit", CIRCUITS)
def test_a_new_file_is_short_and_its_claim_holds_but_not_under_its_control(circuit, tmp_path):
    assert invoke("new", tmp_path / "mine.py", "--circuit", circuit).exit_code == 0
    assert len((tmp_path / "mine.py").read_text().splitlines()) <= 50
    result = triloop.run(tmp_path / "mine.py", seed=540, subjects=2)
    assert [claim.holds for claim in result.claims] == [True]
    result.figure().draw_without_rendering()
    assert failing(triloop.run(tmp_path / "mine.py", control="no-learning", subjects=2))


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [("data.w[", "data.ww[", "data.ww"), ('"no-learning"', '"nolearning"', "Unknown control")],
)
def test_a_mistake_in_the_claims_loses_no_data(file, tmp_path, right, wrong, message):
    file.write_text(FILE.replace(right, wrong))
    with pytest.raises(SimulationError, match=f"(?s)its claims failed.*{message}"):
        triloop.run(file, out=tmp_path / "out")
    assert triloop.load(tmp_path / "out").data.w[0, 0, -1] == pytest.approx(3)
