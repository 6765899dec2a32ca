"""A model as the native engine runs it, kept so that Brian2 need not work through it again."""

import dataclasses
import gzip
import hashlib
import json
import secrets
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import brian2
import numpy as np

from triloop.core.paths import cache_folder
from triloop.engine import outline
from triloop.engine.model import Model
from triloop.engine.native import ir
from triloop.engine.native.cpp import Source, generate
from triloop.engine.native.lower import lower
from triloop.engine.native.optimise import optimise
from triloop.engine.native.symbols import parameter_array, parameter_key
from triloop.engine.outline import Outline

_MOST_IN_MEMORY = 16


@dataclass(frozen=True)
class CacheKey:
    """Models of one signature differ only in their namespaces' values, and are translated once."""

    signature: str
    parameters: Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Translation:
    outline: Outline
    program: ir.Program
    source: Source

    @classmethod
    def of(cls, model: Model) -> "Translation":
        program = optimise(lower(model))
        return cls(Outline.of(model), program, generate(program))

    def with_parameters(self, by_group: Mapping[str, Mapping[str, Any]]) -> "Translation":
        """The same code with other values in the groups' namespaces."""
        fixed = dict(self.program.fixed)
        for group, namespace in by_group.items():
            for name, value in namespace.items():
                if (key := parameter_key(group, name)) in fixed:
                    fixed[key] = parameter_array(key, value)
        return replace(self, program=replace(self.program, fixed=fixed))


_in_memory: dict[Path, Translation] = {}


def translated(cache_key: CacheKey, model: Callable[[], Model]) -> Translation:
    """From memory, from the build cache or, failing those, from the `model`."""
    made_from = cache_key.signature, _translator()
    name = hashlib.sha256(repr(made_from).encode()).hexdigest()[:24]
    file = cache_folder() / "models" / f"{name}.json.gz"
    if not (found := _in_memory.pop(file, None) or _read(file)):
        _write(file, found := Translation.of(model()))
    _in_memory[file] = found
    while len(_in_memory) > _MOST_IN_MEMORY:
        del _in_memory[next(iter(_in_memory))]
    return found.with_parameters(cache_key.parameters)


def hash_of_files(*files: Path) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


@cache
def _translator() -> tuple[str, ...]:
    """By the engine's text and not its version, as that stays the same in a working copy."""
    engine = Path(__file__).parents[1]
    files = sorted(file for file in engine.rglob("*") if file.suffix in (".py", ".j2", ".h"))
    return hash_of_files(*files), brian2.__version__, version("sympy")


def _read(file: Path) -> Translation | None:
    # gzip's checksum shows any damage.
    with suppress(OSError, EOFError, zlib.error, ValueError):
        found: Translation = json.loads(gzip.decompress(file.read_bytes()), object_hook=_decoded)
        return found
    return None


def _write(file: Path, translation: Translation) -> None:
    """A cache that cannot be written only costs time."""
    unfinished = file.with_suffix(f".{secrets.token_hex(4)}")
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            unfinished.write_bytes(gzip.compress(json.dumps(_encoded(translation)).encode(), 3))
            unfinished.replace(file)
        finally:
            unfinished.unlink(missing_ok=True)


_KINDS: dict[str, Callable[..., Any]] = {
    "dict": lambda *pairs: dict(pairs),
    "tuple": lambda *items: items,
    "frozenset": lambda *items: frozenset(items),
    "array": np.array,
    "dtype": np.dtype,
    **{
        kind.__name__: kind
        for kind in (Translation, Source, *vars(ir).values(), *vars(outline).values())
        if isinstance(kind, type) and dataclasses.is_dataclass(kind)
    },
}


def _encoded(value: Any) -> Any:
    """As {kind: arguments}, down to what JSON holds."""
    match value:
        case None | str() | int() | float():
            return value
        case np.ndarray():
            return {"array": [value.tolist(), value.dtype.str]}
        case np.dtype():
            return {"dtype": [value.str]}
        case Mapping():
            return {"dict": [[key, _encoded(item)] for key, item in value.items()]}
        case tuple() | frozenset():
            items = value
        case _:
            items = tuple(getattr(value, field.name) for field in dataclasses.fields(value))
    return {type(value).__name__: list(map(_encoded, items))}


def _decoded(encoded: dict[str, list[Any]]) -> Any:
    ((kind, arguments),) = encoded.items()
    return _KINDS[kind](*arguments)
