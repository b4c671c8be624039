"""Gymnasium's interface, held against an environment from outside Gymnasium at every step.

A breach gets a message that names it. An exception in the environment's own code passes through.
"""

import inspect
import math
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.utils.passive_env_checker import check_action_space, check_observation_space
from gymnasium.wrappers import DtypeObservation, NormalizeObservation, TimeLimit

from rlcourse.envs.spaces import describe
from rlcourse.errors import UserError
from rlcourse.settings import Settings

CLOSELY_WATCHED_STEPS = 200  # later, only an episode's first and last observations are examined
BRIGHTEST_BOARD = 100  # bytes that stay under this are codes for pieces, and not shades
PORTING = "See https://gymnasium.farama.org/introduction/migration_guide/"


def adopted(env: gym.Env, settings: Settings, limit: int) -> gym.Env:
    """An environment from outside, held to Gymnasium's interface and given its time limit."""
    with ExitStack() as if_refused:
        if_refused.callback(env.close)
        checked: gym.Env = Contract(env, settings.env)
        if_refused.pop_all()
    if settings.units == "measure":
        # Each instance would keep statistics of its own. Frozen at 0 and 1 it changes nothing.
        for wrapper in wrappers_of(env, NormalizeObservation):
            above = wrappers_of(env, gym.ObservationWrapper)
            if wrapper.update_running_mean and above[0] is wrapper:
                wrapper.update_running_mean, wrapper.replaced_by_units = False, True
        space: Any = env.observation_space
        is_bytes = isinstance(space, spaces.Box) and space.dtype == np.uint8
        if is_bytes and len(space.shape) > 1 and space.high.max() < BRIGHTEST_BOARD:
            checked = DtypeObservation(checked, np.float32)  # as an image it would be black
    return TimeLimit(checked, limit)


def wrappers_of(env: gym.Env, kind: Any) -> list[Any]:
    """Those of this kind, outermost first."""
    if not isinstance(env, gym.Wrapper):
        return []
    return [env] * isinstance(env, kind) + wrappers_of(env.env, kind)


class Contract(gym.Wrapper):
    def __init__(self, env: gym.Env, name: str) -> None:
        super().__init__(env)
        self._name, self._steps = name, 0
        self._vector_rewards = env.has_wrapper_attr("reward_space")
        for part, check in (
            ("observation", check_observation_space),
            ("action", check_action_space),
        ):
            space = getattr(env, f"{part}_space", None)
            if not isinstance(space, gym.Space):
                raise self._breach(
                    f"needs an {part}_space from gymnasium.spaces, and has {space!r}"
                )
            try:
                with warnings.catch_warnings(
                    action="ignore"
                ):  # of bounds, which do not matter here
                    check(space)
            except AssertionError as error:
                raise self._breach(f"has a faulty {part}_space: {error}") from None
        parameters = inspect.signature(env.reset).parameters
        takes_any = any(one.kind is one.VAR_KEYWORD for one in parameters.values())
        if not takes_any and "seed" not in parameters:
            raise self._breach(
                "takes no seed in reset. Write `def reset(self, *, seed=None, options=None)`, and"
                f" begin it with `super().reset(seed=seed)`. {PORTING}"
            )
        self._takes_options = takes_any or "options" in parameters

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        more = {"options": options} if self._takes_options else {}
        outcome = self.env.reset(seed=seed, **more)
        if not (_count(outcome) == 2 and isinstance(outcome[1], Mapping)):
            raise self._breach(
                "must return (observation, info) from reset, where info is a dict that may be"
                f" empty. It returned {_kind(outcome)}. {PORTING}"
            )
        self._examine(self.observation_space, outcome[0], "reset's observation")
        return outcome

    def step(self, action: Any) -> Any:
        outcome: Any = self.env.step(action)
        if _count(outcome) == 4:
            raise self._breach(
                "returns four values from step, as in the old gym. Return (observation, reward,"
                " terminated, truncated, info): `done` becomes `terminated` where the task has"
                f" ended, and `truncated` where time has run out. {PORTING}"
            )
        if _count(outcome) != 5 or not isinstance(outcome[4], Mapping):
            raise self._breach(
                "must return (observation, reward, terminated, truncated, info) from step, where"
                f" info is a dict that may be empty. It returned {_kind(outcome)}."
            )
        observation, reward, terminated, truncated, info = outcome
        if type(reward) is not float and not self._vector_rewards:
            reward = self._one_reward(reward)
        terminated, truncated = (
            self._flag(terminated, "terminated"),
            self._flag(truncated, "truncated"),
        )
        self._steps += 1
        if self._steps <= CLOSELY_WATCHED_STEPS or terminated or truncated:
            self._examine(self.observation_space, observation, "step's observation")
        return observation, reward, terminated, truncated, info

    def _one_reward(self, reward: Any) -> float:
        numbers = _numbers(reward)
        if numbers is None or not numbers.size:
            raise self._breach(f"must give a number for a reward, and gave {_kind(reward)}")
        if numbers.size > 1:
            raise self._breach(
                f"gives {numbers.size} rewards in a step, and has no `reward_space`. Return their"
                " weighted sum, or declare a reward_space and use DQN/multi_objective."
            )
        return float(numbers.item())

    def _flag(self, value: Any, name: str) -> bool:
        try:
            return bool(value)
        except ValueError:
            raise self._breach(f"must give one bool for {name}, and gave {_kind(value)}") from None

    def _examine(self, space: gym.Space, value: Any, what: str) -> None:
        """A Box's bounds and number type are not held against it, except in an image of bytes."""
        if isinstance(space, spaces.Dict):
            if not (isinstance(value, Mapping) and space.keys() <= value.keys()):
                raise self._misfit(what, f"a dict with the keys {list(space)}", _kind(value))
            for key, part in space.items():
                self._examine(part, value[key], f"{what}[{key!r}]")
        elif isinstance(space, spaces.Tuple):
            if _count(list(value) if isinstance(value, np.ndarray) else value) != len(space):
                raise self._misfit(what, f"a tuple of {len(space)}", _kind(value))
            for place, part in enumerate(space):
                self._examine(part, value[place], f"{what}[{place}]")
        elif space.shape is not None:
            self._examine_array(space, value, what)

    def _examine_array(self, space: Any, value: Any, what: str) -> None:
        array = _numbers(value)
        same_size = array is not None and array.size == math.prod(space.shape)
        if array is None or not (
            array.shape == space.shape or (same_size and len(space.shape) < 2)
        ):
            raise self._misfit(what, f"shape {space.shape}", _kind(value))
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            if array.dtype.kind == "f" or not space.contains(array.astype(space.dtype)):
                raise self._misfit(what, f"whole numbers in {describe(space)}", repr(value))
        elif space.dtype == np.uint8 != array.dtype and len(space.shape) > 1:
            highest = array.max()
            if 0 < highest < 1 or (highest == 1 and (array % 1).any()):
                raise self._breach(
                    f"declares an image of uint8 bytes, and {what} is {array.dtype} from"
                    f" {array.min():.3g} to {highest:.3g}, which as bytes would be black. Return"
                    " (255 * image).astype(np.uint8), or declare a Box of floats."
                )

    def _misfit(self, what: str, declared: str, found: str) -> UserError:
        return self._breach(
            f"declares {declared} in its observation_space, and {what} is {found}. Make them agree."
        )

    def _breach(self, complaint: str) -> UserError:
        return UserError(f"{self._name} {complaint}")


def _count(values: Any) -> int | None:
    return len(values) if isinstance(values, tuple | list) else None


def _numbers(value: Any) -> np.ndarray | None:
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError):  # ragged, or a tensor that NumPy cannot read
        return None
    return array if array.dtype.kind in "biuf" else None


def _kind(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"a dict with the keys {list(value)}"
    if not isinstance(value, tuple) and (array := _numbers(value)) is not None:
        return f"an array of shape {array.shape}" if array.shape else "one number"
    if isinstance(value, tuple):
        return f"({', '.join(type(item).__name__ for item in value[:8])})"
    return "None" if value is None else f"a {type(value).__name__}"
