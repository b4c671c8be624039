"""MountainCar, with 1 for reaching the flag and nothing else. So the score is the success rate.

Gymnasium's own charges 1 for every step. That makes each state that the critic has not yet learned
look better than those it has, which is an exploration bonus in disguise: optimistic
initialisation.
"""

from typing import Any

import gymnasium as gym
from gymnasium.envs.classic_control import MountainCarEnv


class SparseMountainCar(MountainCarEnv):
    def step(self, action: int) -> Any:
        observation, _, terminated, truncated, info = super().step(action)
        return observation, float(terminated), terminated, truncated, info


HILL = "SparseMountainCar-v0"
if HILL not in gym.registry:
    gym.register(HILL, SparseMountainCar, max_episode_steps=200)  # type: ignore[arg-type]
