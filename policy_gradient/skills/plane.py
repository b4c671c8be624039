"""A point in a square, which it cannot leave. Every reward is 0."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box
from PIL import Image, ImageDraw

STRIDE = 0.1  # the farthest move along each axis
SIDE = 240  # pixels


class Plane(gym.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        self.observation_space = Box(-1, 1, (2,))
        self.action_space = Box(-1, 1, (2,))
        self.render_mode = render_mode

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.path = [self.np_random.uniform(-0.05, 0.05, 2).astype(np.float32)]
        return self.path[-1].copy(), {}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        position = (self.path[-1] + STRIDE * action).clip(-1, 1)
        self.path.append(position)
        return position.copy(), 0.0, False, False, {}

    def render(self) -> Any:
        image = Image.new("RGB", (SIDE, SIDE), "whitesmoke")
        points = [(SIDE * (1 + x) / 2, SIDE * (1 - y) / 2) for x, y in self.path]
        pen = ImageDraw.Draw(image)
        pen.line(points, "steelblue", 2)
        pen.circle(points[-1], 7, "navy")
        return np.asarray(image)


PLANE = "Plane-v0"
if PLANE not in gym.registry:
    gym.register(PLANE, Plane, max_episode_steps=25)  # type: ignore[arg-type]
