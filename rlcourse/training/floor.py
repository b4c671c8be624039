"""The floor: the best score that needs no learning, from random actions or from a constant one."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete, flatten

from rlcourse import ranks
from rlcourse.envs.actions import choice_sizes
from rlcourse.envs.playing import RandomAgent
from rlcourse.settings import Settings

MOST_CONSTANTS = 18  # Atari's number of actions
TRIAL_EPISODES = 3  # for each candidate. The winner then plays the final episodes.
STEPS_PER_ENV = 2_000  # that the winner may take. In a long run it may take a twentieth.


class ConstantAgent:
    """Where its action is illegal, it takes the first that is legal."""

    def __init__(self, action: Any, actions: Any) -> None:
        self.action, self.actions = action, actions

    def act(self, observations: np.ndarray, action_mask: np.ndarray | None = None) -> np.ndarray:
        if action_mask is None:
            return np.array([self.action] * len(observations))
        preference = action_mask * (1 + np.array(flatten(self.actions, self.action)))
        parts = np.split(preference, choice_sizes(self.actions).cumsum()[:-1], axis=1)
        return np.column_stack([part.argmax(1) for part in parts]).reshape(-1, *self.actions.shape)


class _Counted:
    def __init__(self, agent: Any) -> None:
        self.agent, self.steps = agent, 0

    def act(self, observations: np.ndarray, *mask: np.ndarray) -> np.ndarray:
        self.steps += len(observations)
        return self.agent.act(observations, *mask)


def trivial_agents(actions: Any, seed: int) -> list[Any]:
    if isinstance(actions, Discrete):
        constants: Any = np.unique(
            np.linspace(0, actions.n - 1, MOST_CONSTANTS).round().astype(int)
        )
    elif isinstance(actions, MultiDiscrete) and math.prod(actions.nvec.tolist()) <= MOST_CONSTANTS:
        constants = np.array(list(np.ndindex(*actions.nvec)))
    elif isinstance(actions, MultiDiscrete):
        levels = np.linspace(0, actions.nvec - 1, MOST_CONSTANTS).round().astype(int)
        constants = np.unique(levels, axis=0)
    else:
        constants = [np.full(actions.shape, level, np.float32) for level in (-1, 0, 1)]
    return [RandomAgent(actions, seed), *(ConstantAgent(x, actions) for x in constants)]


def best_of(
    agents: list[Any],
    scores: Callable[[Any, list[int]], np.ndarray],
    seeds: list[int],
    settings: Settings,
) -> tuple[Any, np.ndarray]:
    """The best agent, and its scores on the seeds, or on the first few if its episodes are long."""
    trial = seeds[: max(1, min(TRIAL_EPISODES, len(seeds) // 4))]
    counted = list(map(_Counted, agents))
    first_scores = [scores(agent, trial) for agent in counted]
    winner = int(np.argmax([np.mean(found) for found in first_scores]))
    episode_length = sum(ranks.gather(counted[winner].steps)) / len(trial)
    budget = max(STEPS_PER_ENV * settings.evaluation_envs, settings.steps / 20)
    affordable = int(budget / max(1, episode_length))
    rest = seeds[len(trial) : affordable]
    later = scores(agents[winner], rest) if rest else np.zeros(0)
    return agents[winner], np.concatenate([first_scores[winner], later])
