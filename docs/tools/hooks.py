"""For MkDocs: the pages and pictures that live outside docs/, and those made from the code."""

import json
import re
from importlib import import_module
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File

import triloop

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
BORROWED = {
    ROOT / "README.md": "index.md",
    ROOT / "CONTRIBUTING.md": "contributing.md",
    ROOT / "CHANGELOG.md": "changelog.md",
    ROOT / "protocols" / "deviations.md": "deviations.md",
    DOCS / "tutorial.ipynb": "tutorial.md",
}
PUBLIC = (
    "triloop",
    "triloop.experiment",
    "triloop.tasks.acdc",
    "triloop.tasks.action",
    "triloop.tasks.cerebellum",
    "triloop.circuits",
    "triloop.plasticity",
    "triloop.figures.spikes",
    "triloop.engine",
)
RETURNED = (
    "core.result.Result",
    "core.sweep_result.SweepResult",
    "describing.description.Description",
    "reproducing.report.Report",
)


def on_files(files: Any, config: Any) -> Any:
    def add(name: str, **source: Any) -> None:
        if there := files.get_file_from_path(name):
            files.remove(there)
        files.append(File.generated(config, name, **source))

    def relinked(match: re.Match[str], page: Path) -> str:
        target = (page.parent / match[2]).resolve()
        if target in BORROWED or target.parent == DOCS:
            return f"[{match[1]}]({BORROWED.get(target, target.name)}{match[3]})"
        if target.suffix != ".png":
            return match[1]
        add(target.name, abs_src_path=str(target))
        return f"[{match[1]}]({target.name})"

    for page, name in (BORROWED | {page: page.name for page in DOCS.glob("*.md")}).items():
        text = _notebook(page) if page.suffix == ".ipynb" else page.read_text()
        text = re.sub(
            r"\[([^\]]*)\]\((?!http)([^)#]+)([^)]*)\)", lambda m, p=page: relinked(m, p), text
        )
        text = re.sub(r"<!-- equations of (\S+) -->", lambda match: _equations(match[1]), text)
        add(name, content=text.replace("<!-- reference -->", "\n\n".join(_reference())))
    return files


def _notebook(file: Path) -> str:
    cells = [
        (cell["cell_type"], "".join(cell["source"]))
        for cell in json.loads(file.read_text())["cells"]
    ]
    return "\n\n".join(
        f"```python\n{text}\n```" if kind == "code" else text for kind, text in cells
    )


def _equations(protocol: str) -> str:
    _, _, rest = triloop.describe(protocol).markdown().partition("\n\n")
    return f"## All equations of `{protocol}`\n\n" + re.sub(r"^##", "###", rest, flags=re.M)


def _reference() -> list[str]:
    """The directives from which mkdocstrings lists the docstrings."""
    blocks, listed = [], set()
    for module in map(import_module, PUBLIC):
        blocks.append(f"## {module.__name__}")
        blocks += [f"::: {module.__name__}.{name}" for name in module.__all__ if name not in listed]
        listed.update(module.__all__)
    return [*blocks, "## What those return", *(f"::: triloop.{path}" for path in RETURNED)]
