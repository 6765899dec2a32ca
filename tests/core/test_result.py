import json
import shutil
from dataclasses import replace

import h5py
import pandas as pd
import pytest
import xarray as xr

import triloop
from triloop import InputError, SimulationError


def test_the_folder_opens_without_triloop(learned_folder):
    names = {file.name for file in learned_folder.iterdir()}
    assert names == {"result.nc", "claims.json", "figure.png", "figure.svg", "trials.csv"}
    with xr.open_dataset(learned_folder / "result.nc") as data:
        assert (data.format_version, data.protocol, data.seed) == (1, "acdc-learn", 500)
        assert data.onset.dims == ("subject", "trial", "action")
        assert (data.onset.units, data.onset.dtype) == ("ms", float)
        assert json.loads(data.parameters)["dt"] == "1ms"
        assert data.simulation_seconds > 0
        table = pd.read_csv(learned_folder / "trials.csv")
        assert len(table) == 6 * data.trials.sum()
        assert table.onset_ms.sum() == data.onset.sum()
    keys = {"name", "source", "expected", "measured", "interval", "n", "kind", "control", "holds"}
    assert all(set(c) == keys for c in json.loads((learned_folder / "claims.json").read_text()))


def test_loading_gives_back_everything(learned, learned_folder):
    loaded = triloop.load(learned_folder)
    xr.testing.assert_identical(loaded.data, learned.data)
    xr.testing.assert_identical(loaded.state, learned.state)
    assert loaded.claims == learned.claims


def test_overwriting_is_on_request_and_keeps_other_files(learned, learned_folder, tmp_path):
    folder = shutil.copytree(learned_folder, tmp_path / "é copy")
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        learned.save(folder)
    learned.save(folder, overwrite=True)
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(28, "No space left"), SimulationError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_save_changes_nothing(learned, learned_folder, tmp_path, failure, raised):
    def fail(data, folder):
        raise failure

    failing = replace(learned, draw=None, writers=[fail])
    old = shutil.copytree(learned_folder, tmp_path / "old")
    before = {file.name: file.read_bytes() for file in old.iterdir()}
    for folder in (old, tmp_path / "new"):
        with pytest.raises(raised):
            failing.save(folder, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["old"]
    assert {file.name: file.read_bytes() for file in old.iterdir()} == before


def test_damaged_foreign_and_newer_results_are_refused(learned_folder, tmp_path):
    file = tmp_path / "result.nc"
    with pytest.raises(InputError, match="not a result folder"):
        triloop.load(tmp_path)
    file.write_bytes((learned_folder / "result.nc").read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        triloop.load(tmp_path)
    xr.Dataset({"x": 1}).to_netcdf(file, engine="h5netcdf")
    with pytest.raises(InputError, match="not a triloop result"):
        triloop.load(tmp_path)
    shutil.copy(learned_folder / "result.nc", file)
    with h5py.File(file, "r+") as saved:
        saved.attrs["format_version"] = 2
    with pytest.raises(InputError, match="format 2"):
        triloop.load(tmp_path)
