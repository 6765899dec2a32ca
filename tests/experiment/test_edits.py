"""Continuing after the circuit has been edited, and from the results of version 0.1.0."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from brian2 import ms
from toy import TOY

import triloop
from triloop import InputError
from triloop.circuits import Population, pairs
from triloop.experiment import Final, Protocol, Pulse, Trial

OLD_RESULTS = sorted((Path(__file__).parents[1] / "data" / "format-1").glob("*.nc"))


def lessons(naive):
    lesson = Trial("lesson", Pulse("sum", 1), duration=10 * ms)
    return naive.run(lesson * 2, {"w": Final("link.w", cells=[0])}).data


PROTOCOL = Protocol.of("lessons", TOY, lessons, subjects=1)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return triloop.run(PROTOCOL).save(tmp_path_factory.mktemp("edits") / "saved")


def continued(saved, adapt):
    result = triloop.run(PROTOCOL, from_=saved, adapt=adapt)
    return result.data.w[0].values.tolist(), " ".join(result.notes), result


def test_spaces_are_no_edit(saved):
    weights, notes, _ = continued(
        saved, lambda it: it.with_equation("link", "dw/dt=rate*pre/(10 * ms):1")
    )
    assert weights == pytest.approx([3, 4]) and not notes


def test_an_edited_equation_goes_on_from_the_saved_weights_and_is_named(saved):
    edit = "dw/dt = gate * pre / (10*ms) : 1\ngate = 2 + extra : 1\nextra : 1"
    weights, notes, _ = continued(saved, lambda it: it.with_equation("link", edit))
    assert weights == pytest.approx([4, 6])
    assert "equations of link differ" in notes and "gate = 2 + extra" in notes
    assert "start at their initial values: link.extra." in notes


def test_a_new_part_starts_at_its_initial_values(saved):
    clock = Population("clock", 1, "n : 1", initial={"n": 7}, after_trial="n += 1")
    _, notes, result = continued(saved, lambda it: it.with_parts(clock))
    assert result.state["clock.n"].item() == 9 and "initial values: clock." in notes
    assert "no longer in the circuit: clock." in continued(result, lambda it: it)[1]


def test_a_saved_lesion_ends_with_its_part(saved):
    clock = Population("clock", 1, "n : 1", "n")
    lesioned = continued(saved, lambda it: it.with_parts(clock).lesion("clock"))[2]
    weights, notes, _ = continued(lesioned, lambda it: it)
    assert weights == pytest.approx([5, 6]) and "lesions go on" not in notes


def test_weights_outlast_their_rule(saved):
    weights, _, fixed = continued(saved, lambda it: it.with_rule("link", None))
    assert weights == pytest.approx([2, 2])
    assert continued(fixed, lambda it: it)[0] == pytest.approx([3, 4])


def in_volts(circuit):
    return circuit.with_equation("sum", "spare : volt")


def rewired(**changes):
    def anatomy(p):
        usual = TOY.build_anatomy(p)
        return usual.with_part(replace(usual.pathway("link"), **changes))

    return lambda circuit: replace(circuit, build_anatomy=anatomy)


@pytest.mark.parametrize(
    ("adapt", "message"),
    [
        (lambda it: it.with_parameters(size=4), "cells has 4 units in place of 3"),
        (in_volts, "sum.spare has the unit volt in place of 1"),
        (rewired(wiring=pairs([0], [1])), "wiring of link differs"),
        (rewired(target="sum.stimulus"), "link joins other populations"),
    ],
)
def test_another_size_unit_or_wiring_is_refused(saved, adapt, message):
    with pytest.raises(InputError, match=message):
        continued(saved, adapt)


@pytest.mark.parametrize("file", OLD_RESULTS, ids=lambda file: file.stem)
def test_a_result_of_the_first_release_opens_whole_draws_and_continues(file):
    old = triloop.load(file)
    with xr.open_dataset(file, decode_timedelta=False) as stored:
        assert old.data.equals(stored) and old.claims
    old.figure().draw_without_rendering()
    resting = triloop.run(file.stem, from_=file, learning=False)
    weights = [name for name in old.state if name.endswith(".w")]
    assert weights and resting.state[weights].equals(old.state[weights])
    assert resting.state.trials_done > old.state.trials_done
    assert not any("differ" in note or "new" in note for note in resting.notes)


def test_a_result_of_the_first_release_continues_after_an_edit():
    file = OLD_RESULTS[0].with_name("acdc-learn.nc")
    leaky = "dn/dt = (excitation - n / 5000) / tau : 1"
    result = triloop.run(
        "acdc-rescale", from_=file, adapt=lambda it: it.with_equation("nogo", leaky)
    )
    np.testing.assert_array_equal(result.data.playback, [[60, 130]])
    assert any("Now: dn/dt = (excitation - n / 5000)" in note for note in result.notes)
