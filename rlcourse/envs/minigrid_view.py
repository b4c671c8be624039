"""MiniGrid's observations as a vector that any lesson can read."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box

DIRECTIONS = 4


class OneHotView(gym.ObservationWrapper):
    """Each visible cell's object, colour and state as one-hot codes, and then the heading.

    MiniGrid gives them as small integers, whose sizes mean nothing. The mission's text is left
    out, so a task whose mission varies is refused before it is trained on.
    """

    def __init__(self, env: gym.Env) -> None:
        from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX, STATE_TO_IDX

        super().__init__(env)
        space: Any = env.observation_space
        height, width, _ = space["image"].shape
        sizes = np.tile([len(OBJECT_TO_IDX), len(COLOR_TO_IDX), len(STATE_TO_IDX)], height * width)
        self.starts, self.cells = sizes.cumsum() - sizes, int(sizes.sum())
        self.observation_space = Box(0, 1, (self.cells + DIRECTIONS,))

    def observation(self, observation: dict[str, Any]) -> np.ndarray:
        vector = np.zeros(self.cells + DIRECTIONS, np.float32)
        vector[self.starts + observation["image"].ravel()] = 1
        vector[self.cells + observation["direction"]] = 1
        return vector
