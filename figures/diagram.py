"""A circuit's populations in a column, in the order of their update, and its pathways as arcs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Rectangle
from matplotlib.path import Path

from triloop.figures.style import BLUE, GREY, ORANGE, page

ROW_INCHES = 0.34
_KINDS: dict[str, dict[str, Any]] = {
    "learns": {"color": ORANGE, "lw": 1.5},
    "fixed": {"color": BLUE, "lw": 0.8},
    "copies or teaches": {"color": GREY, "lw": 0.6, "ls": (0, (3, 2))},
}


@dataclass(frozen=True)
class Link:
    source: str
    target: str
    kind: str
    label: str = ""
    inhibits: bool = False


def diagram(boxes: dict[str, str], links: Sequence[Link]) -> Figure:
    """`boxes` has each population's label. Forward links run on the right."""
    row = {name: -k for k, name in enumerate(boxes)}
    figure = page(0.6 + ROW_INCHES * len(boxes))
    axes = figure.subplots()
    axes.set(xlim=(-10, 10), ylim=(0.4 - len(boxes), 0.6))
    axes.set_axis_off()
    for name, label in boxes.items():
        axes.add_patch(Rectangle((-2.6, row[name] - 0.36), 5.2, 0.72, fc="0.94", ec="0.3", lw=0.5))
        axes.text(0, row[name], label, ha="center", va="center", size=7)
    longest = max((abs(row[it.source] - row[it.target]) for it in links), default=1) or 1
    drawn: dict[tuple[str, str], int] = {}
    for link in dict.fromkeys(links):
        start, end = row[link.source], row[link.target]
        side = 1 if end < start else -1
        earlier = drawn[link.source, link.target] = drawn.get((link.source, link.target), -1) + 1
        reach = 1.0 + 6.5 * (abs(start - end) / longest) ** 0.7 + 0.5 * earlier
        gap = -0.18 * side
        points = [
            (2.6, start + gap),
            (2.6 + reach, start + gap),
            (2.6 + reach, end - gap),
            (2.6 + 0.15 * link.inhibits, end - gap),
        ]
        curve = Path([(side * x, y) for x, y in points], [Path.MOVETO, *[Path.CURVE4] * 3])
        head = "|-|, widthA=0, widthB=0.45" if link.inhibits else "-|>"
        axes.add_patch(
            FancyArrowPatch(path=curve, arrowstyle=head, mutation_scale=7, **_KINDS[link.kind])
        )
        if link.label:
            box = {"fc": "w", "lw": 0, "pad": 0.6, "alpha": 0.85}
            place = side * (2.75 + 0.75 * reach), (start + end) / 2
            axes.text(
                *place,
                link.label,
                ha="left" if side > 0 else "right",
                va="center",
                size=6,
                bbox=box,
            )
    keys = [Line2D([], [], label=kind, **style) for kind, style in _KINDS.items()]
    keys.append(
        Line2D([], [], color=BLUE, ls="", marker=r"$\dashv$", ms=7, mew=0, label="inhibits")
    )
    figure.legend(handles=keys, loc="outside lower center", ncols=4, frameon=False, fontsize=6.5)
    return figure
