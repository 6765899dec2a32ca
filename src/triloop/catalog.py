"""Finding protocols: the built-in ones by name, and a user's by its file."""

import hashlib
import os
import re
import runpy
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from triloop.core.errors import InputError, require_known
from triloop.core.paths import cache_folder, user_path
from triloop.core.threads import import_brian2_in_any_thread

if TYPE_CHECKING:
    from triloop.experiment import Protocol

_BUILT_IN = {
    "acdc-learn": ("acdc.learn", "Learn the order and the timing of a sequence of actions"),
    "acdc-shift": ("acdc.shift", "Start a learned sequence earlier or later"),
    "acdc-rescale": ("acdc.rescale", "Play it faster or slower by the gain on Go"),
    "acdc-rhythm": ("acdc.rhythm", "Play it in a rhythm that was never trained"),
    "acdc-sustain": ("acdc.sustain", "Hold an action by weakening its NoGo unit"),
    "acdc-variability": ("acdc.variability", "Add noise: longer intervals vary more"),
    "acdc-dynamics": ("acdc.dynamics", "Attractors in cortex, and which weights carry the order"),
    "acdc-song": ("acdc.song", "Learn 16 notes, then play them as a bossa nova; with sound"),
    "td-prediction": ("striatum.td_prediction", "The critic's synapses against exact values"),
    "dopamine-conditioning": (
        "striatum.dopamine_conditioning",
        "The dopamine burst moves from reward to cue",
    ),
    "conditioning": ("striatum.conditioning", "A conditioning design of your own, given as data"),
    "blocking": ("striatum.blocking", "Blocking, and unblocking by dopamine stimulation"),
    "extinction": ("striatum.extinction", "Dopamine stimulation keeps a response from extinction"),
    "dopamine-window": (
        "striatum.dopamine_window",
        "When dopamine must come to strengthen a synapse",
    ),
    "distal-reward": (
        "striatum.distal_reward",
        "One synapse in 100,000 earns a reward seconds later",
    ),
    "actor-critic": ("action.actor_critic", "Learn to act in a grid, a bandit or a Gymnasium task"),
    "delayed-response": ("action.delayed_response", "Choose by the memory of a cue"),
    "devaluation": ("action.devaluation", "Training makes a habit, and a lesion prevents it"),
    "two-step": ("action.two_step", "Model-free and model-based choice in one task"),
    "latent-learning": (
        "action.latent_learning",
        "Learn a maze without reward, and replan round a block",
    ),
    "pursuit": ("cerebellum.pursuit", "One complex spike changes the next eye movement"),
    "eyeblink": ("cerebellum.eyeblink", "A Purkinje pause and a blink, timed to the puff"),
    "vor": ("cerebellum.vor", "The vestibulo-ocular reflex adapts its gain and phase"),
    "granule-expansion": (
        "cerebellum.granule_expansion",
        "Why a granule cell has about four inputs",
    ),
    "delta-rule": ("networks.delta_rule", "The delta rule against its exact results"),
    "xor": ("networks.xor", "What a perceptron cannot learn, and hidden units can"),
    "feedback-alignment": ("networks.feedback_alignment", "Random feedback teaches hidden units"),
    "temporal-credit": (
        "networks.temporal_credit",
        "A local trace against backpropagation through time",
    ),
    "compare-learners": (
        "networks.compare_learners",
        "Four learners on digits, or on a table of your own",
    ),
    "acdc-dopamine": ("coupled.acdc_dopamine", "Hypothesis: ACDC's timing from reward alone"),
    "three-loops": (
        "coupled.three_loops",
        "Hypothesis: cortex, striatum and cerebellum in one task",
    ),
}

VARIANTS = {
    **dict.fromkeys(list(_BUILT_IN)[:8], ("paper",)),
    "dopamine-conditioning": ("spiking",),
    "distal-reward": ("settled",),
}
"""The presets that a report runs beside each protocol's first."""


def list_protocols() -> list[dict[str, str]]:
    """The name and a summary of each built-in protocol.

    Returns
    -------
    list of dict
        Each has a `name` and a `summary`.
    """
    return [{"name": name, "summary": summary} for name, (_, summary) in _BUILT_IN.items()]


def get_protocol(name: "str | os.PathLike[str] | Protocol") -> "Protocol":
    """A built-in protocol by name, or the one that a Python file names `protocol`.

    Parameters
    ----------
    name : str, path or Protocol
        A protocol is returned as it is.

    Returns
    -------
    Protocol
    """
    import_brian2_in_any_thread()
    if not isinstance(name, str | os.PathLike):
        from triloop.experiment import Protocol

        if not isinstance(name, Protocol):
            raise InputError(
                f"A protocol is a name, a Python file or a Protocol, got {name!r:.80}."
            )
        return name
    if Path(name).suffix == ".py":
        return _from_file(user_path(name, "The protocol"))
    require_known("protocol", str(name), _BUILT_IN)
    found: Protocol = import_module(f"triloop.protocols.{_BUILT_IN[str(name)][0]}").protocol
    return found


def remembered(file: Path) -> str:
    """The key under which a user's file is noted in their cache. A result holds only that key, so
    that no result from elsewhere can name code to run."""
    key = hashlib.sha256(os.fsencode(file)).hexdigest()[:24]
    with suppress(OSError):
        (folder := cache_folder() / "protocols").mkdir(parents=True, exist_ok=True)
        (folder / key).write_bytes(os.fsencode(file))
    return key


def recalled(key: str) -> Path | None:
    """The file that was `remembered` under this key, if it still exists."""
    with suppress(OSError):
        if re.fullmatch("[0-9a-f]{24}", key):
            file = Path(os.fsdecode((cache_folder() / "protocols" / key).read_bytes()))
            return file if file.is_file() else None
    return None


def _from_file(file: Path) -> "Protocol":
    from triloop.experiment import Protocol

    if not file.is_file():
        raise InputError(f"There is no file {file}.")
    found = runpy.run_path(str(file)).get("protocol")
    if not isinstance(found, Protocol):
        raise InputError(f"{file} must define a Protocol that is named protocol.")
    return replace(found, file=file.absolute())
