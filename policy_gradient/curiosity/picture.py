"""The lesson's picture: the states visited in each part of the run, and their intrinsic rewards."""

import math
from itertools import pairwise
from pathlib import Path

import numpy as np

from rlcourse.reporting import plots
from rlcourse.settings import Settings

MOST_POINTS = 12_000
PARTS = 0, 0.05, 0.15, 0.4, 1  # of the run


class Visits:
    """An even sample of the run's states. Of a long observation, a random 2D projection is kept."""

    def __init__(self, settings: Settings) -> None:
        self.total = settings.steps
        self.every = math.ceil(settings.steps / MOST_POINTS)
        self.points = np.zeros((0, 4), np.float32)  # progress, x, y, intrinsic reward

    def add(self, step: int, observation: np.ndarray, intrinsic_reward: np.ndarray) -> None:
        steps = intrinsic_reward.size
        chosen = (step + np.arange(steps)) % self.every == 0
        states = observation.reshape(steps, -1)[chosen]
        if states.shape[1] != 2:
            projection = np.random.default_rng(0).normal(size=(states.shape[1], 2))
            states = states @ projection
        progress = np.full(len(states), min(step / self.total, 1))
        points = np.column_stack([progress, states, intrinsic_reward.ravel()[chosen]])
        self.points = np.vstack([self.points, points], dtype=np.float32)

    def draw(self, path: Path) -> None:
        progress, x, y, intrinsic_reward = self.points.T
        with plots.figure(path, len(PARTS) - 1, (11, 3.2)) as panels:
            for axes, (start, end) in zip(panels, pairwise(PARTS), strict=True):
                shown = (start < progress) & (progress <= end)
                rank = intrinsic_reward[shown].argsort().argsort()
                axes.plot(x, y, alpha=0)  # gives every panel the same limits
                axes.scatter(x[shown], y[shown], s=3, c=rank, cmap="plasma", linewidths=0)
                axes.set_title(f"{start:.0%} to {end:.0%} of the run")
            panels[0].set_ylabel("states (bright: high intrinsic reward)")
