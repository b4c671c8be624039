"""The training environments, stepped side by side, with no reset to call."""

import math
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

import numpy as np

from rlcourse.envs import stepping
from rlcourse.envs.adapter import Env
from rlcourse.envs.goals import Goals
from rlcourse.envs.playing import SEEDS
from rlcourse.envs.tally import Tally
from rlcourse.envs.units import Units
from rlcourse.errors import UserError
from rlcourse.parts.transitions import Steps, Transition
from rlcourse.settings import Settings


class VectorEnv:
    """Each environment starts its next episode as soon as one ends.

    An episode is remembered as its seed and its actions, and replaying those restores it. That
    works for simulators that cannot be pickled, and puts no code in a checkpoint.
    """

    observation: np.ndarray  # (environments, ...), in the agent's units

    def __init__(
        self,
        settings: Settings,
        rng: np.random.Generator,
        failure: Callable[[str], Exception] = UserError,
        units: Units | None = None,
    ) -> None:
        first, self.units = Env(settings), units or Units()
        self.spaces, self._failure = first.describe_spaces(), failure
        self.pool = stepping.make(settings, first)
        self.count, self._goals = settings.num_envs, first.goals
        if self._goals:
            self._goals.units = self.units
            if settings.units == "measure":  # a sparse reward's is known, and bounds the values
                self.units.set_reward_size(self._goals.reward_size)
        self.observation_space, self.action_space = first.observation_space, first.action_space
        self.action_space.seed(int(rng.spawn(1)[0].integers(2**32)))  # for action_space.sample()
        self.rng, self._vector_rewards = rng, settings.vector_rewards
        self.finished, self.tally = 0, Tally()
        self._cut_at = first.cut_at
        self.recent_scores: deque[float] = deque(maxlen=20)
        self.restored_exactly = True
        with ExitStack() as if_it_fails:
            if_it_fails.callback(self.pool.close)
            self._start_all()
            if_it_fails.pop_all()
        self._masked = settings.reads_masks and self.pool.action_masks() is not None

    def change_task(self, settings: Settings) -> None:
        """Begin new episodes, in environments that have the same spaces."""
        self.pool.close()
        self.pool = stepping.make(settings, Env(settings))
        self._start_all()

    @property
    def goals(self) -> Goals:
        assert self._goals, "the lesson's Config does not set `goals`"
        return self._goals

    @property
    def action_mask(self) -> np.ndarray | None:
        """(environments, choices), true for a legal action. None if the task has no such rule."""
        return self.pool.action_masks() if self._masked else None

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
        self._raw = np.array(following, order="C")
        self._require_finite(reward, self._raw)
        if largest := _largest(np.asarray(reward) if self._vector_rewards else reward):
            self.tally.rewarded = True
            if largest > self.units.largest_reward:
                self.units.notice_rewards(reward)
        self.units.notice_features(self._raw)
        if self.units.divisor != 1:
            reward = self.units.rewards(reward)
        self.observation = self.units.observation(self._raw)
        if self.observation is not self._raw:
            following = self.observation
        for i, score in scores.items():
            if terminated[i] and self._goals and not self._goals.ends_at_goal:
                self._goals.ends_at_goal = self._goals.reached_in(self._raw[i])
            self.finished += 1
            self.tally.add(score, cut=len(self.actions[i]) == self._cut_at and not terminated[i])
            self.recent_scores.append(score)
            self._raw[i] = self._start(i)
        if scores:
            self.units.notice_features(self._raw)
            self.look_again()
        return reward, following, terminated, truncated

    def look_again(self) -> None:
        """Bring `observation` up to date with new episodes, or with new units."""
        self.observation = self.units.observation(self._raw)

    def _require_finite(self, reward: Any, observation: np.ndarray) -> None:
        """Stop at once: stored in a buffer, a NaN would spoil every later checkpoint."""
        if not _is_finite(np.asarray(reward) if self._vector_rewards else reward):
            raise self._failure("the environment's reward is NaN or infinite")
        if not _is_finite(observation):
            raise self._failure("the environment's observation is NaN or infinite")

    def _start_all(self) -> None:
        self.seeds = [0] * self.count
        self.actions: list[list[Any]] = [[] for _ in range(self.count)]
        self._raw = np.array([self._start(i) for i in range(self.count)])
        self.look_again()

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
            "tally": asdict(self.tally),
            "recent_scores": list(self.recent_scores),
            "seeds": self.seeds,
            "ends_at_goal": bool(self._goals and self._goals.ends_at_goal),
            "actions": [np.array(actions) for actions in self.actions],
            "observation": self._raw,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rng.bit_generator.state = state["rng"]
        self.action_space.np_random.bit_generator.state = state["action_rng"]
        self.finished, self.tally = state["finished"], Tally(**state["tally"])
        self.recent_scores.extend(state["recent_scores"])
        self.seeds = state["seeds"]
        if state["ends_at_goal"]:
            self.goals.ends_at_goal = True
        self.actions = [actions.tolist() for actions in state["actions"]]
        self._raw = state["observation"]
        self.observation = self.units.observation(self._raw)
        self.restored_exactly = all(map(self._replay, range(self.count)))
        if not self.restored_exactly:
            self._start_all()

    def _replay(self, i: int) -> bool:
        observation = self.pool.start(i, self.seeds[i], self.actions[i])
        return observation is not None and np.array_equal(observation, self._raw[i])


def _largest(numbers: Any) -> float:
    return max(map(abs, numbers.ravel().tolist() if isinstance(numbers, np.ndarray) else numbers))


def _is_finite(numbers: Any) -> bool:
    """For a few numbers Python's own sum is the quickest way to tell."""
    if isinstance(numbers, np.ndarray):
        if numbers.size > 64:
            return numbers.dtype == np.uint8 or bool(np.isfinite(numbers).all())
        numbers = numbers.ravel().tolist()
    return math.isfinite(sum(numbers))
