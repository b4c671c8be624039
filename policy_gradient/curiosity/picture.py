"""The lesson's picture: the states visited in each part of the run, and what each one paid."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from rlcourse.reporting import plots
from rlcourse.settings import Settings

MOST_POINTS = 12_000
PARTS = 0, 0.05, 0.15, 0.4, 1  # of the run


class Visits:
    """An even sample of the run's states. Of a long observation, two random mixtures are kept."""

    def __init__(self, settings: Settings) -> None:
        self.total = settings.steps
        self.every = -(-settings.steps // MOST_POINTS)
        self.points = np.zeros((0, 4), np.float32)  # share of the run, across, up, bonus

    def add(self, step: int, observation: np.ndarray, bonus: np.ndarray) -> None:
        chosen = (step + np.arange(bonus.size)) % self.every == 0
        rows = observation.reshape(bonus.size, -1)[chosen]
        if rows.shape[1] != 2:
            rows = rows @ np.random.default_rng(0).normal(size=(rows.shape[1], 2))
        share = np.full(len(rows), min(step / self.total, 1))
        self.points = np.vstack([self.points, np.c_[share, rows, bonus.ravel()[chosen]]], dtype="f")

    def draw(self, path: Path) -> None:
        share, across, up, bonus = self.points.T
        with plots.figure(path, len(PARTS) - 1, (11, 3.2)) as panels:
            for axes, (start, end) in zip(panels, pairwise(PARTS), strict=True):
                now = (start < share) & (share <= end)
                rank = bonus[now].argsort().argsort()
                axes.plot(across, up, alpha=0)  # gives every panel the same limits
                axes.scatter(across[now], up[now], 3, rank, cmap="plasma", linewidths=0)
                axes.set_title(f"{start:.0%} to {end:.0%} of the run")
            panels[0].set_ylabel("states; the brighter, the more bonus")
