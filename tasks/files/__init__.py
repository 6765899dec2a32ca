"""Reading users' tables and workbooks."""

from triloop.core.parameters import read_toml
from triloop.core.paths import user_path
from triloop.tasks.files.settings import FILE_SETTINGS, FileSettings, Text

__all__ = ["FILE_SETTINGS", "FileSettings", "Text", "read_toml", "user_path"]
