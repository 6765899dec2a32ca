"""Many small arrays in one buffer, so that a further subject costs one copy and not hundreds."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from triloop.core.state import Array

_CACHE_LINE = 64


def aligned_zeros(size: int, dtype: Any) -> Array:
    """An array that starts on a cache line, so that vector loads do not straddle two."""
    n_bytes = size * np.dtype(dtype).itemsize
    raw = np.zeros(n_bytes + _CACHE_LINE, np.uint8)
    offset = -address(raw) % _CACHE_LINE
    return raw[offset : offset + n_bytes].view(dtype)


def address(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


@dataclass(frozen=True, eq=False)
class Packed(Mapping[str, Array]):
    places: Mapping[str, tuple[int, int, np.dtype]]
    """Each array's first byte, the byte after its last, and its type."""
    buffer: Array

    @classmethod
    def zeros(cls, shapes: Mapping[str, tuple[int, Any]]) -> "Packed":
        """From each array's size and type."""
        places, end = {}, 0
        for key, (size, dtype) in shapes.items():
            start = end + -end % _CACHE_LINE
            end = start + size * np.dtype(dtype).itemsize
            places[key] = start, end, np.dtype(dtype)
        return cls(places, aligned_zeros(end, np.uint8))

    def blank(self) -> "Packed":
        return Packed(self.places, aligned_zeros(self.buffer.size, np.uint8))

    def copy(self) -> "Packed":
        copied = self.blank()
        copied.buffer[:] = self.buffer
        return copied

    def __getitem__(self, key: str) -> Array:
        start, end, dtype = self.places[key]
        return self.buffer[start:end].view(dtype)

    def __contains__(self, key: object) -> bool:
        return key in self.places

    def __iter__(self) -> Iterator[str]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)


def tables_of(subjects: Sequence[Mapping[str, Any]]) -> dict[str, Array]:
    """For the arrays that all subjects have packed alike on top, a table with a row for each."""
    tops: list[Any] = [values.maps[0] for values in subjects if isinstance(values, ChainMap)]
    packed = [top for top in tops if isinstance(top, Packed)]
    if len(packed) < len(subjects) or any(top.places is not packed[0].places for top in packed):
        return {}
    rows = np.stack([top.buffer for top in packed]) if tops[1:] else packed[0].buffer[None]
    return {key: rows[:, a:b].view(dtype) for key, (a, b, dtype) in packed[0].places.items()}
