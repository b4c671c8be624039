"""A few steps of a new environment, before a run is started on it, for faults that one step
cannot show: instances that exclude or disturb each other, and rules that the lesson would miss."""

import copy
import random
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import count
from typing import Any, TypeVar

import gymnasium as gym
import numpy as np
import torch
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.wrappers import NormalizeObservation, NormalizeReward

from rlcourse.envs import registry
from rlcourse.envs.actions import choice_sizes, random_legal, read_mask, uneven_masks
from rlcourse.envs.adapter import Env
from rlcourse.envs.contract import Contract, wrappers_of
from rlcourse.envs.minigrid_view import OneHotView
from rlcourse.envs.playing import RandomAgent, play_episode
from rlcourse.errors import UserError, note
from rlcourse.settings import Settings

STEPS = 12
MISSIONS = 20
SHORTEST_LIMIT = 1_000
Config = TypeVar("Config", bound=Settings)


def try_out(settings: Settings) -> None:
    with ExitStack() as stack:
        stack.enter_context(_global_generators_kept())
        first = stack.enter_context(closing(Env(settings))).bare
        if isinstance(first, OneHotView):
            _require_one_mission(first.env, settings.env)
        if not wrappers_of(first, Contract):  # its makers have tested it
            return
        _refuse_running_statistics(first, settings)
        alone = _trace(first, settings.env)
        second = stack.enter_context(closing(_another(settings)))
        repeatable = data_equivalence(alone, _trace(first, settings.env), exact=True)
        if repeatable and not data_equivalence(alone, _trace(first, settings.env, second), True):
            raise UserError(
                f"two instances of {settings.env} interfere: stepping one changed what the other"
                " did. A run trains on some while it evaluates on others. Keep all state on"
                " `self`, not in a class attribute, a global or a simulator that they share."
            )
        if not settings.reads_masks:
            _mention_masks(second, settings.env)


def with_episode_limit(settings: Config, is_given: bool) -> Config:
    """A short run cuts an endless task's episodes sooner, or scoring them would be most of it."""
    registered = registry.spec_of(settings.env).max_episode_steps
    if is_given and registered:
        note(
            f"--episode-limit has no effect: {settings.env} is registered with {registered:,}."
            " --env-kwargs max_episode_steps=N changes that."
        )
    shorter = max(SHORTEST_LIMIT, settings.steps // 5)
    if is_given or registered or shorter >= settings.episode_limit:
        return settings
    with _global_generators_kept(), closing(Env(settings)) as env:
        if not wrappers_of(env.bare, Contract):  # Atari's games, for one, do end
            return settings
        for _ in play_episode(env, RandomAgent(env.action_space, 0), 0):
            pass
    return replace(settings, episode_limit=shorter) if env.steps == env.cut_at else settings


def _another(settings: Settings) -> gym.Env:
    try:
        return registry.make(settings)
    except Exception as error:
        raise UserError(
            f"a run needs several instances of {settings.env} open at once, for training and for"
            f" evaluation, and making a second one failed with {error!r}. Give each instance a"
            " simulator, port or file of its own."
        ) from None


def _trace(env: gym.Env, name: str, other: gym.Env | None = None) -> list[Any]:
    """What the environment answers to fixed actions, with or without another one at work."""
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002
    torch.manual_seed(0)
    steps, others = _steps(env, name, seed=0), other and _steps(other, name, seed=1_000)
    answers = []
    for _ in range(STEPS):
        answers.append(next(steps))
        if others:
            with _global_generators_kept():  # sharing these changes an episode, but not its rules
                next(others)
    return answers


def _steps(env: gym.Env, name: str, seed: int) -> Iterator[Any]:
    actions = copy.deepcopy(env.action_space)
    actions.seed(seed)
    for episode in count(seed):
        observation, info = env.reset(seed=episode)
        yield _as_arrays(observation)
        has_masks, over = read_mask(env, observation, info, name) is not None, False
        while not over:
            mask = read_mask(env, observation, info, name)
            if (mask is not None) != has_masks:
                raise uneven_masks(name)
            observation, reward, terminated, truncated, info = env.step(random_legal(actions, mask))
            over = terminated or truncated
            yield _as_arrays((observation, reward, over))


def _as_arrays(value: Any) -> Any:
    """A copy that can be compared, whether it was made of lists, arrays or tensors."""
    if isinstance(value, dict):
        return tuple(map(_as_arrays, value.values()))
    return tuple(map(_as_arrays, value)) if isinstance(value, tuple) else np.asarray(value).copy()


def _mention_masks(env: gym.Env, name: str) -> None:
    """A lesson that reads no mask will try illegal actions. That is fine if they only cost."""
    advice = f"{name} has an action mask, which this run does not read. policy_gradient/ppo does."
    over = True
    for episode in range(STEPS):
        if over:
            observation, info = env.reset(seed=episode)
        if (mask := read_mask(env, observation, info, name)) is None:
            return
        parts = np.split(mask, choice_sizes(env.action_space).cumsum()[:-1])
        illegal = np.concatenate([part if part.all() else ~part for part in parts])
        try:
            observation, _, terminated, truncated, info = env.step(
                random_legal(env.action_space, illegal)
            )
        except Exception as error:
            if mask.all():
                raise
            raise UserError(f"{advice} Here an illegal action fails with {error!r}.") from None
        over = terminated or truncated
    note(advice)


def _refuse_running_statistics(env: gym.Env, settings: Settings) -> None:
    """Each instance would keep its own, so that evaluation would not see what training saw."""
    for wrapper in wrappers_of(env, NormalizeObservation | NormalizeReward):
        if wrapper.update_running_mean:
            raise UserError(
                f"{settings.env} is wrapped in {type(wrapper).__name__}, whose running statistics"
                " would differ between training, evaluation and a saved agent. Remove it, and any"
                " clipping that follows it: by default a run standardises observations and scales"
                " rewards itself, and saves how."
            )
        if getattr(wrapper, "replaced_by_units", False):
            note(
                "NormalizeObservation is switched off: the run standardises observations itself,"
                " and saves how. Its policy takes them raw."
            )


def _require_one_mission(env: gym.Env, name: str) -> None:
    missions = sorted({env.reset(seed=seed)[0]["mission"] for seed in range(MISSIONS)})
    if len(missions) > 1:
        raise UserError(
            f"{name}'s mission changes between episodes ({missions[0]!r}, {missions[-1]!r}), and"
            " the lessons read no text. Register it inside minigrid.wrappers.FlatObsWrapper, which"
            " encodes the mission, and give that id to --env."
        )


@contextmanager
def _global_generators_kept() -> Iterator[None]:
    states = random.getstate(), np.random.get_state(), torch.get_rng_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
        torch.set_rng_state(states[2])
