"""One environment as a lesson sees it: float32 vectors or channel-first images in, and actions
from 0 or scaled to [-1, 1]."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlcourse.envs import registry
from rlcourse.envs.goals import PARTS, Goals
from rlcourse.errors import UserError
from rlcourse.settings import Settings


class Env:
    def __init__(self, settings: Settings, render_mode: str | None = None) -> None:
        self.bare = bare = registry.make(settings, render_mode)
        self._vector_rewards = _has_vector_rewards(bare, settings)
        self.scorekeeper = Scorekeeper(bare)
        self.gym = settings.wrap(bare if self._vector_rewards else self.scorekeeper)
        self.wrapped = self.gym is not self.scorekeeper
        self.gym = self.gym if self.wrapped else bare
        self.raw_space, self.raw_actions = self.gym.observation_space, self.gym.action_space
        self.goals = Goals(self.gym, settings.env) if settings.goals else None
        if isinstance(self.raw_space, spaces.Dict) and self.goals:
            self.raw_space = spaces.Dict([(part, self.raw_space[part]) for part in PARTS])
        self.observation_space, self.observe = _plain_observations(self.raw_space, settings)
        self.action_space = _plain_actions(self.raw_actions, settings)
        self._first_action = int(getattr(self.raw_actions, "start", 0))
        continuous = isinstance(self.action_space, spaces.Box)
        self._action_bounds = _centres_and_radii(self.raw_actions) if continuous else None
        self.score = 0.0  # of the episode: its raw return so far or, with goals, its success
        self.over = False  # the episode is, and the next call must be `reset`

    def describe_spaces(self) -> str:
        """What two tasks must share for one agent to play both: all but their bounds."""
        return f"observations {_outline(self.raw_space)} and actions {_outline(self.raw_actions)}"

    def reset(self, seed: int) -> np.ndarray:
        self.score = self.scorekeeper.total = 0.0
        self.over = False
        return self.observe(self.gym.reset(seed=seed)[0])

    def raw_action(self, action: Any) -> Any:
        """An agent's action, in the environment's own space and units."""
        if not self._action_bounds:
            return action + self._first_action
        centre, radius = self._action_bounds
        box: Any = self.raw_actions
        action = (centre + radius * action).astype(box.dtype).reshape(box.shape)
        return action.clip(box.low, box.high)

    def step(self, action: Any) -> tuple[np.ndarray, Any, bool, bool]:
        """A wrapper's info["life_lost"] is `terminated` for the learner, while the game goes on."""
        raw, reward, terminated, truncated, info = self.gym.step(self.raw_action(action))
        observation = self.observe(raw)
        self.over = bool(terminated or truncated)
        if self._vector_rewards:
            self.score += info["utility"]
            return observation, np.array(reward, np.float32), bool(terminated), bool(truncated)
        if self.goals and self.over:
            success = info.get("is_success", info.get("success"))
            self.score = float(self.goals.reached_in(observation) if success is None else success)
        elif not self.goals:
            self.score = self.scorekeeper.total if self.wrapped else self.score + float(reward)
        if self.wrapped:
            terminated = terminated or info.get("life_lost")
        return observation, float(reward), bool(terminated), bool(truncated)


class Scorekeeper(gym.Wrapper):
    """Adds up the rewards beneath a lesson's wrappers, which may clip or shape them."""

    total = 0.0

    def step(self, action: Any) -> Any:
        outcome = self.env.step(action)
        self.total += float(outcome[1])
        return outcome


def _has_vector_rewards(env: gym.Env, settings: Settings) -> bool:
    has = env.has_wrapper_attr("reward_space")
    if has and not settings.vector_rewards:
        raise UserError(f"{settings.env} has a vector for a reward. Use DQN/multi_objective.")
    if settings.vector_rewards and not has:
        raise UserError(
            f"this lesson needs vectors for rewards, and {settings.env} has no `reward_space`."
            " Try an environment of MO-Gymnasium, such as fruit-tree-v0."
        )
    return has


def _plain_observations(
    space: gym.Space, settings: Settings
) -> tuple[spaces.Box, Callable[[Any], np.ndarray]]:
    """The space, and a function into it. It always copies, since an array may be reused."""
    if _is_vector(space):
        plain, flatten = spaces.Box(-np.inf, np.inf, (spaces.flatdim(space),)), _flattener(space)
        if isinstance(space, spaces.Box) and len(space.shape) == 1 and not settings.rescale:
            return plain, lambda raw: np.array(raw, np.float32).ravel()
        if not settings.rescale:
            return plain, lambda raw: np.array(flatten(raw), np.float32).ravel()
        centre, radius = _centres_and_radii(space)
        return plain, lambda raw: (np.array(flatten(raw), np.float32).ravel() - centre) / radius

    is_image = isinstance(space, spaces.Box) and len(space.shape) <= 3
    if not (is_image and settings.images):
        fits = "policy_gradient/ppo takes images." if is_image else "Wrap it to give one of those."
        needs = "flatten to a vector" + " or are one image" * settings.images
        raise UserError(
            f"this lesson needs observations that {needs}, and {settings.env} has"
            f" {_describe(space)}. {fits}"
        )
    if settings.workload().hidden == ():
        raise UserError("on images, --hidden needs a size, for the layer after the convolutions")
    return _plain_image(space)


def _plain_image(space: Any) -> tuple[spaces.Box, Callable[[Any], np.ndarray]]:
    """Bytes stay bytes. Other numbers are stretched from their bounds, if finite, to [-1, 1]."""
    shape = space.shape
    channels_last = len(shape) == 3 and (shape[2] < shape[0] or shape[0] == shape[2] < shape[1])

    def arrange(raw: Any) -> np.ndarray:
        return np.array(np.moveaxis(raw, 2, 0) if channels_last else raw, ndmin=3, order="C")

    if space.dtype == np.uint8:
        plain: spaces.Box = spaces.Box(0, 255, arrange(space.low).shape, np.uint8)
        return plain, lambda raw: arrange(raw).astype(np.uint8, copy=False)
    centre, radius = (arrange(x.reshape(shape)) for x in _centres_and_radii(space))
    plain = spaces.Box(-np.inf, np.inf, centre.shape)
    return plain, lambda raw: (arrange(raw).astype(np.float32) - centre) / radius


def _flattener(space: gym.Space) -> Any:
    """`spaces.flatten`, without its cost where the parts are arrays already."""
    arrays = spaces.Box | spaces.MultiBinary
    if isinstance(space, arrays):
        return lambda observation: observation
    if isinstance(space, spaces.Dict) and all(isinstance(part, arrays) for part in space.values()):
        keys = list(space)
        return lambda observation: np.concatenate([observation[key] for key in keys], axis=None)
    return lambda observation: spaces.flatten(space, observation)


def _plain_actions(actions: gym.Space, settings: Settings) -> Any:
    if isinstance(actions, spaces.Discrete):
        if settings.actions != "continuous":
            return spaces.Discrete(int(actions.n))
        advice = f"For Discrete ones, use {'HER/bitflip' if settings.goals else 'DQN/dqn'}."
    elif isinstance(actions, spaces.Box) and np.issubdtype(actions.dtype, np.floating):
        bounded = bool((np.abs([actions.low, actions.high], dtype=float) < 1e30).all())
        if settings.actions == "either" or (settings.actions == "continuous" and bounded):
            return spaces.Box(-1, 1, (spaces.flatdim(actions),))
        fitting = "HER/robotic" if settings.goals else "policy_gradient/sac"
        advice = f"For those, use {fitting if bounded else 'policy_gradient/ppo'}."
    else:
        advice = "Wrap it to take Discrete actions or a Box of floats."
    needs = {
        "discrete": "Discrete actions",
        "continuous": "continuous actions with finite bounds",
        "either": "Discrete or continuous actions",
    }[settings.actions]
    raise UserError(
        f"this lesson needs {needs}, and {settings.env} has {_describe(actions)}. {advice}"
    )


def _centres_and_radii(space: gym.Space) -> tuple[np.ndarray, np.ndarray]:
    flat = spaces.flatten_space(space)
    assert isinstance(flat, spaces.Box)
    bounded = (np.abs([flat.low, flat.high], dtype=float) < 1e30).all(0) & (flat.low < flat.high)
    low, high = np.where(bounded, [flat.low, flat.high], [[-1.0], [1.0]]).astype(np.float32)
    return (high + low) / 2, (high - low) / 2


def _is_vector(space: gym.Space) -> bool:
    if isinstance(space, spaces.Dict):
        return all(map(_is_vector, space.values()))
    if isinstance(space, spaces.Tuple):
        return all(map(_is_vector, space))
    if isinstance(space, spaces.Box):
        return len(space.shape) < 2 or (len(space.shape) == 2 and space.dtype != np.uint8)
    return isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary)


def _outline(space: gym.Space) -> str:
    if isinstance(space, spaces.Dict):
        return f"Dict({', '.join(f'{key}: {_outline(part)}' for key, part in space.items())})"
    if isinstance(space, spaces.Tuple):
        return f"Tuple({', '.join(map(_outline, space))})"
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec.tolist()
        return f"{'Multi' * isinstance(space, spaces.MultiDiscrete)}Discrete({sizes})"
    return f"{type(space).__name__}{space.shape}"


def _describe(space: gym.Space) -> str:
    return " ".join(str(space).split())[:300]
