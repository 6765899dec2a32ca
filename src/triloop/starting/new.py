"""A short, runnable file from which to write a protocol."""

import os
import re
import textwrap
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from triloop.catalog import get_protocol, list_protocols
from triloop.circuits import _equations as equations
from triloop.core.errors import InputError, require_known
from triloop.core.paths import user_path
from triloop.running.request import resolve

_TEMPLATE = '''\
"""A variant of {like}. Run this file, or give it to triloop run, sweep or describe.

{populations}
{pathways}
"""

import triloop


def hypothesis(circuit):
    strength = circuit.resolved.strength
    # Its own equation, to edit. `strength` is a parameter for --set and --vary.
    circuit = circuit.with_equation(
        {part!r},
        {equation!r},
        strength=strength,
    )
    # circuit = circuit.lesion({lesioned!r}, share=0.5)
    # circuit = circuit.from_trial(10, lambda later: later.lesion({lesioned!r}))
    # circuit = circuit.with_rule({plastic!r}, None)
    return circuit


protocol = triloop.get_protocol({like!r}).adapted(hypothesis, name={name!r}, strength=1.0)

if __name__ == "__main__":
    triloop.main(protocol)
'''


def new(
    file: str | os.PathLike[str],
    /,
    like: str | None = None,
    overwrite: bool = False,
    *,
    circuit: str | None = None,
) -> Path:
    """Write a short protocol that runs as it is, to edit. Returns its path.

    Parameters
    ----------
    file : path
        It ends in .py.
    like : str, optional
        A built-in protocol. The file is a variant of it, which gives the same until it is edited.
    overwrite : bool
        Replace the file.
    circuit : {"acdc", "striatum", "actor", "cerebellum", "network"}, optional
        In place of `like`. The file is a whole small experiment on that circuit.
    """
    path = user_path(file, "The file")
    if path.suffix != ".py":
        raise InputError(f"The file's name must end in .py, got {path}.")
    if path.stem in ("triloop", "brian2", "numpy", "xarray"):
        raise InputError(f"{path.name} would hide the package {path.stem}. Choose another name.")
    if (like is None) == (circuit is None):
        raise InputError(
            "Give either --circuit NAME for a new experiment, or --like PROTOCOL for a variant."
        )
    name = re.sub(r"[^\w-]", "-", path.stem)
    text = _experiment(str(circuit), name) if like is None else _variant(like, name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w" if overwrite else "x", encoding="utf-8") as written:
            written.write(text)
    except FileExistsError:
        raise InputError(f"{path} exists. Choose another name, or add --overwrite.") from None
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    return path


def _experiment(circuit: str, name: str) -> str:
    templates = {
        it.name.removesuffix(".py.txt"): it for it in (files(__package__) / "templates").iterdir()
    }
    require_known("circuit", circuit, sorted(templates))
    return templates[circuit].read_text("utf-8").replace('"NAME"', f'"{name}"')


def _variant(like: str, name: str) -> str:
    require_known("protocol", like, [entry["name"] for entry in list_protocols()])
    circuit = resolve(get_protocol(like), {}).circuit
    plastic = [pathway for pathway in circuit.pathways.values() if pathway.rule]
    texts = [(p.name, p.rule.equations) for p in plastic if p.rule]
    texts += [(p.name, p.equations) for p in circuit.populations.values()]
    lines = [(part, line) for part, text in texts for line in equations.lines(text).values()]
    # Scaling how fast a weight changes is the likeliest first edit.
    part, line = min(
        lines, key=lambda it: (not it[1].startswith("dw/dt"), "/dt" not in it[1], "=" not in it[1])
    )

    def listed(title: str, names: Iterable[str]) -> str:
        return textwrap.fill(f"{title}: {', '.join(names)}.", 96)

    text = _TEMPLATE.format(
        like=like,
        name=name,
        populations=listed("Populations", circuit.populations),
        pathways=listed("Pathways", circuit.pathways),
        part=part,
        equation=re.sub(r" = (.*) :", r" = strength * (\1) :", line, count=1),
        lesioned=plastic[0].source,
        plastic=plastic[0].name,
    )
    return text.replace("'", '"')
