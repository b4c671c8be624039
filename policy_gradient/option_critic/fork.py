"""A sign says left or right. A corridor follows, and then a fork, where turning that way earns 1.

The sign is seen only once, so a policy that decides afresh at each step is right half the time.
"""

from typing import Any

import gymnasium as gym
from gymnasium.spaces import Discrete

LENGTH = 6  # the corridor's cells; the last is the fork
FORWARD = 2  # the actions 0 and 1 turn, and so do the signs 0 and 1


class Fork(gym.Env):
    def __init__(self) -> None:
        self.observation_space = Discrete(2 + LENGTH)  # the two signs, then the corridor's cells
        self.action_space = Discrete(3)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.sign = int(self.np_random.integers(2))
        self.cell = 0
        return self.sign, {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        terminated = self.cell == LENGTH and action != FORWARD
        reward = 1.0 if terminated and action == self.sign else 0.0
        if action == FORWARD and self.cell < LENGTH:
            self.cell += 1
        observation = self.sign if self.cell == 0 else 1 + self.cell
        return observation, reward, terminated, False, {}


FORK = "Fork-v0"
if FORK not in gym.registry:
    gym.register(FORK, Fork, max_episode_steps=40)  # type: ignore[arg-type]
