"""Summaries and tests that stay honest with a few seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

SIGNIFICANCE = 0.1  # two-sided: the least that three seeds against three can reach
FEWEST_SEEDS = 3
MOST_RESAMPLED_VALUES = 1_000_000  # in memory at a time


def interquartile_mean(values: ArrayLike, axis: int = 0) -> Any:
    """The mean of the middle half."""
    return stats.trim_mean(values, 0.25, axis=axis)


def interval(values: ArrayLike) -> tuple[Any, Any]:
    """The 95% percentile bootstrap interval of the interquartile mean along axis 0."""
    sample = np.asarray(values, float)
    if len(sample) == 1:
        return sample[0], sample[0]
    batch = max(1, MOST_RESAMPLED_VALUES // sample.size)
    options = {"n_resamples": 2_000, "batch": batch, "method": "percentile", "rng": 0}
    return stats.bootstrap((sample,), interquartile_mean, axis=0, **options).confidence_interval


@dataclass(frozen=True)
class Contest:
    """One sample of seeds against another."""

    standing: Literal["ahead", "level", "behind"] | None  # None with too few seeds
    wins: int
    losses: int
    pairs: int
    p: float  # the chance of ranks this one-sided, either way, if the two do not differ


def contest(first: Sequence[float], second: Sequence[float]) -> Contest:
    """The Mann-Whitney U test, by permutation, since scores at a task's ceiling tie."""
    gaps = np.subtract.outer(first, second)
    wins, losses = int((gaps > 0).sum()), int((gaps < 0).sum())
    if min(gaps.shape) < FEWEST_SEEDS:
        return Contest(None, wins, losses, gaps.size, 1.0)
    p = float(stats.mannwhitneyu(first, second, method=stats.PermutationMethod(rng=0)).pvalue)
    if p > SIGNIFICANCE + 1e-9:
        return Contest("level", wins, losses, gaps.size, p)
    return Contest("ahead" if wins > losses else "behind", wins, losses, gaps.size, p)
