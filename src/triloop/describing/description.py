"""A protocol's model in words and as a diagram, generated from the model itself."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from triloop.catalog import get_protocol
from triloop.circuits import Circuit, Pathway
from triloop.core.errors import InputError
from triloop.core.paths import user_path
from triloop.core.threads import GLOBAL_STATE
from triloop.experiment.protocol import Protocol
from triloop.running.request import resolve

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = ("name", "value", "meaning", "source")
Part = tuple[str, list[str]]
"""A heading, and the lines under it."""


@dataclass(frozen=True, repr=False)
class Description:
    """What `describe` returns. Print it, or `save` it for a methods section.

    Attributes
    ----------
    protocol : Protocol
    preset : str
    circuit : Circuit
        The circuit with every change that was asked for.
    """

    protocol: Protocol
    preset: str
    circuit: Circuit

    @property
    def title(self) -> str:
        """The protocol's name and preset."""
        return f"{self.protocol.name}, preset {self.preset}"

    def __rich_console__(self, *_: Any) -> Iterator[RenderableType]:
        yield Text(f"{self.title} (presets: {', '.join(self.protocol.presets)})", "bold")
        yield _heading("Diagram (═ learns, ⊣ inhibits, ┄ copies or teaches)")
        yield Text("\n".join(self._branches()))
        for heading, parts in self._sections().items():
            yield _heading(heading)
            for about, lines in parts:
                yield Text(about, "bold")
                yield Padding(Text("\n".join(lines)), (0, 0, 0, 4), expand=False)
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
        for heading in _COLUMNS:
            table.add_column(heading, overflow="fold", no_wrap=heading == "name")
        for row in self._parameters():
            table.add_row(*map(Text, row))
        yield from (_heading("Parameters"), table, _heading("Controls"))
        for name, control in self.protocol.controls.items():
            yield Text(f"{name}: {control.description}")

    def __repr__(self) -> str:
        console = Console(width=110, color_system=None, force_jupyter=False, markup=False)
        with console.capture() as captured:
            console.print(self)
        return captured.get()

    def markdown(self, picture: str | None = None) -> str:
        """The description as Markdown.

        Parameters
        ----------
        picture : str, optional
            The file of the diagram, to link to.
        """
        step = self.circuit.anatomy.dt
        lines = [
            f"# {_escaped(self.title)}",
            f"Integrated by the Euler method, in steps of {step}.",
        ]
        if picture:
            lines.append(_picture_link(picture))
        for heading, parts in self._sections().items():
            lines.append(f"## {heading}")
            for about, equations in parts:
                lines += [f"**{_escaped(about)}**", "\n".join(f"    {it}" for it in equations)]
        rows = [_COLUMNS, ["---"] * 4, *([*map(_escaped, row)] for row in self._parameters())]
        lines += ["## Parameters", "\n".join(f"| {' | '.join(row)} |" for row in rows)]
        return "\n\n".join(lines) + "\n"

    def diagram(self) -> "Figure":
        """The populations and pathways, as a Matplotlib figure."""
        from triloop.figures.diagram import Link, diagram

        boxes = {
            name: f"{name} ({part.size:,}{', spiking' if part.threshold else ''})"
            for name, part in self.circuit.populations.items()
        }
        return diagram(boxes, [Link(*link) for link in self._links()])

    def save(self, file: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Write the description, and return its path.

        Parameters
        ----------
        file : path
            A .md file gets the diagram beside it. A .svg, .png or .pdf file is the diagram alone.
        overwrite : bool
            Replace the file.
        """
        import matplotlib

        path = user_path(file, "out")
        if path.suffix not in (".md", ".svg", ".png", ".pdf"):
            raise InputError(f"A description is saved as .md, .svg, .png or .pdf, not as {path}.")
        picture = path.with_suffix(".svg") if path.suffix == ".md" else path
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Choose another name, or add --overwrite.")
        try:
            link = _picture_link(picture.name).encode()
            is_ours = picture == path or (path.exists() and link in path.read_bytes())
            if picture.exists() and not is_ours:
                raise InputError(
                    f"{picture} exists and is not the diagram of {path}. Choose another name."
                )
            path.parent.mkdir(parents=True, exist_ok=True)
            with GLOBAL_STATE, matplotlib.rc_context({"svg.fonttype": "none"}):
                self.diagram().savefig(picture, dpi=200)
            if path != picture:
                path.write_text(self.markdown(picture.name), encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from error
        return path

    def _links(self) -> list[tuple[str, str, str, str, bool]]:
        anatomy = self.circuit.anatomy
        links = [
            (
                p.source,
                p.target_population,
                *(("learns", p.name) if p.rule else ("fixed", "")),
                _inhibits(p),
            )
            for p in anatomy.pathways
        ]
        for wire in anatomy.wires:
            source, target = (
                anatomy.parts[end.partition(".")[0]] for end in (wire.source, wire.target)
            )
            name = target.target_population if isinstance(target, Pathway) else target.name
            links.append((source.name, name, "copies or teaches", "", False))
        return list(dict.fromkeys(links))

    def _branches(self) -> Iterator[str]:
        links, width = self._links(), max(map(len, self.circuit.populations))
        for name in self.circuit.populations:
            own = [link for link in links if link[0] == name]
            for k, (_, target, kind, label, inhibits) in enumerate(own):
                fork = "──┬└├"[
                    (1 if len(own) == 1 else 2) if not k else 3 if k == len(own) - 1 else 4
                ]
                line = {"learns": "═", "fixed": "─"}.get(kind, "┄") * 3 + "▸⊣"[inhibits]
                yield f"{'' if k else name:>{width}} {fork}{line} {target}  {label}".rstrip()

    def _sections(self) -> dict[str, list[Part]]:
        (_, first), *later = self.circuit.timeline()
        sections = {
            "Populations, in update order": _populations(first),
            "Pathways": _pathways(first),
        }
        before = first
        for trial, changed in later:
            known = _populations(before) + _pathways(before)
            parts = _populations(changed) + _pathways(changed)
            sections[f"From trial {trial} on"] = [part for part in parts if part not in known]
            before = changed
        return sections

    def _parameters(self) -> Iterator[tuple[str, str, str, str]]:
        parameters = self.circuit.parameters
        values, defaults = self.circuit.resolved.as_json(), type(parameters)().as_json()
        for name, given in parameters.as_json().items():
            about: Any = type(parameters).model_fields[name]
            value = "auto" if values[name] is None else str(values[name]).replace("'", "")
            source = (about.json_schema_extra or {}).get("source", "the protocol")
            if given != defaults[name]:
                source = "this preset or run"
            elif given is None and values[name] is not None:
                value += " (auto)"
            yield (
                name,
                value if len(value) < 300 else f"{value[:300]}…",
                about.description or "",
                source,
            )


def describe(
    protocol: str | os.PathLike[str] | Protocol,
    /,
    preset: str | None = None,
    adapt: Callable[[Circuit], Circuit] | None = None,
    **parameters: Any,
) -> Description:
    """A protocol's diagram, populations, pathways, equations, parameters and controls.

    Parameters
    ----------
    protocol : str, path or Protocol
    preset, adapt, **parameters : optional
        As for `run`.

    Returns
    -------
    Description
    """
    chosen = get_protocol(protocol)
    chosen = chosen if adapt is None else chosen.adapted(adapt)
    request = resolve(chosen, parameters, preset)
    return Description(chosen, request.preset, request.circuit)


def _picture_link(name: str) -> str:
    return f"![Populations and pathways](<{name}>)"


def _heading(text: str) -> Text:
    return Text(f"\n{text}", "bold underline")


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_|<>\[\]&$])", r"\\\1", " ".join(text.split()))


def _inhibits(pathway: Pathway) -> bool:
    negative = (
        not callable(pathway.weight)
        and np.size(pathway.weight)
        and np.all(np.asarray(pathway.weight) < 0)
    )
    return bool(negative) or pathway.target.endswith(
        (".inhibition", ".inhibition_input", ".beaten")
    )


def _populations(circuit: Circuit) -> list[Part]:
    parts = []
    for name, population in circuit.populations.items():
        ports = [port.partition(".")[2] for port in circuit.ports if port.startswith(f"{name}.")]
        facts = [f"size {population.size}"]
        if ports:
            facts.append(f"ports {', '.join(ports)}")
        if population.dt is not None and population.dt != circuit.anatomy.dt:
            facts.append(f"time step {population.dt}")
        parts.append(_part(circuit, name, facts, population.parameters))
    return parts


def _pathways(circuit: Circuit) -> list[Part]:
    parts = []
    for name, pathway in circuit.pathways.items():
        rule = pathway.rule
        facts = [f"{pathway.source} → {pathway.target}"]
        facts.append(f"{rule.name}, {rule.citation}".strip(", ") if rule else "fixed")
        if pathway.has_many_delays:
            facts.append("a delay for each synapse")
        elif pathway.delay is not None:
            facts.append(f"delay {pathway.delay}")
        values = {f"{name}_{key}": value for key, value in rule.parameters.items()} if rule else {}
        parts.append(
            _part(circuit, name, facts, values | {"w at first" if rule else "w": pathway.weight})
        )
    return parts


def _part(circuit: Circuit, name: str, facts: Sequence[str], values: Any) -> Part:
    anatomy, lines = circuit.anatomy, circuit.assembly.equations(name)
    if known := [f"{k} = {v}" for k, v in values.items() if not callable(v) and np.size(v) <= 8]:
        lines.append(" ".join(f"with {', '.join(known)}".split()))
    if share := anatomy.lesions.get(name):
        lines.append(f"lesion of {100 * share:g}%")
    for share, start, stop in anatomy.lesion_windows.get(name, ()):
        lines.append(f"lesion of {100 * share:g}% from {start} to {stop}")
    for it in (it for it in anatomy.stimuli if it.target.startswith(f"{name}.")):
        size = it.amplitude if np.size(it.amplitude) <= 8 else "by unit"
        lines.append(f"{it.name}: amplitude {size} from {it.start} to {it.stop}")
    return f"{name}: {'; '.join(facts)}", lines
