"""For MkDocs: the pages and pictures that live outside docs/, and those made from the code."""

import inspect
import json
import re
import textwrap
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
PUBLIC = ("triloop", "triloop.circuits", "triloop.plasticity", "triloop.engine")
RETURNED = (
    "core.result.Result",
    "core.claims.Claim",
    "core.protocol.Protocol",
    "description.Description",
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
    blocks = []
    for module in map(import_module, PUBLIC):
        blocks.append(f"## {module.__name__}")
        blocks += [_entry(name, getattr(module, name)) for name in module.__all__]
    blocks.append("## What those return")
    for home, _, name in (path.rpartition(".") for path in RETURNED):
        blocks.append(_entry(name, getattr(import_module(f"triloop.{home}"), name)))
    return blocks


def _entry(name: str, thing: Any, level: str = "###") -> str:
    if not callable(thing):
        return f"{level} {name}\n\n`{thing!r}`"
    parts = [f"{level} {name}"]
    if inspect.isfunction(thing):
        own = [
            it.replace(annotation=it.empty) for it in inspect.signature(thing).parameters.values()
        ]
        call = re.sub(r"<function (\w+) at \w+>", r"\1", f"{name}{inspect.Signature(own)}")
        parts.append(textwrap.indent(textwrap.fill(call, 88, subsequent_indent="    "), "    "))
    # A dataclass without a docstring has its signature for one.
    text = inspect.getdoc(thing) or ""
    parts.append("" if text.startswith(f"{name}(") else text)
    if inspect.isclass(thing):
        fields = re.findall(
            r'^    (\w+): .*\n(?:    """((?s:.*?))""")?', inspect.getsource(thing), re.M
        )
        parts.append("\n".join(f"- `{field}` {' '.join(about.split())}" for field, about in fields))
        for method, function in vars(thing).items():
            if inspect.isfunction(function) and method[0] != "_":
                parts.append(_entry(f"{name}.{method}", function, "####"))
    return "\n\n".join(parts)
