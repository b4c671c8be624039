"""A lesson's own wrappers, cut off from their environment and fed the caller's observations.

That works where they compute the agent's input from observations, rewards and actions alone. They
are any code, so a few recorded steps decide whether they do.
"""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from rlcourse.envs.adapter import Env, Scorekeeper
from rlcourse.envs.minigrid_view import OneHotView

TRIAL_EPISODES, TRIAL_STEPS = 2, 8

Keywords = dict[str, tuple[gym.Space, Any]]  # each one's space and default


def split(env: Env) -> tuple[list[gym.Wrapper], gym.Env]:
    """The wrappers that make the agent's input, outermost first, and the plain environment."""
    plain = env.bare.env if isinstance(env.bare, OneHotView) else env.bare
    wrappers: list[gym.Wrapper] = []
    inner = env.gym
    while isinstance(inner, gym.Wrapper) and inner is not plain:
        if getattr(inner, "part_of_environment", False):
            break
        if not isinstance(inner, Scorekeeper):
            wrappers.append(inner)
        inner = inner.env
    return wrappers, inner


class Relay(gym.Env):
    """Takes the environment's place. It answers with what it was given, and cannot be drawn."""

    observation: Any
    reward: Any

    def __init__(self, plain: gym.Env) -> None:
        self.observation_space, self.action_space = plain.observation_space, plain.action_space
        self.actions: list[Any] = []

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self.observation, {}

    def step(self, action: Any) -> Any:
        self.actions.append(action)
        return self.observation, self.reward, False, False, {}


class Preprocessing:
    """From a plain observation to the wrapped one. With no wrappers, they are the same."""

    def __init__(self, wrappers: list[gym.Wrapper], plain: gym.Env) -> None:
        self.wrappers, self.relay = wrappers, Relay(plain)
        self.outermost = _link(wrappers, self.relay)
        self.keywords: Keywords = {}
        for wrapper in wrappers:
            self.keywords |= getattr(wrapper, "policy_keywords", {})
        is_vector = plain.has_wrapper_attr("reward_space")
        self.no_reward = np.zeros(plain.get_wrapper_attr("reward_space").shape) if is_vector else 0
        self.remembers = self.reads_reward = False

    def start(self, observation: Any, chosen: Mapping[str, Any]) -> Any:
        self.relay.observation, self.relay.actions = observation, []
        return self._with(chosen, self.outermost.reset()[0])

    def advance(self, observation: Any, action: Any, reward: Any, chosen: Mapping[str, Any]) -> Any:
        """`action` and `reward` are those that led to the observation."""
        self.relay.observation, self.relay.actions = observation, []
        self.relay.reward = self.no_reward if reward is None else reward
        return self._with(chosen, self.outermost.step(action)[0])

    def _with(self, chosen: Mapping[str, Any], view: Any) -> Any:
        for name, value in chosen.items():
            view = view | {name: spaces.flatten(self.keywords[name][0], value)}
        return view


def detach(env: Env, repeat: int) -> Preprocessing | None:
    """Take the environment's wrappers for a policy. None if they need the environment itself."""
    wrappers, plain = split(env)
    if not wrappers:
        return Preprocessing([], plain)
    steps = _record(wrappers, plain)
    preprocessing = Preprocessing(wrappers, plain)
    try:
        return preprocessing if _replays(preprocessing, steps, repeat) else None
    except Exception:  # they render, read `info` or reach into the simulator
        return None


def _link(wrappers: list[gym.Wrapper], env: gym.Env) -> gym.Env:
    for wrapper in reversed(wrappers):
        wrapper.env, env = env, wrapper
    return env


@dataclass
class _Step:
    action: Any  # None for a reset
    observation: Any
    reward: Any
    view: Any  # what the wrappers made of those


class _Recorder(gym.Wrapper):
    def reset(self, **options: Any) -> Any:
        observation, info = self.env.reset(**options)
        self.last: Any = observation, None
        return observation, info

    def step(self, action: Any) -> Any:
        outcome = self.env.step(action)
        self.last = outcome[:2]
        return outcome


def _record(wrappers: list[gym.Wrapper], plain: gym.Env) -> list[_Step]:
    recorder = _Recorder(plain)
    env, steps = _link(wrappers, recorder), []
    env.action_space.seed(0)
    for episode in range(TRIAL_EPISODES):
        view, _ = env.reset(seed=None if episode else 0)  # seeding Atari loads the game again
        steps.append(_Step(None, *copy.deepcopy((*recorder.last, view))))
        for _ in range(TRIAL_STEPS):
            action = env.action_space.sample()
            view, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                break
            steps.append(_Step(action, *copy.deepcopy((*recorder.last, view))))
    return steps


def _replays(preprocessing: Preprocessing, steps: list[_Step], repeat: int) -> bool:
    """Whether the wrappers give the recorded views again. It also notes what those depend on."""

    def alike(view: Any, step: _Step) -> bool:
        if preprocessing.keywords:  # these parts are the caller's to choose
            view = view | {name: step.view[name] for name in preprocessing.keywords}
        return data_equivalence(view, step.view, exact=True)

    def replayed(step: _Step, extra_reward: float) -> bool:
        if step.action is None:
            view, actions = preprocessing.start(step.observation, {}), []
        else:
            reward, actions = step.reward + extra_reward, [step.action] * repeat
            view = preprocessing.advance(step.observation, step.action, reward, {})
        return alike(view, step) and data_equivalence(preprocessing.relay.actions, actions, True)

    if not all(replayed(step, 0) for step in steps):
        return False
    preprocessing.reads_reward = not all(replayed(step, -0.5) for step in steps)
    preprocessing.remembers = not all(
        alike(preprocessing.start(step.observation, {}), step) for step in steps
    )
    return True
