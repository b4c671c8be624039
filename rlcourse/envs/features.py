"""From an environment's observation to one vector, or to one channel-first image."""

import math
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlcourse.envs.spaces import centres_and_radii, describe, leaves
from rlcourse.errors import UserError
from rlcourse.settings import Settings

LARGEST_BOARD = 4_096  # numbers, in an array of three dimensions that is read as a vector


class Features:
    """`observe` always copies, since an environment may reuse its array."""

    space: spaces.Box
    observe: Callable[[Any], np.ndarray]

    def __init__(self, raw: gym.Space, settings: Settings, env: gym.Env) -> None:
        self._raw, self._env, self._rescaled = raw, env, settings.rescale
        # float32 would round away what matters in a large number, before it is centred.
        self._measured = settings.units == "measure"
        self._dtype = np.float64 if self._measured else np.float32

        dimensions = len(raw.shape) if isinstance(raw, spaces.Box) else 0
        is_image = dimensions == 3 or (dimensions == 2 and raw.dtype == np.uint8)
        if is_image and settings.images:
            if settings.workload().hidden == ():
                raise UserError(
                    "on images, --hidden needs a size, for the layer after the convolutions"
                )
            self._read_as_image(raw)
        elif all(map(_is_vector, leaves(raw))):
            self._read_as_vector(raw)
        else:
            fits = (
                "policy_gradient/ppo takes images." if is_image else "Wrap it to give one of those."
            )
            needs = "flatten to a vector" + " or are one image" * settings.images
            raise UserError(
                f"this lesson needs observations that {needs}, and {settings.env} has"
                f" {describe(raw)}. {fits}"
            )

    def make_room(self, columns: int) -> None:
        """End each vector with this many zeros, for the caller to fill."""
        if columns:
            observe, zeros = self.observe, np.zeros(columns, self._dtype)
            self.observe = lambda raw: np.concatenate([observe(raw), zeros])
            self.space = spaces.Box(-np.inf, np.inf, (self.space.shape[0] + columns,))

    def kept(self, rows: np.ndarray) -> np.ndarray:
        """The columns with no unit: one-hot codes, flags, and what a policy's caller chooses."""
        flat: Any = spaces.flatten_space(self._raw)
        off = -1 if self._rescaled else 0
        kept = np.ones(rows.shape[1], bool)
        own = rows[:, : len(flat.low)]
        kept[: len(flat.low)] = (flat.low == 0) & (flat.high == 1) & np.isin(own, (off, 1)).all(0)
        if isinstance(self._raw, spaces.Dict) and self._env.has_wrapper_attr("policy_keywords"):
            chosen, start = self._env.get_wrapper_attr("policy_keywords"), 0
            for name, part in self._raw.items():
                kept[start : start + spaces.flatdim(part)] |= name in chosen
                start += spaces.flatdim(part)
        return kept

    def _read_as_vector(self, space: gym.Space) -> None:
        self.space = spaces.Box(-np.inf, np.inf, (spaces.flatdim(space),))
        flatten, dtype = _flattener(space, self._measured), self._dtype
        if not any(isinstance(part, spaces.Box) for part in leaves(space)):
            dtype = np.float32  # one-hot codes, which may be long
        if self._rescaled:
            centre, radius = centres_and_radii(space)
            self.observe = lambda raw: (np.array(flatten(raw), dtype).ravel() - centre) / radius
        elif isinstance(space, spaces.Box):
            self.observe = lambda raw: np.array(raw, dtype).ravel()
        else:
            self.observe = lambda raw: np.array(flatten(raw), dtype).ravel()

    def _read_as_image(self, space: Any) -> None:
        """Bytes stay bytes. Other numbers are measured, or stretched from their bounds."""
        shape = space.shape
        channels_last = len(shape) == 3 and (shape[2] < shape[0] or shape[0] == shape[2] < shape[1])

        def arrange(raw: Any) -> np.ndarray:
            return np.array(np.moveaxis(raw, 2, 0) if channels_last else raw, ndmin=3, order="C")

        if space.dtype == np.uint8:
            self.space = spaces.Box(0, 255, arrange(space.low).shape, np.uint8)
            self.observe = lambda raw: arrange(raw).astype(np.uint8, copy=False)
            return
        centre, radius = (arrange(x.reshape(shape)) for x in centres_and_radii(space))
        self.space = spaces.Box(-np.inf, np.inf, centre.shape)
        if self._measured:  # a generous bound would round everything away
            centre, radius = np.zeros(1), np.ones(1)
        self.observe = lambda raw: (arrange(raw).astype(self._dtype) - centre) / radius


def _flattener(space: gym.Space, exact: bool) -> Any:
    """`spaces.flatten`, without its cost where the parts are arrays already.

    That casts each part to its declared type. With `exact`, what the environment gave is kept.
    """
    arrays = spaces.Box | spaces.MultiBinary
    if isinstance(space, arrays):
        return lambda observation: observation
    if isinstance(space, spaces.Dict) and all(isinstance(part, arrays) for part in space.values()):
        keys = list(space)
        return lambda observation: np.concatenate([observation[key] for key in keys], axis=None)
    if exact and isinstance(space, spaces.Dict | spaces.Tuple):
        pairs = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        parts = {key: _flattener(part, exact) for key, part in pairs}
        return lambda observation: np.concatenate(
            [flatten(observation[key]) for key, flatten in parts.items()], axis=None
        )
    return lambda observation: spaces.flatten(space, observation)


def _is_vector(space: gym.Space) -> bool:
    if not isinstance(space, spaces.Box):
        return isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary)
    if len(space.shape) < 2:
        return True
    is_photograph = space.dtype == np.uint8 and space.high.max() == 255
    return not is_photograph and (len(space.shape) == 2 or math.prod(space.shape) <= LARGEST_BOARD)
