"""Where a user's program changed a circuit, so that a mistake can be shown on its own line."""

import inspect
import linecache
import re
from collections.abc import Sequence
from dataclasses import dataclass

from triloop.circuits.anatomy import Anatomy, Pathway
from triloop.engine.model import EquationMistake


@dataclass(frozen=True)
class Origin:
    file: str
    line: int
    written: tuple[tuple[str, str], ...] = ()
    """Each part that was changed, with each line of text that it gained."""

    @classmethod
    def of_caller(cls) -> "Origin | None":
        """The place of the user's call, or None if the package itself made the call."""
        frame = inspect.currentframe()
        while frame and frame.f_globals.get("__name__", "").startswith("triloop.circuits"):
            frame = frame.f_back
        if not frame or frame.f_globals.get("__name__", "").startswith("triloop."):
            return None
        return cls(frame.f_code.co_filename, frame.f_lineno)

    def with_changes(self, old: Anatomy, new: Anatomy) -> "Origin":
        written = [
            (name, line)
            for name, part in new.parts.items()
            if (before := old.parts.get(name)) is not part
            for line in _lines(part)
            if line not in _lines(before)
        ]
        return Origin(self.file, self.line, tuple(written))


def _lines(part: object) -> list[str]:
    source = part.rule if isinstance(part, Pathway) else part
    kinds = ("equations", "each_step", "threshold", "reset", "per_trial", "on_pre", "on_post")
    blocks = [getattr(source, kind, None) or "" for kind in kinds]
    text = "\n".join(block if isinstance(block, str) else "\n".join(block) for block in blocks)
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def located(mistake: EquationMistake, origins: Sequence[Origin]) -> EquationMistake:
    """Add to a mistake the line of the user's program that is most likely behind it."""
    quoted = set(re.findall(r"""["']([A-Za-z]\w*)["']""", mistake.reason))

    def suspicion(part: str, line: str) -> tuple[bool, int]:
        words = set(re.findall(r"\w+", line))
        defined = set(re.findall(r"^d(\w+)/dt|^(\w*)", line)[0])
        return part == mistake.part, len(quoted & words) + 2 * len(quoted & defined)

    suspects = [
        (suspicion(part, line), place, origin, line)
        for place, origin in enumerate(origins)
        for part, line in origin.written
    ]
    suspects = [suspect for suspect in suspects if any(suspect[0])]
    if not origins or mistake.is_located:
        return mistake
    origin, equation = origins[-1], ""
    if suspects:
        *_, origin, equation = max(suspects, key=lambda suspect: suspect[:2])
    line = _line_of(equation, origin)
    shown = linecache.getline(origin.file, line).strip() or equation
    return EquationMistake(mistake.part, mistake.reason, f"{origin.file}, line {line}: {shown}")


def _line_of(equation: str, origin: Origin) -> int:
    """Find the line that holds an equation, which may lie away from the call that uses it."""
    lines = enumerate(linecache.getlines(origin.file), 1)
    holding = [n for n, text in lines if equation and equation in " ".join(text.split())]
    return min(holding, key=lambda n: abs(n - origin.line), default=origin.line)
