"""Spike times of any protocol: as a table, as panels and in Neo."""

import numpy as np
import pytest
from brian2 import ms
from commands import invoke
from matplotlib.figure import Figure
from tiny import run
from toy import TOY

import triloop
from triloop import InputError
from triloop.experiment import Protocol, Spikes, Trial
from triloop.figures.spikes import histogram, raster

SPIKING = {"preset": "spiking", "trials": 2, "isi": "200ms"}


def resting(naive):
    trials = Trial("long", duration=24 * ms) * 3 + Trial("short", duration=12 * ms) * 2
    return naive.run(trials, {"own": Spikes("cells", cells=[1])}).data


TOY_PROTOCOL = Protocol.of("resting", TOY, resting, subjects=2)


def test_the_times_are_where_the_counter_steps_and_recording_changes_nothing():
    options = {"record": "purkinje.spikes", "record_spikes": "purkinje", "record_trials": [2, 3]}
    result, plain = run("eyeblink", **SPIKING, **options), run("eyeblink", **SPIKING)
    spikes, counter = result.spikes("purkinje"), result.data["purkinje.spikes"][0]
    assert list(spikes.columns) == ["subject", "trial", "cell", "time"]
    steps, cells = np.nonzero(np.diff(counter.sel(recorded_trial=3), axis=0))
    later = spikes.query("trial == 3 and time > 0")
    assert len(later) > 100 and later.cell.tolist() == cells.tolist()
    np.testing.assert_allclose(later.time, counter.recorded_time[steps])
    assert result.data[list(plain.data)].equals(plain.data) and result.state.equals(plain.state)


def test_the_command_records_chosen_cells_and_trials_in_little_space(tmp_path):
    words = ["--record-spikes", "cortex=10-29", "--record-trials", "2-3,5", "--subjects", 1]
    assert invoke("run", "distal-reward", "--quick", *words, "--out", tmp_path).exit_code == 0
    result = triloop.load(tmp_path)
    spikes = result.spikes("cortex")
    assert set(spikes.trial) == {2, 3, 5} and set(spikes.cell) == set(range(10, 30))
    held = sum(it.nbytes for name, it in result.data.items() if name.startswith("cortex "))
    assert held < 20 * len(spikes)


def test_a_histogram_is_flat_for_steady_cells_whatever_the_trials_lengths():
    data = triloop.run(TOY_PROTOCOL, record_spikes={"cells": [0, 2]}, record_trials="all").data
    axes = histogram(Figure().subplots(), data, "cells", bin_ms=4)
    np.testing.assert_allclose(axes.patches[0].get_data().values, [(500 + 250) / 2] * 6)
    times, rows = (
        raster(Figure().subplots(), data, "cells", cell=2, trial=[4, 5]).lines[0].get_data()
    )
    assert times.tolist() == [3, 7, 11] * 2 and rows.tolist() == [4] * 3 + [5] * 3
    assert set(triloop.run(TOY_PROTOCOL).spikes("own").cell) == {1}


def test_elephant_finds_the_rates_in_the_neo_block():
    from elephant.statistics import cv, isi, mean_firing_rate, time_histogram
    from quantities import ms as millisecond

    block = triloop.run(TOY_PROTOCOL, record_spikes="cells", record_trials=[1, 2]).to_neo()
    segment = next(it for it in block.segments if it.annotations == {"subject": 1, "trial": 2})
    trains = list(segment.spiketrains)
    rates = [float(mean_firing_rate(train).rescale("Hz")) for train in trains]
    assert rates == pytest.approx([500, 1000 / 3, 250]) and cv(isi(trains[1])) == 0
    assert time_histogram(trains, 12 * millisecond).magnitude.ravel().tolist() == [13, 13]


def test_too_many_spikes_stop_the_run(monkeypatch):
    monkeypatch.setattr("triloop.engine.job.usable_memory", lambda: (1000, ""))
    with pytest.raises(InputError, match="Record fewer cells or trials"):
        triloop.run(TOY_PROTOCOL)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"record_spikes": "sum"}, "has rate units"),
        ({"record_spikes": "cell"}, "Did you mean 'cells'"),
        ({"record_spikes": "cells=1-3"}, "from 0 to 2"),
        ({"record_spikes": "cells=a"}, "as in granule"),
        ({"record_spikes": "cells", "record_trials": "3-2"}, "record_trials must be"),
        ({"record_spikes": "cells", "record_trials": 9}, "the run has 5 trials"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(InputError, match=message):
        triloop.run(TOY_PROTOCOL, **options)
