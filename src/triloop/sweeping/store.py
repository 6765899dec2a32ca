"""The finished points of a sweep, kept on disk as they come in."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from triloop.core.errors import InputError, SimulationError
from triloop.sweeping.grid import Point
from triloop.sweeping.points import Done

STORE_FILE = "points.sqlite"
_CHUNK = 2**28
"""SQLite holds at most 10⁹ bytes in one value."""


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    @classmethod
    @contextmanager
    def opened(cls, file: Path) -> Iterator["Store"]:
        try:
            with closing(sqlite3.connect(file, timeout=0)) as db:
                tables = db.execute("select name from sqlite_master where type = 'table'")
                if {name for (name,) in tables} not in (set(), {"points", "arrays"}):
                    raise InputError(f"{file} is not a sweep's. Move it, or choose another folder.")
                db.executescript("""
                    pragma locking_mode = exclusive;
                    begin exclusive;
                    create table if not exists points (point primary key, digest, about);
                    create table if not exists arrays (point, part, bytes, unique (point, part));
                    commit;
                """)
                yield cls(db)
        except sqlite3.Error as error:
            hint = "Another sweep is using it." if "locked" in str(error) else ""
            raise SimulationError(f"Cannot keep the points in {file}: {error}. {hint}") from error

    def digest(self, point: Point) -> str:
        found = self._db.execute("select digest from points where point = ?", [_key(point)])
        return str((found.fetchone() or [""])[0])

    def keep(self, finished: Sequence[Done]) -> None:
        with self._db:
            for done in (done for done in finished if done.about is not None):
                key, starts = _key(done.point), range(0, len(done.arrays), _CHUNK)
                row = key, done.digest, json.dumps(done.about)
                self._db.execute("replace into points values (?, ?, ?)", row)
                self._db.execute("delete from arrays where point = ?", [key])
                parts = ((key, at, done.arrays[at : at + _CHUNK]) for at in starts)
                self._db.executemany("insert into arrays values (?, ?, ?)", parts)

    def read(self, point: Point) -> tuple[dict[str, Any], bytes]:
        key = [_key(point)]
        (about,) = self._db.execute("select about from points where point = ?", key).fetchone()
        parts = self._db.execute("select bytes from arrays where point = ? order by part", key)
        return json.loads(about), b"".join(part for (part,) in parts)


def _key(point: Point) -> str:
    return json.dumps(point, sort_keys=True)
