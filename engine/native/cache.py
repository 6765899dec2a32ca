"""Compiled programs, kept between runs."""

import hashlib
import os
import platform
import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import brian2
from filelock import FileLock

from triloop.core.errors import SimulationError
from triloop.core.paths import cache_folder
from triloop.engine.compiler import find_compiler, run_tool

# Not -ffast-math: it assumes that NaN never occurs, and would hide a divergence.
_FLAGS = ["-std=c++17", "-O3", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=fast"]
_FLAGS += ["-pthread"]
if platform.machine() == "x86_64":
    _FLAGS += ["-march=native", "-mprefer-vector-width=512"]
else:
    _FLAGS += ["-mcpu=native"]


def compiled(source: str, on_compile: Callable[[], None], flags: Sequence[str] = ()) -> Path:
    """The shared library for `source`, compiled now unless the cache has it intact."""
    command = [*find_compiler(), *_FLAGS, "-shared", "-fPIC", "model.cpp", *flags]
    key = _key(source + _included_files(source, flags), command)
    try:
        return _kept_in(cache_folder().absolute() / key, source, command, on_compile)
    except OSError:
        pass
    try:
        return _kept_in(Path(_folder_of_this_process().name) / key, source, command, on_compile)
    except OSError as error:
        raise SimulationError(
            f"Cannot write to the build cache {cache_folder()}, nor to a temporary folder: "
            f"{error}. Set TRILOOP_CACHE to a writable folder."
        ) from error


@cache
def _folder_of_this_process() -> tempfile.TemporaryDirectory[str]:
    """A cluster's nodes often have the home folder read-only."""
    return tempfile.TemporaryDirectory(prefix="triloop-")


def _kept_in(folder: Path, source: str, command: list[str], on_compile: Callable[[], None]) -> Path:
    library = folder / "model.so"
    if not _intact(library):
        on_compile()
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not _intact(library):
                _build(source, command, library)
    return library


def _build(source: str, command: list[str], library: Path) -> None:
    folder = library.parent
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(exist_ok=True)
    (folder / "model.cpp").write_text(source, encoding="utf-8")
    # A name of its own, because the compiler of a killed build may still be writing.
    unfinished = folder / f"unfinished-{os.getpid()}.so"
    run_tool(
        [*command, "-o", unfinished.name], folder, f"The generated C++ in {folder} did not compile"
    )
    unfinished.replace(library)
    library.with_suffix(".sha256").write_bytes(_checksum(library))


def _checksum(library: Path) -> bytes:
    return hashlib.sha256(library.read_bytes()).hexdigest().encode()


def _intact(library: Path) -> bool:
    """Loading a damaged library would crash the interpreter."""
    try:
        return library.with_suffix(".sha256").read_bytes() == _checksum(library)
    except FileNotFoundError:
        return False


def _included_files(source: str, flags: Sequence[str]) -> str:
    """The text of a user's own headers and sources, so that an edit to one builds anew."""
    folders = [Path(flag[2:]) for flag in flags if flag.startswith("-I")]
    names = re.findall(r'^#include\s*["<](.*)[">]', source, re.M) if folders else []
    files = [folder / name for folder in folders for name in names]
    files += [Path(flag) for flag in flags if not flag.startswith("-")]
    return "".join(file.read_text("latin-1") for file in files if file.is_file())


def _key(source: str, command: list[str]) -> str:
    binary = Path(command[0]).stat()
    parts = (source, command, binary.st_size, binary.st_mtime, _cpu(), brian2.__version__)
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@cache
def _cpu() -> str:
    """Tells apart the machines of a cluster that share a home folder."""
    info = Path("/proc/cpuinfo")
    if not info.exists():
        return f"{platform.machine()} {platform.node()}"
    first_core = info.read_text().partition("\n\n")[0].splitlines()
    described = ("model", "flags", "Features", "CPU part")
    return "\n".join(line for line in first_core if line.startswith(described))
