# Synced copy of world_models/vae_actor_critic/wrappers.py; edit that file.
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
        is_picture = len(shape) == 2 or (len(shape) == 3 and bool({shape[0], shape[2]} & {1, 3}))
        self.has_image = is_picture and space.dtype == np.uint8
        if not self.has_image and env.unwrapped.render_mode != "rgb_array":
            raise UserError(
                f"this lesson learns from frames, and {env.unwrapped}"
                " has neither a uint8 image for its observation nor an 'rgb_array' render mode"
            )
        self.size, self.colour = size, colour
        self.observation_space = Box(0, 255, (size, size, 3 if colour else 1), np.uint8)

    def observation(self, observation: Any) -> np.ndarray:
        world: Any = self.env.unwrapped
        if self.has_image:
            last = observation.shape[2:] in ((), (1,), (3,))
            image = observation if last else np.ascontiguousarray(np.moveaxis(observation, 0, 2))
        elif type(world) is PendulumEnv:
            image = draw_pendulum(world.state[0], 2 * self.size)
        else:
            image = render(world)
        is_colour = image.shape[2:] == (3,)
        if is_colour != self.colour:
            image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY if is_colour else cv2.COLOR_GRAY2RGB)
        small = cv2.resize(image, (self.size, self.size), interpolation=cv2.INTER_AREA)
        return small.reshape(self.size, self.size, -1)


def draw_pendulum(angle: float, size: int) -> np.ndarray:
    """The rod alone, white on black. Gymnasium's drawing takes a hundred times as long."""
    image, middle = np.zeros((size, size), np.uint8), (size - 1) / 2
    tip = middle - 0.42 * size * math.sin(angle), middle - 0.42 * size * math.cos(angle)
    ends = [(round(16 * x), round(16 * y)) for x, y in ((middle, middle), tip)]  # in sixteenths
    return cv2.line(image, *ends, 255, max(1, size // 12), cv2.LINE_AA, shift=4)
