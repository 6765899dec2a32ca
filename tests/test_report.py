"""The report: what its page says, and that one failure does not stop it."""

import json
import re
from importlib.resources import files

import triloop
from triloop.catalog import VARIANTS
from triloop.reproducing.page import deviations, published, write_page

NAMES = [entry["name"] for entry in triloop.list_protocols()]


def test_the_page_has_claims_controls_files_and_failures(tmp_path):
    (tmp_path / "delta-rule").write_text("A file in the place of its folder.")
    only = ["blocking", "delta-rule", "dopamine-window"]
    report = triloop.reproduce(tmp_path, only=only, seed=530, overwrite=True)
    assert [entry.finished for entry in report.entries] == [True, True, False]
    assert report.count(True) == 6 and "delta-rule" in report.failures[0]
    page = report.page.read_text()
    assert page.count("✓ holds") == page.count("✓ fails") == 6
    assert "triloop run blocking --seed 530" in page and "0.3 to 2 s" in page
    for link in re.findall(r'(?:src|href)="([^#"][^"]*)"', page):
        assert link == "data:," or (tmp_path / link).is_file(), link

    report.entries[0].notes = ["<script>"]
    write_page(report)
    assert "<script>" not in report.page.read_text()


def test_every_protocol_has_its_deviations_and_its_audit():
    held = json.loads((files("triloop.protocols") / "audit.json").read_text())["held"]
    variants = [f"{name}-{preset}" for name, presets in VARIANTS.items() for preset in presets]
    assert sorted(deviations()) == sorted(NAMES)
    assert sorted(held) == sorted(NAMES + variants)
    for name, values in published().items():
        assert set(values) <= set(held[name]), name
