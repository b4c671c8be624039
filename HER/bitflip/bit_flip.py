"""The bit-flipping task (Andrychowicz et al. 2017, section 3.1), as a goal environment."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Dict, Discrete, MultiBinary

Observation = dict[str, np.ndarray]


class BitFlip(gym.Env):
    """Action i flips bit i. Every step earns -1, except the one that makes the bits the goal."""

    metadata = {"render_modes": ["rgb_array", "ansi"], "render_fps": 8}  # noqa: RUF012

    def __init__(
        self, bits: int = 32, max_steps: int | None = None, render_mode: str | None = None
    ) -> None:
        self.bits = bits
        self.max_steps = max_steps or bits
        self.render_mode = render_mode
        parts = ("observation", "achieved_goal", "desired_goal")
        self.observation_space = Dict({part: MultiBinary(bits) for part in parts})
        self.action_space = Discrete(bits)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Draw a state and a goal, or take them from the options of those names."""
        super().reset(seed=seed)
        options = options or {}
        state, goal = self.np_random.integers(2, size=(2, self.bits))
        self.state = np.array(options.get("state", state), np.int8)
        self.goal = np.array(options.get("goal", goal), np.int8)
        self.steps = 0
        return self.observe(), {}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self.state[action] ^= 1
        self.steps += 1
        reward = float(self.compute_reward(self.state, self.goal, {}))
        terminated = reward == 0
        truncated = self.steps >= self.max_steps
        return self.observe(), reward, terminated, truncated, {"is_success": terminated}

    def compute_reward(self, achieved: np.ndarray, desired: np.ndarray, info: Any) -> np.ndarray:
        """The reward for one pair of goals, or for each row of two batches of them.

        r = 0 if every bit of the achieved goal equals the desired one, and -1 otherwise
        """
        reached = (achieved == desired).all(-1)
        return reached - 1.0

    def compute_terminated(
        self, achieved: np.ndarray, desired: np.ndarray, info: Any
    ) -> np.ndarray:
        return self.compute_reward(achieved, desired, info) == 0

    def observe(self) -> Observation:
        state = self.state.copy()
        return {"observation": state, "achieved_goal": state, "desired_goal": self.goal.copy()}

    def render(self) -> Any:
        """The state above the goal, and between them red where they differ."""
        if self.render_mode == "ansi":
            return "\n".join("".join(map(str, row)) for row in (self.state, self.goal))
        palette = np.array([(225, 225, 225), (30, 30, 30), (90, 190, 110), (220, 60, 60)], np.uint8)
        green_or_red = np.where(self.state == self.goal, 2, 3)
        cells = palette[np.stack([self.state, green_or_red, self.goal])]
        side = max(3, 400 // self.bits)
        image = cells.repeat(side, 0).repeat(side, 1)
        image[::side] = 255  # the grid lines
        image[:, ::side] = 255
        return image


if "BitFlip-v0" not in gym.registry:
    gym.register("BitFlip-v0", BitFlip)  # type: ignore[arg-type]
