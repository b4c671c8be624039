"""Goal environments: those whose observation is a dict with `observation`, `achieved_goal` and
`desired_goal`, and that can say through `compute_reward` what any other goal would have earned.

A lesson sees each observation as one vector: the three parts end to end, in that order. If
`compute_reward` reads its `info`, the numbers in the step's own follow them.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlcourse.envs.goal_info import WIDTH, entries_read, from_row, to_row
from rlcourse.envs.spaces import describe
from rlcourse.envs.units import Units
from rlcourse.errors import UserError

PARTS = ("observation", "achieved_goal", "desired_goal")
PROBES = 64
Judge = Callable[[np.ndarray, np.ndarray, np.ndarray | None], np.ndarray]


class Goals:
    """The slices of an observation, and the environment's judgement of goals, row by row."""

    def __init__(self, env: gym.Env, name: str, more_state: bool = False) -> None:
        self._space = goal = _goal_space(env, name)
        space: Any = env.observation_space
        self._name = name
        # Any further parts of the observation follow its first, as more of the state.
        self.parts = [
            "observation",
            *(x for x in space if more_state and x not in PARTS),
            *PARTS[1:],
        ]
        first = sum(spaces.flatdim(space[x]) for x in self.parts[:-2] if space[x].is_np_flattenable)
        width = spaces.flatdim(goal)
        self.state = slice(0, first)
        self.achieved = slice(first, first + width)
        self.desired = slice(first + width, first + 2 * width)
        self.units = Units()  # those of the goals that it is given, and the rewards that it gives

        probes = self._probes(env)
        mixed = np.concatenate([probes[: PROBES // 2]] * 2)  # half reached, half not
        pairs = list(zip(self._raw(probes), self._raw(mixed), strict=True))
        self._pairs = [pairs[0], pairs[-1]]
        self._functions = _functions_of(env, pairs[0])
        self._reads_info = bool(entries_read(self._functions.values(), self._pairs, {}))
        self._plain_info = self._find_plain_info(env)
        self.info = slice(self.desired.stop, self.desired.stop + WIDTH * self._reads_info)
        self._judges = {x: self._for_rows(f, probes, mixed) for x, f in self._functions.items()}

        reward = self._judges["reward"]
        self._best = float(reward(probes, probes, None).max())
        others = set(reward(probes, np.roll(probes, 1, 0), None).tolist()) - {self._best}
        if self._reads_info and not others:
            raise UserError(
                f"{name}'s compute_reward gives the same for any two goals, so there is nothing"
                " to relabel. Judge success by its first two arguments, and not by info."
            )
        self._worst = others.pop() if len(others) == 1 else -np.inf  # unknown unless sparse
        self.reward_size = max(abs(self._best), abs(self._worst)) if self._worst > -np.inf else 0.0
        self.ends_at_goal = False  # without compute_terminated, true once that has been seen

    def __deepcopy__(self, memo: Any) -> "Goals":  # a copy would take the simulator with it
        return self

    @property
    def best_reward(self) -> float:
        """The highest reward, or infinity where `info` or an unknown unit could raise it."""
        unknown = self._reads_info or (self._best > 0 and not self.units.reward_size)
        return np.inf if unknown else self.units.reward(self._best)

    @property
    def worst_reward(self) -> float:
        return -np.inf if self._reads_info else self.units.reward(self._worst)

    def reward(
        self, achieved: np.ndarray, desired: np.ndarray, info: np.ndarray | None = None
    ) -> np.ndarray:
        """`info` is the `self.info` columns of each step's next observation."""
        return self.units.reward(self._judge("reward", achieved, desired, info)).astype(np.float32)

    def reached(self, achieved: np.ndarray, desired: np.ndarray) -> np.ndarray:
        return self._judge("reward", achieved, desired, None) >= self._best

    def terminated(
        self, achieved: np.ndarray, desired: np.ndarray, info: np.ndarray | None = None
    ) -> np.ndarray:
        """Whether an episode with the desired goal would end here because of its goal."""
        if "terminated" in self._judges:
            return self._judge("terminated", achieved, desired, info) > 0
        return self.reached(achieved, desired) & self.ends_at_goal

    def reached_in(self, raw: np.ndarray) -> bool:
        """For one observation in the environment's own units."""
        reward = self._judges["reward"](raw[None, self.achieved], raw[None, self.desired], None)
        return bool(reward[0] >= self._best)

    def info_row(self, observation: Any, info: dict[str, Any]) -> list[float]:
        """What a step puts in the `self.info` columns."""
        if not self._reads_info:
            return []
        own = observation["achieved_goal"], observation["desired_goal"]
        keys = entries_read(self._functions.values(), [own, *self._pairs], info)
        return to_row(info, keys, self._name)

    def _find_plain_info(self, env: gym.Env) -> dict[str, Any]:
        """For a question that is about no step: an empty one if that will do, or a first step's."""
        info: dict[str, Any] = {}
        for is_last_try in (False, True):
            try:
                for function in self._functions.values():
                    for pair in self._pairs:
                        function(*pair, info)
            except KeyError as error:
                if is_last_try:
                    raise UserError(
                        f"{self._name} judges a goal by info[{error}], and its step gives none"
                    ) from None
                env.action_space.seed(0)
                info = dict(env.step(env.action_space.sample())[4])
        return info

    def _judge(
        self, what: str, achieved: np.ndarray, desired: np.ndarray, info: np.ndarray | None
    ) -> np.ndarray:
        achieved, desired = (self.units.raw_goals(x, self.achieved) for x in (achieved, desired))
        return self._judges[what](achieved, desired, info)

    def _probes(self, env: gym.Env) -> np.ndarray:
        """Goals to try the environment's functions on. Those may need what `reset` sets up."""
        start = env.reset(seed=0)[0]
        self._space.seed(0)
        goals = [self._space.sample() for _ in range(PROBES - 2)]
        goals += [start["achieved_goal"], start["desired_goal"]]  # the task's own size
        return np.array([spaces.flatten(self._space, goal) for goal in goals], float)

    def _for_rows(self, judge: Callable[..., Any], probes: np.ndarray, mixed: np.ndarray) -> Judge:
        """Call the environment's function once for a batch if that gives the right answers."""

        def one_by_one(achieved: np.ndarray, desired: np.ndarray, info: Any) -> np.ndarray:
            infos = [self._plain_info] * len(achieved)
            if self._reads_info and info is not None:
                infos = list(map(from_row, info.tolist()))
            answers = list(map(judge, self._raw(achieved), self._raw(desired), infos))
            return np.array(answers, np.float32).reshape(len(achieved))

        def at_once(achieved: np.ndarray, desired: np.ndarray, info: Any) -> np.ndarray:
            return np.asarray(judge(self._raw(achieved), self._raw(desired), {}), np.float32)

        if not self._reads_info:
            expected = one_by_one(probes, mixed, None)
            with suppress(Exception):
                answer = at_once(probes, mixed, None)
                if answer.shape == expected.shape and np.allclose(answer, expected):
                    return at_once
        return one_by_one

    def _raw(self, rows: np.ndarray) -> np.ndarray:
        if isinstance(self._space, spaces.Discrete):
            return rows.argmax(1) + self._space.start
        if self.units.centre is not None and self._space.dtype.kind != "f":
            rows = rows.round()
        return rows.astype(self._space.dtype, copy=False).reshape(len(rows), *self._space.shape)


def _functions_of(env: gym.Env, pair: Any) -> dict[str, Callable[..., Any]]:
    functions = {"reward": env.get_wrapper_attr("compute_reward")}
    if env.has_wrapper_attr("compute_terminated"):
        terminated = env.get_wrapper_attr("compute_terminated")
        with suppress(NotImplementedError):  # it is inherited from an abstract class
            entries_read([terminated], [pair], {})
            functions["terminated"] = terminated
    return functions


def _goal_space(env: gym.Env, name: str) -> Any:
    space = env.observation_space
    has_parts = isinstance(space, spaces.Dict) and set(PARTS) <= space.keys()
    if not has_parts or not env.has_wrapper_attr("compute_reward"):
        raise UserError(
            f"this lesson needs a goal environment, with compute_reward and a Dict of"
            f" {', '.join(PARTS)}. {name} has {describe(space)}."
            " For a task with no goals, start from DQN/dqn."
        )
    assert isinstance(space, spaces.Dict)
    goal = space["achieved_goal"]
    if not isinstance(goal, spaces.Box | spaces.MultiBinary | spaces.Discrete):
        raise UserError(f"goals must be Box, MultiBinary or Discrete, and {name} has {goal}")
    if not (state := space["observation"]).is_np_flattenable:
        raise UserError(f"this lesson needs observations of a fixed size, and {name} has {state}")
    return goal
