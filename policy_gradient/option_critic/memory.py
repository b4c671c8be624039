"""A rollout that also notes which option took each step, and whether it had just begun."""

import numpy as np
from gymnasium.spaces import Box, Discrete

from rlcourse.parts.rollout import Rollout
from rlcourse.parts.transitions import Steps

from config import Config

NONE = -1  # no option is running: an episode has just begun


class OptionRollout(Rollout):
    def __init__(self, config: Config, observations: Box, actions: Discrete) -> None:
        super().__init__(config.rollout, config.num_envs, observations, actions)
        shape = config.rollout, config.num_envs
        self.option, self.began = np.zeros(shape, np.int64), np.zeros(shape, bool)
        self.running = np.full(config.num_envs, NONE)

    def add_with(self, steps: Steps, option: np.ndarray, began: np.ndarray) -> None:
        self.option[self.time], self.began[self.time] = option, began
        self.running = np.where(steps.terminated | steps.truncated, NONE, option)
        self.add(steps)

    def interrupt(self) -> None:
        super().interrupt()
        self.running[:] = NONE
