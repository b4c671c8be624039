"""From an agent's action to the environment's, and which actions the environment allows now."""

import math
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlcourse.envs.spaces import HUGE, centres_and_radii, describe
from rlcourse.errors import UserError
from rlcourse.settings import Settings

MOST_COMBINATIONS = 1_024  # of a MultiDiscrete's choices, where each needs an output of its own
MASK = "action_mask"
SEVERAL_CHOICES = spaces.MultiDiscrete | spaces.MultiBinary


class Actions:
    """`raw` is NumPy with no branch on the action, since ONNX export traces it."""

    space: Any  # Discrete or MultiDiscrete from 0, or a flat Box from -1 to 1
    raw: Callable[[Any], Any]

    def __init__(self, actions: Any, settings: Settings) -> None:
        if isinstance(actions, spaces.Discrete | SEVERAL_CHOICES):
            if settings.actions == "continuous":
                fitting = "HER/bitflip" if settings.goals else "DQN/dqn"
                raise _refusal(actions, settings, f"For those, use {fitting}.")
            if isinstance(actions, spaces.Discrete):
                first = int(actions.start)
                self.space, self.raw = (
                    spaces.Discrete(int(actions.n)),
                    lambda action: action + first,
                )
            else:
                self._take_choices(actions, settings)
        elif isinstance(actions, spaces.Box) and np.issubdtype(actions.dtype, np.floating):
            bounded = bool((np.abs([actions.low, actions.high], dtype=float) < HUGE).all())
            if settings.actions == "discrete" or (settings.actions == "continuous" and not bounded):
                fitting = "HER/robotic" if settings.goals else "policy_gradient/sac"
                advice = (
                    "Give it both bounds, or use"
                    if settings.actions == "continuous"
                    else "For those, use"
                )
                advice += f" {fitting if bounded else 'policy_gradient/ppo'}."
                raise _refusal(actions, settings, advice)
            self._take_numbers(actions, settings)
        else:
            advice = "Wrap it to take Discrete or MultiDiscrete actions, or a Box of floats."
            raise _refusal(actions, settings, advice)

    def _take_choices(self, actions: Any, settings: Settings) -> None:
        """A lesson that cannot choose each part on its own chooses among their combinations."""
        sizes, first = choice_sizes(actions), np.ravel(getattr(actions, "start", 0))

        def shaped(choices: Any) -> Any:
            return (choices + first).astype(actions.dtype).reshape(actions.shape)

        if settings.multi_discrete:
            self.space, self.raw = spaces.MultiDiscrete(sizes), shaped
            return
        combinations = math.prod(sizes.tolist())
        if combinations > MOST_COMBINATIONS:
            raise UserError(
                f"this lesson needs an output for each action, and takes {MOST_COMBINATIONS:,} at"
                f" most. {settings.env} has {describe(actions)}, which makes {combinations:,}."
                " policy_gradient/ppo chooses each part on its own."
            )
        strides = combinations // sizes.cumprod()
        self.space = spaces.Discrete(combinations)
        self.raw = lambda action: shaped(action // strides % sizes)

    def _take_numbers(self, box: Any, settings: Settings) -> None:
        centre, radius = centres_and_radii(box)
        if settings.units == "measure":  # with one bound, start on its inside
            low, high = box.low.ravel(), box.high.ravel()
            one_bound = (np.abs(low, dtype=float) < HUGE) != (np.abs(high, dtype=float) < HUGE)
            centre = np.where(one_bound, centre.clip(low + 1, high - 1), centre)

        def stretched(action: Any) -> Any:
            action = (centre + radius * action).astype(box.dtype).reshape(box.shape)
            return action.clip(box.low, box.high)

        self.space, self.raw = spaces.Box(-1, 1, (spaces.flatdim(box),)), stretched


def _refusal(actions: gym.Space, settings: Settings, advice: str) -> UserError:
    needs = {
        "discrete": "Discrete actions",
        "continuous": "continuous actions with finite bounds",
        "either": "Discrete or continuous actions",
    }[settings.actions]
    return UserError(
        f"this lesson needs {needs}, and {settings.env} has {describe(actions)}. {advice}"
    )


def choice_sizes(actions: Any) -> np.ndarray:
    """How many choices each part of a discrete action has."""
    if isinstance(actions, spaces.MultiBinary):
        return np.full(math.prod(actions.shape), 2)
    return np.ravel(actions.n if isinstance(actions, spaces.Discrete) else actions.nvec).astype(int)


def random_legal(actions: Any, mask: np.ndarray | None) -> Any:
    """A sample of the space, among the choices that the mask allows."""
    if mask is None:
        return actions.sample()
    parts = np.split(mask, choice_sizes(actions).cumsum()[:-1])
    choices = np.array([actions.np_random.choice(np.flatnonzero(part)) for part in parts])
    action = (choices.reshape(actions.shape) + getattr(actions, "start", 0)).astype(actions.dtype)
    return action if action.shape else action.item()


def read_mask(
    env: gym.Env, observation: Any, info: Any, name: str, required: bool = False
) -> np.ndarray | None:
    """The legal actions, from `info`, the observation or `action_masks()`. None for no mask."""
    if not isinstance(env.action_space, spaces.Discrete | SEVERAL_CHOICES):
        return None
    if MASK in info:
        mask = info[MASK]
    elif isinstance(observation, dict) and MASK in observation:
        mask = observation[MASK]
    elif env.has_wrapper_attr("action_masks"):
        mask = env.get_wrapper_attr("action_masks")
        mask = mask() if callable(mask) else mask
    elif required:
        raise uneven_masks(name)
    else:
        return None
    return flat_mask(mask, env.action_space, f"{name}'s action mask")


def uneven_masks(name: str) -> UserError:
    return UserError(
        f'{name} gives info["{MASK}"] only some of the time. Give it in reset and in every step.'
    )


def flat_mask(mask: Any, actions: gym.Space, name: str) -> np.ndarray:
    """One flag for each choice, with a MultiDiscrete's parts end to end."""
    sizes = choice_sizes(actions)
    flags = np.concatenate(mask, axis=None) if isinstance(mask, tuple | list) else np.ravel(mask)
    if len(flags) != sizes.sum() or flags.dtype.kind not in "biuf":
        raise UserError(
            f"{name} must have one flag for each choice of {describe(actions)}, which makes"
            f" {sizes.sum()}, and it has {len(flags)} of type {flags.dtype}"
        )
    flags = flags > 0
    if not np.logical_or.reduceat(flags, sizes.cumsum() - sizes).all():
        raise UserError(f"{name} leaves no legal action. End the episode there, or allow a pass.")
    return flags
