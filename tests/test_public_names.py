"""What users import is documented, and its parameters are checked by mypy."""

import inspect
import re
from importlib import import_module

import pytest

from triloop.core.parameters import Parameters

MODULES = """triloop triloop.experiment triloop.circuits triloop.plasticity triloop.engine
triloop.tasks.acdc triloop.tasks.action triloop.tasks.cerebellum triloop.figures.spikes"""
RETURNED = """core.result.Result core.sweep_result.SweepResult describing.description.Description
reproducing.report.Report"""


def public():
    for module in map(import_module, MODULES.split()):
        yield from (getattr(module, name) for name in module.__all__)
    for home, _, name in (path.rpartition(".") for path in RETURNED.split()):
        yield getattr(import_module(f"triloop.{home}"), name)


def documented_things():
    for thing in public():
        is_ours = getattr(thing, "__module__", "").startswith("triloop")
        if not (is_ours and (inspect.isclass(thing) or inspect.isfunction(thing))):
            continue
        yield thing.__name__, thing
        bases = (
            thing.__mro__ if inspect.isclass(thing) and not issubclass(thing, Parameters) else ()
        )
        for base in (it for it in bases if it.__module__.startswith("triloop")):
            for name, member in vars(base).items():
                member = getattr(member, "__func__", member)
                is_code = inspect.isfunction(member) or hasattr(member, "__get__")
                if is_code and not name.startswith("_") and not inspect.ismemberdescriptor(member):
                    yield f"{base.__name__}.{name}", member


@pytest.mark.parametrize(
    ("name", "thing"),
    dict(documented_things()).items(),
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_a_public_name_has_a_docstring_that_lists_its_arguments(name, thing):
    text = inspect.cleandoc(thing.__doc__ or "")
    # A dataclass without a docstring has its signature for one.
    assert text and not text.startswith(f"{name}(")
    is_made_by_users = inspect.isclass(thing) and not issubclass(thing, Parameters | Exception)
    if inspect.isfunction(thing) or is_made_by_users:
        sections = re.findall(r"(?:Parameters|Attributes)\n-+\n((?:.+\n?)+)", text)
        entries = re.findall(r"^([^\s:][^:\n]*)", "".join(sections), re.M)
        listed = {it.strip("* ") for entry in entries for it in entry.split(",")}
        arguments = {it for it in inspect.signature(thing).parameters if it[0] != "_"}
        assert arguments - {"self", "cls"} <= listed
