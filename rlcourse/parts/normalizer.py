# Synced copy of policy_gradient/ppo/normalizer.py; edit that file.
"""Running statistics that bring observations and rewards to a size that networks learn well."""

import numpy as np

from rlcourse import ranks

LIMIT = 10.0  # standard deviations
TINY = 1e-8  # added to a variance, for a feature that never moves


class Normalizer:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.count, self.mean, self.variance = 0, np.zeros(shape), np.ones(shape)
        self.shift, self.stretch = np.zeros(shape, np.float32), np.ones(shape, np.float32)

    def merge(self, count: int, mean: np.ndarray, variance: np.ndarray) -> None:
        """Take in another `count` rows with this mean and variance (Chan et al. 1979).

        With share = count / (self.count + count) and gap = mean - self.mean:
        new mean = self.mean + share * gap
        new variance = (1 - share) * self.variance + share * variance + share * (1 - share) * gap^2
        """
        self.count += count
        share, gap = count / self.count, mean - self.mean
        self.mean = self.mean + share * gap
        self.variance = (1 - share) * (self.variance + share * gap**2) + share * variance

    def observe(self, rows: np.ndarray) -> None:
        """Count these rows and those of the other ranks, so that all ranks scale alike."""
        rows = rows.astype(float)
        for moments in ranks.gather((len(rows), rows.mean(0), rows.var(0))):
            self.merge(*moments)
        self.shift[...], self.stretch[...] = self.mean, (self.variance + TINY) ** -0.5

    def scale(self, rows: np.ndarray) -> np.ndarray:
        """Standardise float32 rows, as float32. This never changes the statistics.

        clip((x - self.shift) * self.stretch, -LIMIT, LIMIT),  which are the mean and 1 / std
        """
        return np.minimum(np.maximum((rows - self.shift) * self.stretch, -LIMIT), LIMIT)


class RewardScaler:
    """Divides rewards by the spread of their discounted sum, so that values stay near 1 in size."""

    def __init__(self, environments: int, gamma: float) -> None:
        self.gamma = gamma
        self.running = np.zeros(environments)  # each episode's discounted sum so far
        self.sums = Normalizer(())

    def scale(self, reward: np.ndarray, ended: np.ndarray) -> np.ndarray:
        """Scale a rollout's rewards, (time, environments), once `self.sums` has observed each R_t.

        R_t = gamma * R_(t-1) + r_t,  carried in self.running, and 0 again after an episode ends
        result = clip(r * self.sums.stretch, -LIMIT, LIMIT). Taking off a mean changes the task.
        """
        sums = np.zeros(reward.shape)
        for t, goes_on in enumerate(~ended):
            sums[t] = self.gamma * self.running + reward[t]
            self.running = sums[t] * goes_on
        self.sums.observe(sums.ravel())
        return (reward * self.sums.stretch).clip(-LIMIT, LIMIT)

    def interrupt(self) -> None:
        """For a resumed run whose environments had to start again."""
        self.running[:] = 0
