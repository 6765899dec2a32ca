"""Writing a result folder so that it is complete or absent, and harms no file of the user's.

The data file lists the other files of its result, each with its checksum. A file is replaced or
deleted only if it is on that list and unchanged.
"""

import hashlib
import json
import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import h5py

from triloop.core.errors import InputError, SimulationError

DATA_FILE = "result.nc"
FILES = "files"
"""The attribute that holds the list."""
_UNFINISHED = ".unfinished-"

Checksums = Mapping[str, str | None]
"""By file name. None stands for any content."""


class KeptFileWarning(UserWarning):
    """A file of the user's had the name of one of a result's, which therefore got another."""


def require_usable(folder: Path, overwrite: bool) -> None:
    """Refuse a destination before any time is spent on a run."""
    try:
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"Cannot write to {folder}: {nearest} is a file, not a folder.")
        # What a killed run left behind is no result.
        there = (it for it in nearest.glob("*") if not it.name.startswith(_UNFINISHED))
        if nearest == folder and not overwrite and any(there):
            raise InputError(
                f"{folder} exists and is not empty. Choose another folder, or give --overwrite, "
                "which replaces an earlier result there and keeps all other files."
            )
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    _listed(folder / DATA_FILE)


@contextmanager
def staged(folder: Path, overwrite: bool) -> Iterator[Path]:
    """Yields a hidden folder to fill. Its files replace the result in `folder` if all goes well.

    Write the data file last, with `list_files` as its attribute `FILES`.
    """
    require_usable(folder, overwrite)
    with _hidden_folder(folder) as stage:
        yield stage
        if not folder.exists():
            stage.rename(folder)
        elif (folder / DATA_FILE).exists() and not overwrite:
            raise InputError(f"Another run wrote its result to {folder} in the meantime.")
        else:
            for name in _own_files(folder / DATA_FILE):
                if not (stage / name).exists():
                    (folder / name).unlink()
            _move_files(stage, folder, DATA_FILE)


@contextmanager
def amending(data_file: Path) -> Iterator[Path]:
    """Yields a hidden folder, whose files then join the saved result or replace some of its."""
    with _hidden_folder(data_file.parent) as stage:
        yield stage
        listed, written = _listed(data_file), json.loads(list_files(stage, data_file))
        unlisted = any(listed.get(name, "") not in (None, new) for name, new in written.items())
        if unlisted and data_file.exists():
            amended = stage / data_file.name
            shutil.copy(data_file, amended)
            write_list(amended, json.dumps(_own_files(data_file) | written))
        _move_files(stage, data_file.parent, data_file.name)


def list_files(stage: Path, replaced: Path) -> str:
    """The staged files as JSON, renamed where a user's file beside `replaced` has their name."""
    own, folder, found = _own_files(replaced), replaced.parent, {}
    for file in sorted(stage.iterdir()):
        if file.name == DATA_FILE:
            continue
        name = next(n for n in _names_for(file) if n in own or not os.path.lexists(folder / n))
        if name != file.name:
            warnings.warn(
                f"{folder / file.name} is kept, as triloop did not write it or it has been "
                f"changed since. The new file is {name}.",
                KeptFileWarning,
                stacklevel=3,
            )
        found[name] = _checksum(file.rename(stage / name))
    return json.dumps(found)


def write_list(data_file: Path, files: str) -> None:
    with h5py.File(data_file, "r+") as saved:
        saved.attrs[FILES] = files


def saved_as(data_file: Path, name: str) -> Path:
    """Where a result has the file that is usually called `name`."""
    usual, own = data_file.with_name(name), _own_files(data_file)
    names = _names_for(usual)
    return usual.with_name(next(n for n in names if n in own or not usual.with_name(n).exists()))


def _names_for(file: Path) -> Iterator[str]:
    yield file.name
    yield from (f"{file.stem}-{number}{file.suffix}" for number in count(2))


@contextmanager
def _hidden_folder(folder: Path) -> Iterator[Path]:
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        # Inside an existing folder, whose parent may be read-only or on another disk.
        near = folder if folder.exists() else folder.parent
        with tempfile.TemporaryDirectory(prefix=_UNFINISHED, dir=near) as hidden:
            stage = Path(hidden) / "result"
            stage.mkdir()
            yield stage
    except OSError as error:
        raise SimulationError(f"Could not write the result to {folder}: {error}") from error


def _move_files(stage: Path, folder: Path, last: str) -> None:
    """The data file goes last, because it is what makes a folder a result."""
    for file in sorted(stage.iterdir(), key=lambda file: file.name == last):
        shutil.move(file, folder / file.name)


def _checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _own_files(data_file: Path) -> dict[str, str]:
    """The checksums of the listed files that are still as they were written."""
    listed = _listed(data_file)
    there = (it for it in data_file.parent.glob("*") if it.name in listed and it.is_file())
    found = {file.name: _checksum(file) for file in there}
    return {name: checksum for name, checksum in found.items() if listed[name] in (None, checksum)}


def _listed(data_file: Path) -> Checksums:
    if not os.path.lexists(data_file):
        return {}
    try:
        with h5py.File(data_file) as saved:
            if not {"format_version", "protocol"} <= saved.attrs.keys():
                raise ValueError("it names no protocol")
            if FILES in saved.attrs:
                return dict(json.loads(saved.attrs[FILES]))
            is_whole = data_file.name == DATA_FILE and data_file.with_name("claims.json").exists()
            return dict.fromkeys(_implied_files(saved) if is_whole else ())
    except (OSError, ValueError) as error:
        raise InputError(
            f"{data_file} is damaged, or is not a triloop result, so it is not replaced. "
            "Move it, or choose another folder."
        ) from error


def _implied_files(saved: h5py.File) -> Iterator[str]:
    """The files of a result that triloop 0.1.0 saved without a list."""
    yield from ("claims.json", "figure.png", "figure.svg")
    if "trial" in saved or "episode_return" in saved:
        yield "trials.csv"
    if "varied" in saved.attrs:
        yield "points.csv"
    elif "played" in saved:
        for version in saved["version"].asstr():
            yield from (f"played-{version}.mid", f"played-{version}.wav")
