"""A step's `info` as a row of numbers, for a goal environment whose `compute_reward` reads it."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import gymnasium as gym
import numpy as np

from rlcourse.errors import UserError


class InfoColumns:
    """For each entry, a 1 if the step has it, and then its numbers. No columns if none is read."""

    def __init__(
        self, env: gym.Env, judges: list[Callable[..., Any]], pairs: list[Any], name: str
    ) -> None:
        self.name, self.width = name, 0
        self.entries: dict[str, np.ndarray] = {}  # an example of each
        self.usual: dict[str, Any] = {}  # a first step's, for a question that is about no step
        if not _keys_read(judges, pairs, {}):
            return
        env.action_space.seed(0)
        self.usual = dict(env.step(env.action_space.sample())[4])
        read = _keys_read(judges, pairs, self.usual)
        for key, value in (dict.fromkeys(read, 0.0) | self.usual).items():
            with suppress(ValueError):  # a ragged list
                if (example := np.asarray(value)).dtype.kind in "biuf":
                    self.entries[key] = example
        for key in read - self.entries.keys():
            raise self._refusal(key)
        self.entries = dict(sorted(self.entries.items(), key=lambda pair: str(pair[0])))
        self.width = sum(1 + example.size for example in self.entries.values())
        try:
            for judge in judges:
                judge(*pairs[0], self.usual)
        except KeyError as error:
            raise UserError(
                f"{name} judges a goal by info[{error}], and its step gives no such entry"
            ) from None

    def row(self, info: Mapping[str, Any]) -> list[float]:
        numbers: list[float] = []
        for key, example in self.entries.items():
            value = np.asarray(info.get(key, example))
            if value.shape != example.shape or value.dtype.kind not in "biuf":
                raise self._refusal(key)
            numbers += [key in info, *np.nan_to_num(value.astype(np.float32)).ravel().tolist()]
        return numbers

    def dicts(self, rows: np.ndarray | None, count: int) -> list[dict[str, Any]]:
        if rows is None or not self.width:
            return [self.usual] * count
        infos: list[dict[str, Any]] = [{} for _ in rows]
        start = 0
        for key, example in self.entries.items():
            values = rows[:, start + 1 : start + 1 + example.size].reshape(-1, *example.shape)
            values = values.astype(example.dtype if _holds(example.dtype, values) else float)
            for i in np.flatnonzero(rows[:, start]).tolist():
                infos[i][key] = values[i] if example.shape else values[i].item()
            start += 1 + math.prod(example.shape)
        return infos

    def _refusal(self, key: str) -> UserError:
        return UserError(
            f"{self.name}'s compute_reward reads info, so each step's is stored for hindsight."
            f" info[{key!r}] must then be a number, or an array that always has the same shape."
        )


class _Watched(dict[str, Any]):
    read: set[str]

    def __getitem__(self, key: str) -> Any:
        self.read.add(key)
        return super().__getitem__(key)

    def __contains__(self, key: Any) -> bool:
        self.read.add(key)
        return super().__contains__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def __bool__(self) -> bool:  # or `if info and info.get(...)` would hide what it reads
        return True


def _keys_read(
    judges: list[Callable[..., Any]], pairs: list[Any], info: dict[str, Any]
) -> set[str]:
    watched = _Watched(info)
    watched.read = set()
    for judge in judges:
        for pair in (pairs[0], pairs[-1]):  # one goal that is reached, and one that is not
            with suppress(KeyError):
                judge(*pair, watched)
    return watched.read


def _holds(dtype: np.dtype, values: np.ndarray) -> bool:
    """A cost that was the whole number 0 in the first step may be 0.5 in a later one."""
    return bool((values.astype(dtype) == values).all())
