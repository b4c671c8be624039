"""Goal environments: those whose observation is a dict with `observation`, `achieved_goal` and
`desired_goal`, and that can say through `compute_reward` what any other goal would have earned.

A lesson sees each observation as one vector: the three parts end to end, in that order.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlcourse.errors import UserError

PARTS = ("observation", "achieved_goal", "desired_goal")


class Goals:
    """The slices of the three parts, and the environment's judgement of goals, row by row."""

    def __init__(self, env: gym.Env, name: str) -> None:
        space = env.observation_space
        has_parts = isinstance(space, spaces.Dict) and set(PARTS) <= space.keys()
        if not has_parts or not env.has_wrapper_attr("compute_reward"):
            raise UserError(
                f"this lesson needs a goal environment, with compute_reward and a Dict of"
                f" {', '.join(PARTS)}. {name} has {' '.join(str(space).split())[:200]}."
                " For a task with no goals, start from DQN/dqn."
            )
        assert isinstance(space, spaces.Dict)
        goal = space["achieved_goal"]
        if not isinstance(goal, spaces.Box | spaces.MultiBinary | spaces.Discrete):
            raise UserError(f"goals must be Box, MultiBinary or Discrete, and {name} has {goal}")
        if not (state := space["observation"]).is_np_flattenable:
            raise UserError(
                f"this lesson needs observations of a fixed size, and {name} has {state}"
            )
        first, width = spaces.flatdim(space["observation"]), spaces.flatdim(goal)
        self.state = slice(0, first)
        self.achieved = slice(first, first + width)
        self.desired = slice(first + width, first + 2 * width)

        self._space = goal
        goal.seed(0)
        probes = np.array([spaces.flatten(goal, goal.sample()) for _ in range(64)], np.float32)
        try:
            self.reward = self._for_rows(env.get_wrapper_attr("compute_reward"), probes, np.float32)
            self._terminated = None
            if env.has_wrapper_attr("compute_terminated"):
                self._terminated = self._for_rows(
                    env.get_wrapper_attr("compute_terminated"), probes, bool
                )
        except KeyError as error:
            raise UserError(
                f"{name} judges a goal by info[{error}], and hindsight can only offer the two goals"
            ) from None
        self.best_reward = float(self.reward(probes, probes).max())
        others = set(self.reward(probes, np.roll(probes, 1, 0)).tolist()) - {self.best_reward}
        self.worst_reward = others.pop() if len(others) == 1 else -np.inf  # unknown unless sparse
        self.ends_at_goal = False  # without compute_terminated, true once that has been seen

    def __deepcopy__(self, memo: Any) -> "Goals":  # a copy would take the simulator with it
        return self

    def reached(self, achieved: np.ndarray, desired: np.ndarray) -> np.ndarray:
        return self.reward(achieved, desired) >= self.best_reward

    def terminated(self, achieved: np.ndarray, desired: np.ndarray) -> np.ndarray:
        """Whether an episode with the desired goal would end here because of its goal."""
        if self._terminated:
            return self._terminated(achieved, desired)
        return self.reached(achieved, desired) & self.ends_at_goal

    def reached_in(self, observation: np.ndarray) -> bool:
        return bool(
            self.reached(observation[None, self.achieved], observation[None, self.desired])[0]
        )

    def _for_rows(
        self, function: Callable[..., Any], probes: np.ndarray, dtype: Any
    ) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """Call the environment's function once for a batch if that gives the right answers."""

        def one_by_one(achieved: np.ndarray, desired: np.ndarray) -> np.ndarray:
            pairs = zip(self._raw(achieved), self._raw(desired), strict=True)
            return np.array([function(*pair, {}) for pair in pairs], dtype).reshape(len(achieved))

        def at_once(achieved: np.ndarray, desired: np.ndarray) -> np.ndarray:
            return np.asarray(function(self._raw(achieved), self._raw(desired), {}), dtype)

        mixed = np.concatenate([probes[:32], probes[:32]])  # half reached, half not
        expected = one_by_one(probes, mixed)
        with suppress(Exception):
            answer = at_once(probes, mixed)
            if answer.shape == expected.shape and np.allclose(answer, expected):
                return at_once
        return one_by_one

    def _raw(self, rows: np.ndarray) -> np.ndarray:
        if isinstance(self._space, spaces.Discrete):
            return rows.argmax(1) + self._space.start
        return rows.astype(self._space.dtype, copy=False).reshape(len(rows), *self._space.shape)
