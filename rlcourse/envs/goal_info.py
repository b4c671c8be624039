"""A step's `info` as a row of numbers, for a goal environment whose `compute_reward` reads it.

A row holds only the entries that were read at that step, since those may differ between steps.
Each is its key's checksum, its number type, its number of dimensions, its shape and its numbers.
"""

import math
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from rlcourse.errors import UserError

WIDTH = 48
TYPES = {"b": bool, "i": int, "u": int, "f": float}
KINDS = list(TYPES)


def entries_read(
    judges: Iterable[Callable[..., Any]], pairs: list[Any], info: Mapping[str, Any]
) -> list[str]:
    """The keys that the functions look for, to judge these pairs of goals."""
    watched = _Watched(info)
    for judge in judges:
        for pair in pairs:
            with suppress(KeyError):
                judge(*pair, watched)
    return list(watched.read)


def to_row(info: Mapping[str, Any], keys: list[str], name: str) -> list[float]:
    row: list[float] = []
    for key in filter(info.__contains__, keys):
        value = np.asarray(None)
        with suppress(ValueError):  # a ragged list
            value = np.asarray(info[key])
        if value.dtype.kind in TYPES:
            row += [_checksum(key), KINDS.index(value.dtype.kind), value.ndim, *value.shape]
            row += np.nan_to_num(value.astype(np.float32)).ravel().tolist()
        if value.dtype.kind not in TYPES or len(row) > WIDTH:
            raise UserError(
                f"{name}'s compute_reward reads info[{key!r}], which must then be stored for"
                " hindsight. Make what it reads a few numbers, such as one cost for the step."
            )
    return row + [0] * (WIDTH - len(row))


def from_row(row: list[float]) -> dict[str, Any]:
    info, at = _Stored(), 0
    while at < WIDTH and row[at]:
        checksum, kind, dimensions = map(int, row[at : at + 3])
        shape = list(map(int, row[at + 3 : at + 3 + dimensions]))
        at += 3 + dimensions + math.prod(shape)
        numbers, convert = row[at - math.prod(shape) : at], TYPES[KINDS[kind]]
        info[checksum] = np.array(numbers, convert).reshape(shape) if shape else convert(numbers[0])
    return info


def _checksum(key: Any) -> int:
    return 1 + zlib.crc32(str(key).encode()) % (2**24 - 1)  # float32 holds it exactly


class _Info(dict[Any, Any]):
    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def __bool__(self) -> bool:  # or `if info and info.get(...)` would hide what it reads
        return True


class _Watched(_Info):
    def __init__(self, info: Mapping[str, Any]) -> None:
        super().__init__(info)
        self.read: dict[str, None] = {}  # a set that keeps its order

    def __getitem__(self, key: Any) -> Any:
        self.read[key] = None
        return super().__getitem__(key)

    def __contains__(self, key: Any) -> bool:
        self.read[key] = None
        return super().__contains__(key)


class _Stored(_Info):
    """It knows its keys only by their checksums."""

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(_checksum(key))

    def __contains__(self, key: Any) -> bool:
        return super().__contains__(_checksum(key))
