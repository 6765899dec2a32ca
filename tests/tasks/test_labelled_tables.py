import numpy as np
import pytest

from triloop import InputError
from triloop.tasks.labelled import digits
from triloop.tasks.labelled_table import read_labelled

ROWS = [(f"{k}.5", str(-300 * k), "PV" if k < 4 else "SST") for k in range(8)]
FEATURES = [[k + 0.5, -300 * k] for k in range(8)]


def table(form="{},{},{}", header=("width", "rate", "type"), rows=ROWS):
    return "\n".join(form.format(*cells) for cells in (header, *rows)) + "\n"


CLEAN = table()
TABLES = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.upper().replace("\n", "\r\n,,\r\n"),
    "european": table("{};{};{};").replace(".", ",").replace("-1200", "-1.200"),
    "title": "Cells by type, day 2\ntype\tcortical\n\n" + table("{}\t {}\t{}"),
    "quoted": table('"{}","{}","{}"').replace("-1200", "−1,200").replace("0.5", "5E-1"),
    "spaces": table("{}  {} {}"),
    "labels first": table("{2}|{0}|{1}").replace("PV|1", "pv |1"),
    "row names": table(
        "{},{},{},{}", ("", "width", "rate", "type"), [(f"c{r[0]}", *r) for r in ROWS]
    ),
    "row numbers": table(
        "{},{},{},{}", ("id", "a", "b", "type"), [(k, *r) for k, r in enumerate(ROWS)]
    ),
    "commented header": "# " + CLEAN,
    "header repeated": table(rows=ROWS[:3]) + table(rows=ROWS[3:]),
}


def read(tmp_path, text, label="Type", **options):
    (tmp_path / "cells.csv").write_bytes(text.encode())
    return read_labelled(tmp_path / "cells.csv", label, **options)


@pytest.mark.parametrize("name", TABLES)
def test_tables_as_people_save_them(tmp_path, name):
    found = read(tmp_path, TABLES[name])
    assert found.features.tolist() == FEATURES
    assert (found.labels.tolist(), found.classes) == ([0] * 4 + [1] * 4, ("PV", "SST"))
    assert ("left out" in found.note) == name.startswith("row")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("-600", ""), "row 4, column 'rate' is empty"),
        (CLEAN.replace("2.5", "2.S"), "row 4, column 'width' has '2.S'"),
        (CLEAN.replace("2.5", "NaN"), "row 4, column 'width' has 'NaN'"),
        (CLEAN.replace("2.5", "1e999"), "row 4, column 'width' has '1e999'"),
        (CLEAN.replace("2.5", '"2,5"'), "row 4, column 'width' has '2,5', but the table's decimal"),
        (CLEAN.replace("2.5", "2,5"), "line 4 has more cells"),
        (CLEAN.replace("-600,PV", "-600"), "row 4, column 'type' has no label"),
        (CLEAN.replace("-600,PV", "-600,VIP") + "9.5,1,PV", "'VIP' in column 'type' has 1"),
        (CLEAN.replace("-600", '"-600\nHz"'), "row 4 has a line break"),
        (CLEAN.replace("SST", "PV"), "one class only"),
        (CLEAN.replace("type", "kind"), "no columns named 'Type'. It has 'width', 'rate', 'kind'"),
        (CLEAN.replace("rate", "type"), "2 columns named"),
        (CLEAN.partition("\n")[2], "needs a header"),
        (table(rows=[]), "no rows"),
        ("", "empty"),
    ],
)
def test_wrong_tables_name_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_what_a_table_leaves_open_can_be_said(tmp_path):
    text = table("{};{};{}").replace(".5", "0").replace("-1200", "-1,200")
    with pytest.raises(InputError, match=r"row 6, column 'rate'.*decimal=point"):
        read(tmp_path, text)
    assert [read(tmp_path, text, decimal=mark).features[4, 1] for mark in ".,"] == [-1200, -1.2]
    with pytest.raises(InputError, match="label=NAME"):
        read(tmp_path, CLEAN, None)
    assert read(tmp_path, CLEAN.replace("type", "Class"), None).classes == ("PV", "SST")
    assert read(tmp_path, CLEAN.replace("2.5", "?"), ignore=("Width",)).features.shape == (8, 1)


def test_a_split_is_stratified_and_the_test_rows_do_not_set_the_scale():
    data = digits()
    train, test = data.split(np.random.default_rng(500))
    assert (len(train), len(test)) == (1347, 450)
    np.testing.assert_allclose(test.targets.sum(axis=0), np.bincount(data.labels) / 4, atol=1)
    unclipped = abs(train.inputs).max(axis=0) < 3
    assert abs(train.inputs.mean(axis=0)[unclipped]).max() < 1e-12
    assert abs(test.inputs.mean(axis=0)[unclipped]).max() > 0.01
    assert not set(map(bytes, train.inputs)) & set(map(bytes, test.inputs))
