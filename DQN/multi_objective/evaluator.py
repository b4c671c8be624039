"""The score: utility w . return over random weights, as a share of the best possible.

Where the environment does not know its `pareto_front`, the score is the utility itself.
"""

from pathlib import Path
from typing import Any

import numpy as np

from rlcourse import Evaluator
from rlcourse.envs import episode_seeds

from config import Config
from picture import draw_front


class UtilityEvaluator(Evaluator):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        env = self.first_env()
        self.gamma = config.gamma
        self.objectives = len(env.gym.get_wrapper_attr("weights"))
        self.front: np.ndarray | None = None
        task: Any = env.gym.unwrapped
        if hasattr(task, "pareto_front"):
            self.front = np.array(task.pareto_front(self.gamma))

    def outcomes(self, agent: Any, seeds: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Each episode's weights, and its discounted return for each objective."""
        weights = []
        returns = []
        for episode in self.episodes(agent, seeds):
            rewards = np.array([step.reward for step in episode])  # (steps, objectives)
            discounts = self.gamma ** np.arange(len(episode))
            weights.append(episode[0].observation[-self.objectives :])
            returns.append(discounts @ rewards)
        return np.array(weights), np.array(returns)

    def scores(self, agent: Any, seeds: list[int]) -> np.ndarray:
        weights, returns = self.outcomes(agent, seeds)
        utility = (weights * returns).sum(1)
        if self.front is None:
            return utility
        best_utility = (weights @ self.front.T).max(1)
        regret = best_utility - utility
        return 1 - regret / np.abs(best_utility.mean())  # on average, utility / best_utility

    def draw_front(self, agent: Any, path: Path) -> None:
        seeds = episode_seeds(self.settings, "final", 2 * (self.settings.final_episodes or 100))
        weights, returns = self.outcomes(agent, seeds)
        draw_front(weights, returns, self.front, path)
