"""The four rooms of Sutton, Precup and Singh (1999). One move in three goes another way.

Reaching the goal earns 1 and nothing else earns anything, so the score is the success rate.
"""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete

WALL = np.ones((13, 13), bool)
WALL[1:6, 1:6] = WALL[7:12, 1:6] = WALL[1:7, 7:12] = WALL[8:12, 7:12] = False  # the rooms
WALL[3, 6] = WALL[6, 2] = WALL[7, 9] = WALL[10, 6] = False  # the doorways
CELLS = [(row, column) for row, column in np.argwhere(~WALL).tolist()]
ONE_HOT = dict(zip(CELLS, np.eye(len(CELLS), dtype=np.float32), strict=True))
EAST_DOORWAY, FAR_CORNER = (7, 9), (11, 11)
MOVES = (-1, 0), (0, 1), (1, 0), (0, -1)


class Rooms(gym.Env):
    """The observation is the agent's cell, one-hot. The goal cannot be seen."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(
        self, goal: tuple[int, int] = EAST_DOORWAY, render_mode: str | None = None
    ) -> None:
        self.observation_space = Box(-np.inf, np.inf, (len(CELLS),))  # --rescale leaves it alone
        self.action_space = Discrete(len(MOVES))
        self.goal = goal
        self.render_mode = render_mode
        self.starts = [cell for cell in CELLS if cell != goal]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.cell = self.starts[self.np_random.integers(len(self.starts))]
        return ONE_HOT[self.cell].copy(), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        ninth = int(9 * self.np_random.random())
        if ninth >= 6:  # a slip: each of the other three ways, one time in nine
            quarter_turns = ninth - 5
            action = (action + quarter_turns) % len(MOVES)
        row, column = self.cell
        down, right = MOVES[action]
        next_cell = row + down, column + right
        if next_cell in ONE_HOT:  # not a wall
            self.cell = next_cell
        arrived = self.cell == self.goal
        return ONE_HOT[self.cell].copy(), float(arrived), arrived, False, {}

    def render(self) -> Any:
        board = np.where(WALL[..., None], (70, 70, 70), (245, 245, 245)).astype(np.uint8)
        board[self.goal] = (46, 160, 87)
        board[self.cell] = (30, 90, 200)
        return board.repeat(16, 0).repeat(16, 1)


ROOMS = "FourRooms-v0"
if ROOMS not in gym.registry:
    gym.register(ROOMS, Rooms, max_episode_steps=100)  # type: ignore[arg-type]
