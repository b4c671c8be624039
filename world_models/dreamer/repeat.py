"""Action repeat: each action is held for a few steps, so that the same horizon sees further."""

from typing import Any

import gymnasium as gym


class Repeat(gym.Wrapper):
    """Take each action several times, and add up the rewards."""

    def __init__(self, env: gym.Env, times: int) -> None:
        super().__init__(env)
        self.times = times

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        total = 0.0
        for _ in range(self.times):
            observation, reward, terminated, truncated, info = self.env.step(action)
            total += float(reward)
            if terminated or truncated:
                break
        return observation, total, terminated, truncated, info
