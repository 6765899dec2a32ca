"""Conditioning designs as data: groups, their phases, and trials such as "30 AX+ p=0.5"."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from triloop.core.errors import InputError, require_known

Design = dict[str, dict[str, tuple[str, ...]]]
"""The trials of each phase of each group."""

MOST_TRIALS = 100_000
STIMULATIONS = ("paired", "unpaired")
_TRIAL = re.compile(r"(?:(\d+)\s*)?([A-Z]+)\s*([-+?−])((?:\s+\w+\s*=\s*\S+)*)")
# Names end up in figures and in spreadsheets, where = and $ would be taken for code.
_NAME = re.compile(r"\w[\w ,.+-]{0,39}")


@dataclass(frozen=True)
class Kind:
    """Trials of one kind. The outcome is + for a reward, - for none and ? for a probe."""

    count: int
    cues: str
    outcome: str
    p: float = 1.0
    size: float = 1.0
    stimulate: str = ""

    @property
    def label(self) -> str:
        return self.cues + self.outcome

    def count_given(self, count: int | None) -> int:
        """`count` replaces the design's own, except for probes."""
        return self.count if count is None or self.outcome == "?" else count


@dataclass(frozen=True)
class Presentation:
    phase: str
    kind: Kind
    reward: float


def parse_kind(text: str) -> Kind:
    match = _TRIAL.fullmatch(text.strip())
    if not match:
        raise InputError(
            f"Cannot read the trials {text!r}. Write a count, the cues in capitals and + (reward), "
            "- (none) or ? (probe), as in '30 AX+', and then any of p=, size= and stimulate=."
        )
    options: dict[str, Any] = {}
    for name, value in re.findall(r"(\w+)\s*=\s*(\S+)", match[4]):
        require_known(f"option, in {text!r},", name, ("p", "size", "stimulate"))
        if name == "stimulate":
            require_known("stimulation", value, STIMULATIONS)
        elif match[3] != "+":
            raise InputError(f"In {text!r}, {name}= is about a reward, and these trials have none.")
        elif not re.fullmatch(r"\d*\.?\d+", value) or float(value) > (1 if name == "p" else 100):
            raise InputError(f"In {text!r}, p must be from 0 to 1, and size from 0 to 100.")
        options[name] = value if name == "stimulate" else float(value)
    cues = "".join(dict.fromkeys(match[2]))
    return Kind(int(match[1] or 1), cues, match[3].replace("−", "-"), **options)


def checked(design: Any) -> Design:
    """A design with each phase as a tuple of texts. A text may list several, with commas."""
    if not design or not isinstance(design, Mapping):
        raise InputError("A design is a TOML file or a dict of groups, each a dict of phases.")
    result: Design = {}
    for group, phases in design.items():
        if not phases or not isinstance(phases, Mapping):
            raise InputError(f"The group {group!r} must list its phases, as in training = '30 A+'.")
        for name in (group, *phases):
            if not _NAME.fullmatch(str(name)):
                raise InputError(f"The name {name!r} must be up to 40 letters, digits and spaces.")
        result[group] = {
            phase: tuple(
                part.strip()
                for text in (texts if isinstance(texts, list | tuple) else [texts])
                for part in str(text).split(",")
            )
            for phase, texts in phases.items()
        }
        total = trial_count({group: result[group]})
        if not 0 < total <= MOST_TRIALS:
            raise InputError(
                f"The group {group!r} has {total:,} trials; it needs 1 to {MOST_TRIALS:,}."
            )
    return result


def require_no_words(design: Design) -> None:
    """Each letter is a cue, so TONE and NOTE would be one compound, and share a cue with LIGHT."""
    texts = [text for phases in design.values() for phase in phases.values() for text in phase]
    written = [match[2] for match in map(_TRIAL.fullmatch, texts) if match]
    plain = {cue for cues in written if len(cues) <= 2 for cue in cues}
    for cues in written:
        ordered = "".join(sorted(set(cues)))
        if len(ordered) < len(cues) or (cues != ordered and not plain.issuperset(cues)):
            raise InputError(
                f"{cues} may be the name of one cue, or a compound of {', '.join(ordered)}. A cue "
                f"is a single letter: write {cues[0]} for one cue, or {ordered} for the compound."
            )


def _kinds(design: Design) -> list[Kind]:
    return [
        parse_kind(text)
        for phases in design.values()
        for phase in phases.values()
        for text in phase
    ]


def cues_of(design: Design) -> str:
    return "".join(sorted({cue for kind in _kinds(design) for cue in kind.cues}))


def stimulates(design: Design) -> bool:
    return any(kind.stimulate for kind in _kinds(design))


def trial_count(design: Design, count: int | None = None) -> int:
    return sum(kind.count_given(count) for kind in _kinds(design))


def rewarded(rng: np.random.Generator, count: int, p: float) -> np.ndarray:
    """As an experimenter would: the share p of the trials, to the nearest, in random order."""
    return rng.permutation(count) < p * count - 0.5


def schedule(
    phases: Mapping[str, tuple[str, ...]], rng: np.random.Generator, count: int | None = None
) -> list[Presentation]:
    """One subject's trials, shuffled within each phase."""
    trials: list[Presentation] = []
    for phase, texts in phases.items():
        block = [
            Presentation(phase, kind, kind.size * float(paid and kind.outcome == "+"))
            for kind in map(parse_kind, texts)
            for paid in rewarded(rng, kind.count_given(count), kind.p)
        ]
        trials += [block[k] for k in rng.permutation(len(block))]
    return trials
