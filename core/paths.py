"""Paths as users write them."""

import os
from pathlib import Path

import platformdirs

from triloop.core.errors import InputError


def user_path(given: object, option: str) -> Path:
    """The path that `option` names, with a leading ~ standing for the home folder."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"{option} must be a path, got {given!r:.80}.")
    return Path(os.path.expanduser(given))  # noqa: PTH111 - Path's raises for an unknown user


def cache_folder() -> Path:
    return Path(
        os.environ.get("TRILOOP_CACHE") or platformdirs.user_cache_dir("triloop")
    ).expanduser()
