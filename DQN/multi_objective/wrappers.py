"""Give each episode its own weights on the objectives, and show them after the observation."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict
from gymnasium.wrappers import TransformObservation

MAX_CELLS = 256


class WithWeights(gym.Wrapper):
    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.weights = np.zeros(env.get_wrapper_attr("reward_space").shape, np.float32)
        unbounded = Box(-np.inf, np.inf, self.weights.shape)  # so that --rescale leaves it alone
        self.observation_space = Dict([("state", env.observation_space), ("weights", unbounded)])
        equal = np.full_like(self.weights, 1 / len(self.weights))
        self.policy_keywords = {"weights": (unbounded, equal)}  # for a loaded policy; its default

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self.weights = self.np_random.dirichlet(np.ones(len(self.weights))).astype(np.float32)
        return {"state": observation, "weights": self.weights}, info

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        info = info | {"utility": float(self.weights @ reward)}  # adds up to train_score
        return {"state": observation, "weights": self.weights}, reward, terminated, truncated, info


def one_hot_if_small(env: gym.Env) -> gym.Env:
    """Where the observation is a position on a small grid, give a one-hot encoding of its cell."""
    space = env.observation_space
    if not isinstance(space, Box) or len(space.shape) != 1:
        return env
    if not np.issubdtype(space.dtype, np.integer):
        return env
    sides = space.high.astype(float) - space.low + 1
    if sides.prod() > MAX_CELLS:
        return env

    cells = int(sides.prod())
    strides = (sides.cumprod() / sides).astype(int)

    def one_hot(position: np.ndarray) -> np.ndarray:
        cell = strides @ (position - space.low)
        return (np.arange(cells) == cell).astype(np.float32)

    return TransformObservation(env, one_hot, Box(0, 1, (cells,)))
