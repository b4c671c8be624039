"""Temporally extended exploration: random actions that last a few steps (Dabney et al. 2021).

To lift something by chance, the arm must close its fingers and rise several times in a row.
Independent random actions almost never do that, and one repeated action often does.
"""

import numpy as np


class RandomActionRepeater:
    def __init__(self, persistence: float, rng: np.random.Generator) -> None:
        self.persistence = persistence
        self.rng = rng
        self.action = np.zeros((1, 1))  # each row's last action
        self.was_random = np.zeros((1, 1), bool)

    def apply(self, action: np.ndarray, at_random: np.ndarray) -> np.ndarray:
        """Each row whose last action was random repeats it with probability `persistence`."""
        persists = self.rng.random(at_random.shape) < self.persistence
        repeat = self.was_random & persists
        self.action = np.where(repeat, self.action, action)
        self.was_random = repeat | at_random
        return self.action
