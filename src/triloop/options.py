"""The options of a run, from which `run`, `sweep` and the command line all take theirs."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

_Verb = TypeVar("_Verb", bound=Callable[..., Any])


@dataclass(frozen=True)
class Option:
    name: str
    in_python: str
    """Its types, as a docstring gives them."""
    on_the_command_line: Any
    """Its type there, or None if it has no flag."""
    help: str
    form: str | None = None
    """How its text is written."""
    default: Any = None


OPTIONS = {
    it.name: it
    for it in (
        Option("preset", "str", str, "A named set of parameters; the protocol's first by default."),
        Option("config", "path or mapping", Path, "A TOML file of parameters. Others win over it."),
        Option("seed", "int", int, "The seed of all random numbers; 0 by default."),
        Option("subjects", "int", int, "How many independent networks to simulate."),
        Option("from_", "path or Result", Path, "A result to continue from."),
        Option(
            "lesion",
            "str, list of str or mapping",
            list[str],
            "Remove a population or a pathway, or a share of it.",
            "NAME[=SHARE][@START:STOP]",
        ),
        Option(
            "stimulate",
            "str, list of str or mapping",
            list[str],
            "Add an input to a population or a port.",
            "NAME=AMPLITUDE[@START:STOP]",
        ),
        Option(
            "then",
            "str, list of str or mapping",
            list[str],
            "Change a parameter from a trial on.",
            "KEY=VALUE",
        ),
        Option("from_trial", "int", int, "The trial at which lesions, stimuli and changes begin."),
        Option(
            "record",
            "str or list of str",
            list[str],
            "Record a variable at every time step of the recorded trials.",
            "PART.VARIABLE",
        ),
        Option(
            "record_spikes",
            "str, list of str or mapping",
            list[str],
            "Record the spike times of a population, or of some of its cells, in those trials.",
            "PART[=FIRST-LAST]",
        ),
        Option(
            "record_trials",
            "int, str or list of int",
            str,
            "The trials to record; the run's first by default.",
            "N,FIRST-LAST|all",
        ),
        Option("control", "str", str, "Run one of the protocol's controls."),
        Option("adapt", "callable", None, "Takes the circuit, and returns a changed one."),
        Option("engine", "str", str, "native (the default), standalone or numpy."),
        Option("jobs", "int", int, "Cores to use; by default all that the machine or job allows."),
        Option("quick", "bool", bool, "A short run, to see that all works.", default=False),
        Option(
            "overwrite",
            "bool",
            bool,
            "Replace an earlier result. Files that triloop did not write are kept.",
            default=False,
        ),
    )
}


def with_options(verb: _Verb) -> _Verb:
    """Lists the options in the signature of a function that takes them as `**keywords`, and in the
    place of "{options}" in its docstring."""
    signature = inspect.signature(verb)
    *own, keywords = signature.parameters.values()
    shared = [
        inspect.Parameter(it.name, keywords.KEYWORD_ONLY, default=it.default)
        for it in OPTIONS.values()
    ]
    vars(verb)["__signature__"] = signature.replace(parameters=[*own, *shared, keywords])
    entries = (
        f"{it.name} : {it.in_python}, optional\n    {it.help}"
        + (f' As text, it is "{it.form}".' if it.form else "")
        for it in OPTIONS.values()
    )
    verb.__doc__ = inspect.cleandoc(verb.__doc__ or "").replace("{options}", "\n".join(entries))
    return verb
