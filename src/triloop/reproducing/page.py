"""The page of a report. It loads nothing but the files beside it."""

import json
import re
import tomllib
from datetime import date
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup

from triloop.catalog import list_protocols
from triloop.core.claims import Claim
from triloop.reproducing.report import Entry, Report
from triloop.running.carrying_out import versions

TITLE = "triloop: what is reproduced"
SEEDS_NEEDED = 0.95
"""The share of the audit's seeds on which a claim must hold to count as reproduced."""


def _text(name: str) -> str:
    return (files("triloop.protocols") / name).read_text("utf-8")


def deviations() -> dict[str, str]:
    """Markdown by protocol. A section is about the protocols that its heading has in backticks."""
    found: dict[str, str] = {}
    for heading, body in re.findall(r"^##+ (.*)\n((?:(?!##).*\n)*)", _text("deviations.md"), re.M):
        for name in re.findall(r"`(.*?)`", heading):
            found[name] = found.get(name, "") + body
    return found


def published() -> dict[str, dict[str, str]]:
    return tomllib.loads(_text("published.toml"))


def is_a_report(page: Path) -> bool:
    return page.is_file() and f"<title>{TITLE}</title>".encode() in page.read_bytes()


def write_page(report: Report) -> None:
    values, audit, differing = published(), json.loads(_text("audit.json")), deviations()
    markdown = MarkdownIt("js-default")

    def row(entry: Entry, claim: Claim) -> dict[str, Any]:
        held = audit["held"].get(entry.name, {}).get(claim.name)
        from_a_paper = re.search(r"\(\d{4}\)", claim.source)
        return {
            "claim": claim,
            "published": values.get(entry.name, values.get(entry.protocol, {})).get(claim.name)
            or ("direction only" if from_a_paper else "none"),
            "controlled": entry.controlled.get(claim.name, "not run"),
            "held": held,
            "shaky": held is not None and held < SEEDS_NEEDED * audit["seeds"],
        }

    summaries = {entry["name"]: entry["summary"] for entry in list_protocols()}
    sections = [
        {
            "entry": entry,
            "summary": summaries[entry.protocol],
            "rows": [row(entry, claim) for claim in entry.claims],
            "sounds": sorted(it.name for it in (report.page.parent / entry.name).glob("*.wav")),
            "deviations": Markup(markdown.render(differing.get(entry.protocol, ""))),
        }
        for entry in report.entries
    ]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = templates.get_template("report.html.j2").render(
        title=TITLE,
        report=report,
        sections=sections,
        seeds=audit["seeds"],
        versions=json.loads(versions()),
        today=date.today(),
    )
    unfinished = report.page.with_name(".unfinished.html")
    unfinished.write_text(page, encoding="utf-8")
    unfinished.replace(report.page)
