"""A rollout buffer that also notes which option took each step, and whether it had just begun."""

import numpy as np
from gymnasium.spaces import Box, Discrete

from rlcourse.parts.rollout import Rollout
from rlcourse.parts.transitions import Steps

from config import Config

NO_OPTION = -1  # no option is running: an episode has just begun


class OptionRollout(Rollout):
    def __init__(self, config: Config, observations: Box, actions: Discrete) -> None:
        super().__init__(config.rollout, config.num_envs, observations, actions)
        shape = config.rollout, config.num_envs
        self.option = np.zeros(shape, np.int64)
        self.began = np.zeros(shape, bool)
        self.running = np.full(config.num_envs, NO_OPTION)  # each environment's current option

    def add_with_option(self, steps: Steps, option: np.ndarray, began: np.ndarray) -> None:
        self.option[self.time] = option
        self.began[self.time] = began
        self.running = np.where(steps.terminated | steps.truncated, NO_OPTION, option)
        self.add(steps)

    def interrupt(self) -> None:
        super().interrupt()
        self.running[:] = NO_OPTION
