# Synced copy of world_models/vae_actor_critic/catch.py; edit that file.
"""Catch: a ball falls down one column, and a paddle must be under it when it lands."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete

CELLS, PIXELS = 12, 2  # a side of the board, and a side of each cell


class Catch(gym.Env):
    """The only reward is 1 for a catch, so the score is the success rate. No ball is too far."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        self.observation_space = Box(0, 255, (CELLS * PIXELS, CELLS * PIXELS), np.uint8)
        self.action_space = Discrete(3)  # left, stay, right
        self.render_mode = render_mode

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.row = 0
        self.column, self.paddle = self.np_random.integers(CELLS, size=2).tolist()
        return self.draw(PIXELS), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.paddle = min(max(self.paddle + action - 1, 0), CELLS - 1)
        self.row += 1
        landed = self.row == CELLS - 1
        caught = landed and self.paddle == self.column
        return self.draw(PIXELS), float(caught), landed, False, {}

    def draw(self, pixels: int) -> np.ndarray:
        board = np.zeros((CELLS, CELLS), np.uint8)
        board[self.row, self.column] = board[-1, self.paddle] = 255
        return board.repeat(pixels, 0).repeat(pixels, 1)

    def render(self) -> Any:
        return np.dstack([self.draw(16)] * 3)


CATCH = "Catch-v0"
if CATCH not in gym.registry:
    gym.register(CATCH, Catch, max_episode_steps=CELLS)  # type: ignore[arg-type]
