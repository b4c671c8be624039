"""The score: utility w . return over random weights, as a share of the best possible.

Where the environment does not know its `pareto_front`, the score is the utility itself.
"""

from pathlib import Path
from typing import Any

import numpy as np

from rlcourse import Evaluator
from rlcourse.envs import Env, episode_seeds

from config import Config
from picture import draw_front


class Judge(Evaluator):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.gamma, self.envs = config.gamma, [Env(config)]
        task: Any = self.envs[0].gym.unwrapped
        self.objectives = len(self.envs[0].gym.get_wrapper_attr("weights"))
        known = hasattr(task, "pareto_front")
        self.front = np.array(task.pareto_front(self.gamma)) if known else None

    def outcomes(self, agent: Any, seeds: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Each episode's weights, and its discounted return for each objective."""
        weights, returns = [], []
        for episode in self.episodes(agent, seeds):
            weights.append(episode[0].observation[-self.objectives :])
            returns.append(self.gamma ** np.arange(len(episode)) @ [s.reward for s in episode])
        return np.array(weights), np.array(returns)

    def scores(self, agent: Any, seeds: list[int]) -> np.ndarray:
        weights, returns = self.outcomes(agent, seeds)
        utility = (weights * returns).sum(1)
        if self.front is None:
            return utility
        best = (weights @ self.front.T).max(1)
        return 1 - (best - utility) / np.abs(best.mean())  # on average, utility / best

    def draw_front(self, agent: Any, path: Path) -> None:
        seeds = episode_seeds(self.settings, "final", 2 * self.settings.final_episodes)
        draw_front(*self.outcomes(agent, seeds), self.front, path)
