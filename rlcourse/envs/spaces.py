"""Questions about Gymnasium's spaces that both observations and actions raise."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

HUGE = 1e30  # a bound beyond this stands for infinity


def centres_and_radii(space: gym.Space) -> tuple[np.ndarray, np.ndarray]:
    """Of each flattened number's bounds. Without two finite bounds they are 0 and 1."""
    flat = spaces.flatten_space(space)
    assert isinstance(flat, spaces.Box)
    bounded = (np.abs([flat.low, flat.high], dtype=float) < HUGE).all(0) & (flat.low < flat.high)
    low, high = np.where(bounded, [flat.low, flat.high], [[-1.0], [1.0]]).astype(np.float32)
    return (high + low) / 2, (high - low) / 2


def leaves(space: gym.Space) -> list[gym.Space]:
    """The parts of nested Dicts and Tuples, in the order that they are flattened in."""
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return [space]
    parts = space.values() if isinstance(space, spaces.Dict) else space
    return [leaf for part in parts for leaf in leaves(part)]


def describe(space: gym.Space) -> str:
    return " ".join(str(space).split())[:300]
