"""Writing a result folder so that it is either complete or absent."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from triloop.core.errors import InputError, SimulationError

DATA_FILE = "result.nc"
_UNFINISHED = ".unfinished-"
_OPTIONAL_FILES = ("trials.csv", "points.csv", "animation.gif", "played-*.mid", "played-*.wav")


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
                f"{folder} exists and is not empty. Choose another folder, or replace the "
                "result in it with --overwrite."
            )
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error


@contextmanager
def staged(folder: Path, overwrite: bool) -> Iterator[Path]:
    """Yields a hidden folder to fill. Its files move into `folder` only if all goes well.

    Files in `folder` that are no part of a result are kept.
    """
    require_usable(folder, overwrite)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        # Inside an existing folder, whose parent may be read-only or on another disk.
        near = folder if folder.exists() else folder.parent
        with tempfile.TemporaryDirectory(prefix=_UNFINISHED, dir=near) as hidden:
            stage = Path(hidden) / "result"
            stage.mkdir()
            yield stage
            if not folder.exists():
                stage.rename(folder)
            elif (folder / DATA_FILE).exists() and not overwrite:
                raise InputError(f"Another run wrote its result to {folder} in the meantime.")
            else:
                _move_files(stage, folder)
    except OSError as error:
        raise SimulationError(f"Could not write the result to {folder}: {error}") from error


def _move_files(stage: Path, folder: Path) -> None:
    if (folder / DATA_FILE).exists():
        for outdated in [file for pattern in _OPTIONAL_FILES for file in folder.glob(pattern)]:
            outdated.unlink()
    # The data goes last, because it is what makes a folder a result.
    for file in sorted(stage.iterdir(), key=lambda file: file.name == DATA_FILE):
        shutil.move(file, folder / file.name)
