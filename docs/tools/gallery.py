"""Remakes the pictures of the docs: all of them, or those named."""

import contextlib
import io
import runpy
import sys
import tempfile
from pathlib import Path

from PIL import Image

import triloop

ROOT = Path(__file__).resolve().parents[2]
RUNS = {
    **{
        name: (name, {})
        for name in (
            *("acdc-learn", "actor-critic", "two-step", "eyeblink", "pursuit"),
            *("compare-learners", "acdc-dopamine", "three-loops"),
        )
    },
    "acdc-learn-paper": ("acdc-learn", {"preset": "paper"}),
    "dopamine-conditioning": ("dopamine-conditioning", {"preset": "spiking"}),
    "oja-cortex": (ROOT / "examples" / "oja_cortex.py", {}),
    "olive-lesion": (ROOT / "examples" / "olive_lesion.py", {"subjects": 2}),
    "granule-model": (ROOT / "examples" / "granule_model.py", {"subjects": 2}),
    **{
        name: (ROOT / "examples" / f"{name.replace('-', '_')}.py", {})
        for name in ("saccade-adaptation", "two-intervals", "reversal-learning")
    },
}
SCRIPTS = ("low-dopamine", "distributional-dopamine")
DIAGRAMS = {
    "acdc-diagram": "acdc-learn",
    "striatum-diagram": "dopamine-conditioning",
    "action-diagram": "latent-learning",
    "cerebellum-diagram": "eyeblink",
    "networks-diagram": "feedback-alignment",
}


def picture(name: str) -> bytes:
    if name in SCRIPTS:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            runpy.run_path(
                str(ROOT / "examples" / f"{name.replace('-', '_')}.py"), None, "__main__"
            )
            return Path(f"{name}.png").read_bytes()
    if name in DIAGRAMS:
        figure = triloop.describe(DIAGRAMS[name]).diagram()
    else:
        figure = triloop.run(RUNS[name][0], **RUNS[name][1]).figure()
    figure.savefig(buffer := io.BytesIO(), dpi=160)
    return buffer.getvalue()


if __name__ == "__main__":
    for name in sys.argv[1:] or (*RUNS, *SCRIPTS, *DIAGRAMS):
        image = Image.open(io.BytesIO(picture(name))).convert("RGB")
        small = image.quantize(128, dither=Image.Dither.NONE)
        small.save(ROOT / "figures" / "gallery" / f"{name}.png", optimize=True)
