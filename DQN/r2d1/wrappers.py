"""Add the previous action and reward to the environment's own observation."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict


class PreviousActionAndReward(gym.Wrapper):
    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        actions: Any = env.action_space
        self.size = int(actions.n) + 1
        self.first_action = int(actions.start)
        last = Box(-np.inf, np.inf, (self.size,))  # the action, one-hot, and then the reward
        self.observation_space = Dict([("now", env.observation_space), ("last", last)])

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return {"now": observation, "last": np.zeros(self.size, np.float32)}, info

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        last = np.zeros(self.size, np.float32)
        last[action - self.first_action] = 1
        last[-1] = reward
        return {"now": observation, "last": last}, reward, terminated, truncated, info
