"""The training environments, stepped side by side, with no reset to call."""

import math
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from rlcourse.envs import stepping
from rlcourse.envs.adapter import Env
from rlcourse.envs.goals import Goals
from rlcourse.envs.playing import SEEDS
from rlcourse.errors import UserError
from rlcourse.parts.transitions import Steps, Transition
from rlcourse.settings import Settings


class VectorEnv:
    """Each environment starts its next episode as soon as one ends.

    An episode is remembered as its seed and its actions, and replaying those restores it. That
    works for simulators that cannot be pickled, and puts no code in a checkpoint.
    """

    observation: np.ndarray  # (environments, ...)

    def __init__(
        self,
        settings: Settings,
        rng: np.random.Generator,
        failure: Callable[[str], Exception] = UserError,
    ) -> None:
        first = Env(settings)
        self.spaces, self._failure = first.describe_spaces(), failure
        self.pool = stepping.make(settings, first)
        self.count, self._goals = settings.num_envs, first.goals
        self.observation_space, self.action_space = first.observation_space, first.action_space
        self.action_space.seed(int(rng.spawn(1)[0].integers(2**32)))  # for action_space.sample()
        self.rng, self._vector_rewards = rng, settings.vector_rewards
        self.finished = 0
        self.recent_scores: deque[float] = deque(maxlen=20)
        self.restored_exactly = True
        self._start_all()

    def change_task(self, settings: Settings) -> None:
        """Begin new episodes, in environments that have the same spaces."""
        self.pool.close()
        self.pool = stepping.make(settings, Env(settings))
        self._start_all()

    @property
    def goals(self) -> Goals:
        assert self._goals, "the lesson's Config does not set `goals`"
        return self._goals

    def random_actions(self) -> np.ndarray:
        return np.array([self.action_space.sample() for _ in range(self.count)])

    def step(self, actions: np.ndarray) -> list[Transition]:
        """Take one action in each environment. No transition spans two episodes."""
        listed = actions.tolist()
        return list(map(Transition, self.observation, listed, *self._step(actions, listed)))

    def step_all(self, actions: np.ndarray) -> Steps:
        """The same as `step`, as one array for each field with a row for each environment."""
        observation, outcome = self.observation, self._step(actions, actions.tolist())
        return Steps(observation, actions, *map(np.asarray, outcome))

    def _step(self, actions: np.ndarray, listed: list[Any]) -> tuple[Any, Any, Any, Any]:
        if len(actions) != self.count:
            raise ValueError(f"{len(actions)} actions for {self.count} environments")
        following, reward, terminated, truncated, scores = self.pool.step(actions)
        for history, action in zip(self.actions, listed, strict=False):
            history.append(action)
        self.observation = np.array(following, order="C")
        self._require_finite(reward, self.observation)
        for i, score in scores.items():
            if terminated[i] and self._goals and not self._goals.ends_at_goal:
                self._goals.ends_at_goal = self._goals.reached_in(following[i])
            self.finished += 1
            self.recent_scores.append(score)
            self.observation[i] = self._start(i)
        return reward, following, terminated, truncated

    def _require_finite(self, reward: Any, observation: np.ndarray) -> None:
        """Stop at once: stored in a buffer, a NaN would spoil every later checkpoint."""
        if not _is_finite(np.asarray(reward) if self._vector_rewards else reward):
            raise self._failure("the environment's reward is NaN or infinite")
        if not _is_finite(observation):
            raise self._failure("the environment's observation is NaN or infinite")

    def _start_all(self) -> None:
        self.seeds = [0] * self.count
        self.actions: list[list[Any]] = [[] for _ in range(self.count)]
        self.observation = np.array([self._start(i) for i in range(self.count)])

    def _start(self, i: int) -> Any:
        self.seeds[i] = int(self.rng.integers(*SEEDS["training"]))
        self.actions[i] = []
        observation = self.pool.start(i, self.seeds[i])
        self._require_finite((), np.asarray(observation))
        return observation

    def state_dict(self) -> dict[str, Any]:
        return {
            "rng": self.rng.bit_generator.state,
            "action_rng": self.action_space.np_random.bit_generator.state,
            "finished": self.finished,
            "recent_scores": list(self.recent_scores),
            "seeds": self.seeds,
            "ends_at_goal": bool(self._goals and self._goals.ends_at_goal),
            "actions": [np.array(actions) for actions in self.actions],
            "observation": self.observation,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rng.bit_generator.state = state["rng"]
        self.action_space.np_random.bit_generator.state = state["action_rng"]
        self.finished = state["finished"]
        self.recent_scores.extend(state["recent_scores"])
        self.seeds = state["seeds"]
        if state["ends_at_goal"]:
            self.goals.ends_at_goal = True
        self.actions = [actions.tolist() for actions in state["actions"]]
        self.observation = state["observation"]
        self.restored_exactly = all(map(self._replay, range(self.count)))
        if not self.restored_exactly:
            self._start_all()

    def _replay(self, i: int) -> bool:
        observation = self.pool.start(i, self.seeds[i], self.actions[i])
        return observation is not None and np.array_equal(observation, self.observation[i])


def _is_finite(numbers: Any) -> bool:
    """For a few numbers Python's own sum is the quickest way to tell."""
    if isinstance(numbers, np.ndarray):
        if numbers.size > 64:
            return numbers.dtype == np.uint8 or bool(np.isfinite(numbers).all())
        numbers = numbers.ravel().tolist()
    return math.isfinite(sum(numbers))
