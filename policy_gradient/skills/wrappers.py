"""Give each episode a skill, and show it to the agent after the environment's own observation."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete


class WithSkill(gym.ObservationWrapper):
    def __init__(self, env: gym.Env, skills: int) -> None:
        super().__init__(env)
        self.skill = np.zeros(skills, np.float32)
        unbounded = Box(-np.inf, np.inf, (skills,))  # so that --rescale leaves it alone
        self.observation_space = Dict([("state", env.observation_space), ("skill", unbounded)])
        self.policy_keywords = {"skill": (Discrete(skills), 0)}  # for a loaded policy; its default

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Sample a skill uniformly with `self.np_random`, and keep it one-hot in `self.skill`.

        Reset the environment first, since that is what seeds the generator.
        """
        observation, info = self.env.reset(seed=seed, options=options)
        self.skill = np.zeros_like(self.skill)
        self.skill[self.np_random.integers(len(self.skill))] = 1
        return self.observation(observation), info

    def observation(self, observation: Any) -> dict[str, Any]:
        return {"state": observation, "skill": self.skill}
