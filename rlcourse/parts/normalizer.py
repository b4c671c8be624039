# Synced copy of policy_gradient/ppo/normalizer.py; edit that file.
"""Observation normalisation and reward scaling, by running means and variances."""

import numpy as np

from rlcourse import ranks

LIMIT = 10.0  # standard deviations
TINY = 1e-8  # added to a variance, for a feature that never moves


class Normalizer:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.count = 0
        self.mean = np.zeros(shape)
        self.variance = np.ones(shape)
        self.shift = np.zeros(shape, np.float32)  # the mean, as float32
        self.stretch = np.ones(shape, np.float32)  # 1 / standard deviation, as float32

    def merge(self, count: int, mean: np.ndarray, variance: np.ndarray) -> None:
        """Take in another `count` rows with this mean and variance (Chan et al. 1979).

        With share = count / (self.count + count) and gap = mean - self.mean:
        new mean = self.mean + share * gap
        new variance = (1 - share) * self.variance + share * variance + share * (1 - share) * gap^2
        """
        self.count += count
        share = count / self.count
        gap = mean - self.mean
        self.mean = self.mean + share * gap
        self.variance = (1 - share) * (self.variance + share * gap**2) + share * variance

    def observe(self, rows: np.ndarray) -> None:
        """Count these rows and those of the other ranks, so that all ranks scale alike."""
        rows = rows.astype(float)
        moments = (len(rows), rows.mean(0), rows.var(0))
        for count, mean, variance in ranks.gather(moments):
            self.merge(count, mean, variance)
        self.shift[...] = self.mean
        self.stretch[...] = (self.variance + TINY) ** -0.5

    def scale(self, rows: np.ndarray) -> np.ndarray:
        """Standardise float32 rows, as float32. This never changes the statistics.

        clip((x - self.shift) * self.stretch, -LIMIT, LIMIT),  which are the mean and 1 / std
        """
        standardised = (rows - self.shift) * self.stretch
        return np.minimum(np.maximum(standardised, -LIMIT), LIMIT)  # a quicker np.clip


class RewardScaler:
    """Divides rewards by the standard deviation of their discounted sum, to keep values small."""

    def __init__(self, environments: int, gamma: float) -> None:
        self.gamma = gamma
        self.running = np.zeros(environments)  # each episode's discounted sum so far
        self.sums = Normalizer(())

    def scale(self, reward: np.ndarray, ended: np.ndarray) -> np.ndarray:
        """Scale a rollout's rewards, (time, environments), once `self.sums` has observed each R_t.

        R_t = gamma * R_(t-1) + r_t,  carried in self.running, and 0 again after an episode ends
        result = clip(r * self.sums.stretch, -LIMIT, LIMIT). Subtracting a mean changes the task.
        """
        sums = np.zeros(reward.shape)
        continues = ~ended
        for t in range(len(reward)):
            sums[t] = self.gamma * self.running + reward[t]
            self.running = sums[t] * continues[t]
        self.sums.observe(sums.ravel())
        return (reward * self.sums.stretch).clip(-LIMIT, LIMIT)

    def interrupt(self) -> None:
        """For a resumed run whose environments had to start again."""
        self.running[:] = 0
