"""Turn any environment that can be drawn into one that shows nothing but small frames."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.classic_control import PendulumEnv
from gymnasium.spaces import Box

from rlcourse.envs import render
from rlcourse.errors import UserError, require_package

cv2 = require_package("cv2", "learning from frames", "opencv-python-headless")


class Frames(gym.ObservationWrapper):
    """The environment's own image if it has one, and otherwise its rendering."""

    def __init__(self, env: gym.Env, size: int, colour: bool) -> None:
        super().__init__(env)
        space = env.observation_space
        shape = space.shape or ()
        has_channels = len(shape) == 3 and (shape[0] in (1, 3) or shape[2] in (1, 3))
        self.has_image = (len(shape) == 2 or has_channels) and space.dtype == np.uint8
        if not self.has_image and env.unwrapped.render_mode != "rgb_array":
            raise UserError(
                f"this lesson learns from frames, and {env.unwrapped}"
                " has neither a uint8 image for its observation nor an 'rgb_array' render mode"
            )
        self.size = size
        self.colour = colour
        self.observation_space = Box(0, 255, (size, size, 3 if colour else 1), np.uint8)

    def observation(self, observation: Any) -> np.ndarray:
        world: Any = self.env.unwrapped
        if self.has_image:
            image = observation
            if image.ndim == 3 and image.shape[2] not in (1, 3):  # its channels come first
                image = np.ascontiguousarray(np.moveaxis(image, 0, 2))
        elif type(world) is PendulumEnv:
            image = draw_pendulum(world.state[0], 2 * self.size)
        else:
            image = render(world)
        is_colour = image.shape[2:] == (3,)
        if is_colour and not self.colour:
            image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        elif self.colour and not is_colour:
            image = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
        small = cv2.resize(image, (self.size, self.size), interpolation=cv2.INTER_AREA)
        return small.reshape(self.size, self.size, -1)


def draw_pendulum(angle: float, size: int) -> np.ndarray:
    """The rod alone, white on black. Gymnasium's drawing takes a hundred times as long."""
    middle = (size - 1) / 2
    tip_x = middle - 0.42 * size * math.sin(angle)
    tip_y = middle - 0.42 * size * math.cos(angle)
    pivot = round(16 * middle), round(16 * middle)  # with shift=4, in sixteenths of a pixel
    tip = round(16 * tip_x), round(16 * tip_y)
    thickness = max(1, size // 12)
    image = np.zeros((size, size), np.uint8)
    return cv2.line(image, pivot, tip, 255, thickness, cv2.LINE_AA, shift=4)
