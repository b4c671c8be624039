"""Refuse a job that cannot fit in RAM before it starts, not hours in."""

import math
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import psutil
from numpy.typing import DTypeLike

from rlcourse import cgroups
from rlcourse.errors import UserError

# The system hands out an array's pages only as they are written, so free RAM does not show these.
_promised: weakref.WeakValueDictionary[int, np.ndarray] = weakref.WeakValueDictionary()
_most_promised = 0
_will_fill = ContextVar("will_fill", default=True)


@contextmanager
def buffers_stay_empty() -> Iterator[None]:
    """For an agent that is only played: its replay buffer need not fit in RAM."""
    token = _will_fill.set(False)
    try:
        yield
    finally:
        _will_fill.reset(token)


def available() -> int:
    return int(min(psutil.virtual_memory().available, cgroups.free_memory()))


def require(size: int, what: str, remedy: str) -> None:
    free = available()
    if size > free:
        raise UserError(
            f"{what} needs {size / 1e9:,.1f} GB of RAM and {free / 1e9:,.1f} GB is free. {remedy}"
        )


def zeros(
    shape: int | tuple[int, ...], dtype: DTypeLike = float, limit: str = "capacity"
) -> np.ndarray:
    """np.zeros for a buffer: a clear message if the RAM would run out as it fills."""
    global _most_promised
    size = math.prod(shape if isinstance(shape, tuple) else [shape]) * np.dtype(dtype).itemsize
    if _will_fill.get():
        total = size + promised()
        what = "the replay buffer" if limit == "capacity" else "the buffer"
        require(total, what, f"Lower --{limit}.")
        _most_promised = max(_most_promised, total)
    array = np.zeros(shape, dtype)
    _promised[id(array)] = array
    return array


def promised() -> int:
    """The bytes that this process's buffers will take once they are full."""
    return sum(array.nbytes for array in _promised.values())


def per_process(with_buffers: bool = True) -> int:
    """What another process like this one would need, once its buffers are full."""
    return psutil.Process().memory_info().rss + _most_promised * with_buffers
