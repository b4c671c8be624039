"""Playing whole episodes with an agent, from seeds that training never uses."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import Space

from rlcourse.envs.actions import random_legal
from rlcourse.envs.adapter import Env
from rlcourse.parts.transitions import Transition
from rlcourse.settings import Settings

# Episode seeds come from separate ranges, so no score is measured on an episode seen before.
SEEDS = {"training": (0, 2**30), "selection": (2**30, 3 * 2**29), "final": (3 * 2**29, 2**31)}


def episode_seeds(settings: Settings, purpose: str, count: int, step: int = 0) -> list[int]:
    step = 0 if settings.fixed_evaluation_seeds else step
    rng = np.random.default_rng([settings.seed, step, *SEEDS[purpose]])
    return rng.integers(*SEEDS[purpose], size=count).tolist()


class Player:
    """An agent at the start of some episodes.

    Most agents have `act(observations) -> actions`. One that remembers also has
    `initial_state(rows)`, and its `act(observations, state)` returns the new state too. One that
    reads action masks has `act(observations, action_mask)`.
    """

    def __init__(self, agent: Any, env: Env, seeds: list[int]) -> None:
        self.agent, self.units = agent, env.units
        self.state = agent.initial_state(len(seeds)) if hasattr(agent, "initial_state") else None
        self.epsilon, self.actions = 0.0, env.action_space
        if env.gym.has_wrapper_attr("evaluation_epsilon"):  # its episodes would be too alike
            self.epsilon = env.gym.get_wrapper_attr("evaluation_epsilon")
            self.rngs = [np.random.default_rng([seed, 1]) for seed in seeds]

    def act(self, observations: np.ndarray, rows: list[int], masks: Any = None) -> list[Any]:
        """The observations are in the environment's own units."""
        observations = self.units.observation(observations)
        if masks is not None:
            actions = self.agent.act(observations, np.array(masks))
        elif self.state is None:
            actions = self.agent.act(observations)
        else:
            actions, self.state[rows] = self.agent.act(observations, self.state[rows])
        for i, row in enumerate(rows if self.epsilon else ()):
            if self.rngs[row].random() < self.epsilon:
                actions[i] = self.rngs[row].integers(self.actions.n)
        return actions.tolist()


class RandomAgent:
    def __init__(self, actions: Space, seed: int) -> None:
        self.actions = copy.deepcopy(actions)
        self.actions.seed(seed)

    def act(self, observations: np.ndarray, action_mask: np.ndarray | None = None) -> np.ndarray:
        masks = [None] * len(observations) if action_mask is None else action_mask
        return np.array([random_legal(self.actions, mask) for mask in masks])


def play_episode(env: Env, agent: Any, seed: int) -> Iterator[Transition]:
    """Each step, in the environment's own units."""
    observation, player = env.reset(seed), Player(agent, env, [seed])
    while not env.over:
        masks = None if env.action_mask is None else [env.action_mask]
        (action,) = player.act(observation[None], [0], masks)
        following, reward, terminated, truncated = env.step(action)
        yield Transition(observation, action, reward, following, terminated, truncated)
        observation = following
