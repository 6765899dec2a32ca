import numpy as np
import pandas as pd
import pytest

import triloop
from triloop import InputError
from triloop.tasks.networks.labelled import digits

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
    "excel's sep line": "sep=;\n" + table("{};{};{}"),
    "units": CLEAN.replace("type\n", "type\nµm,Hz,\n"),
    "spaces after commas": table("{}, {}, {}", ("mean width", "firing rate", "type")),
    "numbered columns": table(header=(400, 410, "type")),
    "remarks": table("{},{},{},", ("width", "rate", "type,remark")).replace(
        "-600,PV,", '-600,PV,"leaky,\nsee notes"'
    ),
}
FRAME = pd.DataFrame(FEATURES, columns=["width", "rate"]).assign(type=[row[2] for row in ROWS])
FILTERED = FRAME.set_axis([0, 1, 3, 4, 6, 9, 10, 12])
R_ROWS = "".join(f'"{2 * k + 1}" {a} {b} "{c}"\n' for k, (a, b, c) in enumerate(ROWS))
TABLES |= {
    "row index": FILTERED.to_csv(),
    "row index reset": FILTERED.reset_index().to_csv(index=False),
    "row index read back": FILTERED.reset_index(names="Unnamed: 0").to_csv(),
    "row ids": FILTERED.reset_index(names="cell_id").to_csv(index=False),
    "rows of write.table": '"width" "rate" "type"\n' + R_ROWS,
    "rows of write.csv": '"","width","rate","type"\n' + R_ROWS.replace(" ", ","),
    "rows of read.csv": "X,width,rate,type\n" + R_ROWS.replace(" ", ","),
    "rows without quotes": table("{}\t{}\t{}", rows=[(f"c{a}\t{a}", b, c) for a, b, c in ROWS]),
}


def parameters(tmp_path, text, label="Type", **options):
    (tmp_path / "cells.csv").write_bytes(text.encode(options.get("encoding", "utf-8")))
    options |= {"data": tmp_path / "cells.csv", "label": label}
    return triloop.describe("compare-learners", **options).circuit.resolved


def read(*args, **options):
    return parameters(*args, **options).table()


@pytest.mark.parametrize("name", TABLES)
def test_tables_as_people_save_them(tmp_path, name):
    found = read(tmp_path, TABLES[name])
    assert found.features.tolist() == FEATURES
    assert (found.labels.tolist(), found.classes) == ([0] * 4 + [1] * 4, ("PV", "SST"))
    assert ("of row names" in found.note) == name.startswith("row")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("2.5", "2.S"), "row 4, column 'width' has '2.S'"),
        (CLEAN.replace("0.5", "inf"), "row 2, column 'width' has 'inf'"),
        (CLEAN.replace("2.5", "1e999"), "row 4, column 'width' has '1e999'"),
        (CLEAN.replace("2.5", '"2,5"'), "row 4, column 'width' has '2,5', but the table's decimal"),
        (CLEAN.replace("2.5", "2,5"), "line 4 has more cells"),
        (CLEAN.replace("-600,PV", "-600"), r"'PV' .* has 3 .*missing value \(in 'type'\): 4"),
        (CLEAN.replace("-600,PV", "-600,VIP") + "9.5,1,PV", "'VIP' in column 'type' has 1"),
        (CLEAN.replace("-600", '"-600\nHz"'), "row 4, column 'rate' has '-600 Hz'"),
        (CLEAN.replace("-600,", '-600,"'), "line 4 has a quotation mark"),
        (CLEAN.replace("-600,", '-600,"').replace("-900,PV", '-900,PV"'), "line 4 has a quot"),
        (CLEAN.replace(".5,", ".5 µm,"), "row 2, column 'width' has '0.5 µm'"),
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
    assert [read(tmp_path, text, decimal=mark).features[4, 1] for mark in ("point", "comma")] == [
        -1200,
        -1.2,
    ]
    with pytest.raises(InputError, match="decimal mark is the other"):
        read(tmp_path, CLEAN, decimal="comma")
    with pytest.raises(InputError, match="label=NAME"):
        read(tmp_path, CLEAN, None)
    assert read(tmp_path, CLEAN.replace("type", "Class"), None).classes == ("PV", "SST")
    assert read(tmp_path, CLEAN.replace("2.5", "?"), ignore=("Width",)).features.shape == (8, 1)


@pytest.mark.parametrize("gap", ["NA,NA,PV", "1.5,,PV", "NaN,3,PV", "1.5,3,", "1.5,3", "?,3,n/a"])
def test_a_row_with_a_missing_value_is_left_out_and_named(tmp_path, gap):
    found = parameters(tmp_path, CLEAN.replace("2.5", f"{gap}\n2.5"))
    assert found.table().features.tolist() == FEATURES
    assert "8 rows" in found.notes()[0] and found.notes()[0].endswith("): 4.")


@pytest.mark.parametrize("truths", [("False", "True"), ("FALSE", "TRUE"), ("no", "yes")])
def test_truths_are_features(tmp_path, truths):
    rows = [(a, truths[k % 2], c) for k, (a, _, c) in enumerate(ROWS)]
    assert read(tmp_path, table(rows=rows)).features[:, 1].tolist() == [0, 1] * 4


def test_a_table_without_a_header_loses_no_row(tmp_path):
    text = CLEAN.partition("\n")[2].replace("PV", "1").replace("SST", "3")
    assert read(tmp_path, text, label=3).features.tolist() == FEATURES
    assert read(tmp_path, text, label=3, ignore=1).features.shape == (8, 1)
    assert read(tmp_path, text, label=1).features.tolist() == FEATURES
    with pytest.raises(InputError, match="in column 1 has 1 of the 8 rows"):
        read(tmp_path, text.replace(",1\n", ",7\n"), label=1)
    with pytest.raises(InputError, match="both a heading and a label"):
        read(tmp_path, text.replace(",1\n", ",target\n"), label=None)
    assert read(tmp_path, "0,1,2\n" + text, label=2).features.tolist() == FEATURES


@pytest.mark.parametrize("classes", [("AA", "Aa", "aa"), ("1.1", "1.10", "1.2"), ("+", "-", "Na")])
def test_labels_that_recur_are_classes_of_their_own(tmp_path, classes):
    found = read(tmp_path, table(rows=[(k / 4, k % 5, classes[k % 3]) for k in range(12)]))
    assert (found.classes, found.labels.tolist()) == (classes, [0, 1, 2] * 4)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_text_is_decoded_strictly(tmp_path, encoding):
    text = table("{}\t{}\t{}").replace("PV", "ä").replace("SST", "ö")
    assert len(read(tmp_path, text, encoding=encoding).classes) == 2
    with pytest.raises(InputError, match=r"not UTF-8 text.*encoding="):
        triloop.describe("compare-learners", data=tmp_path / "cells.csv", label="type")


def test_a_split_is_stratified_and_the_test_rows_do_not_set_the_scale():
    data = digits()
    train, test = data.split(np.random.default_rng(500))
    assert (len(train), len(test)) == (1347, 450)
    np.testing.assert_allclose(test.targets.sum(axis=0), np.bincount(data.labels) / 4, atol=1)
    unclipped = abs(train.inputs).max(axis=0) < 3
    assert abs(train.inputs.mean(axis=0)[unclipped]).max() < 1e-12
    assert abs(test.inputs.mean(axis=0)[unclipped]).max() > 0.01
    assert not set(map(bytes, train.inputs)) & set(map(bytes, test.inputs))
