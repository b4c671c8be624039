"""Add the previous action and reward to the environment's own observation."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, flatdim, flatten


class PreviousActionAndReward(gym.Wrapper):
    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.size = flatdim(env.action_space) + 1
        last = Box(-np.inf, np.inf, (self.size,))  # the action, one-hot, and then the reward
        self.observation_space = Dict([("now", env.observation_space), ("last", last)])

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return {"now": observation, "last": np.zeros(self.size, np.float32)}, info

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        one_hot: Any = flatten(self.action_space, action)
        last = np.zeros(self.size, np.float32)
        last[:-1] = one_hot
        last[-1] = reward
        return {"now": observation, "last": last}, reward, terminated, truncated, info
