"""The verdict on a run that has no reference, and the likely causes if it is not learning."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from rlcourse.envs.actions import choice_sizes
from rlcourse.envs.tally import Tally
from rlcourse.reporting.tables import number

SOLVED, LEARNING, NOT_LEARNING = "solved", "learning", "not learning"
GUIDE = "docs/not-learning.md"

CHANCE = 0.001  # that noise alone passes for a gain, or for a rise
ENOUGH_EPISODES = 8  # for a t-test to see a plain gain
SMALLEST_GAIN = 0.1  # of the standard deviation of the floor's episodes
ENTROPY_LEFT = 0.05  # of a uniform policy's, for discrete actions
SMALLEST_STD = 0.02  # of a continuous action, whose range is 2
LARGEST_LOSS, LARGEST_GROWTH = 1e6, 1e4  # rewards are near 1 in size
AT_BOUND, SHARE_AT_BOUND = 0.98, 0.95

Rows = Sequence[Mapping[str, float]]


def verdict(score: float, is_over_floor: bool, threshold: float | None, floor: float) -> str:
    """A threshold that the floor meets too says nothing of learning."""
    if not is_over_floor:
        return NOT_LEARNING
    return SOLVED if threshold is not None and score >= threshold > floor else LEARNING


def is_clearly_above(scores: np.ndarray, others: np.ndarray) -> bool:
    """By enough to matter, and by a t-test: Welch's, or a paired one on the episodes in common."""
    shared = min(len(scores), len(others))
    gaps = scores[:shared] - others[:shared]
    gain = scores.mean() - others.mean()
    rounding = 1e-6 * max(abs(scores.mean()), abs(others.mean()))
    if gain <= max(rounding, SMALLEST_GAIN * others.std()):
        return False
    samples = [x for x in (scores, others) if np.ptp(x) > rounding]
    if not samples or (gaps.min() > rounding > np.ptp(gaps) and shared >= ENOUGH_EPISODES):
        return True
    variances = [x.var(ddof=1) / len(x) for x in samples]  # of each mean
    spread = sum(v**2 / (len(x) - 1) for v, x in zip(variances, samples, strict=True))
    if _is_significant(gain / math.sqrt(sum(variances)), sum(variances) ** 2 / spread):
        return True
    varies = np.ptp(gaps) > rounding
    return varies and _is_significant(gaps.mean() / gaps.std(ddof=1) * shared**0.5, shared - 1)


def _is_significant(t: float, freedom: float) -> bool:
    from scipy.special import stdtr  # slow to import, and a run with a reference never needs it

    return bool(stdtr(freedom, -t) < CHANCE)


@dataclass(frozen=True)
class Evidence:
    rows: Rows  # of metrics.csv
    updates: int
    tally: Tally  # of the training episodes
    never_finishes: bool  # each of the last agent's episodes is cut at --episode-limit
    action_space: Any
    actions: np.ndarray  # the last agent's, in a few episodes
    scores: np.ndarray
    best_scores: np.ndarray
    sampled_scores: np.ndarray | None
    floor: np.ndarray


def causes(run: Evidence) -> dict[str, str]:
    """Each cause that the run shows signs of, with those signs. The likeliest comes first."""
    if not run.updates:
        return {"no update": "the run made no update, so it has learned nothing. Raise --steps."}
    finders = (_episodes, _rewards, _values, _entropy, _bounds, _other_agents, _trend)
    return dict(cause for find in finders for cause in find(run))


def _episodes(run: Evidence) -> Iterator[tuple[str, str]]:
    cut, episodes = run.tally.cut, run.tally.episodes
    if not episodes:
        yield "no episode finished", "training was over before the first had. Raise --steps."
    elif cut == episodes or run.never_finishes:
        signs = f"{cut:,} of {episodes:,} training episodes were cut at --episode-limit"
        signs += ", as are all of the last agent's" * run.never_finishes
        yield "no episode finished", f"{signs}. See that the task can end, or lower that limit."


def _rewards(run: Evidence) -> Iterator[tuple[str, str]]:
    advice = "Exploration has to find a better outcome before anything can be learned."
    if not run.tally.rewarded:
        yield "no reward ever seen", f"every training step paid 0. {advice}"
    elif run.tally.episodes > 1 and run.tally.lowest == run.tally.highest:
        same = f"all {run.tally.episodes:,} training episodes scored {number(run.tally.lowest)}"
        yield "no reward ever seen", f"{same}, whatever the agent did. {advice}"


def _values(run: Evidence) -> Iterator[tuple[str, str]]:
    for name in ("loss", "value_loss", "critic_loss"):
        losses = np.abs(_column(run.rows, name)[1])
        if not len(losses):
            continue
        peak = losses.argmax()
        grew = losses[peak] > max(100, LARGEST_GROWTH * losses[: peak + 1].min())
        if grew or losses[peak] > LARGEST_LOSS:
            signs = f"the {name} began at {losses[0]:.3g} and reached {losses[peak]:.3g}"
            yield "values exploding", f"{signs}. Lower --lr, or --gamma."


def _entropy(run: Evidence) -> Iterator[tuple[str, str]]:
    entropies = _column(run.rows, "entropy")[1]
    if not len(entropies):
        return
    if isinstance(run.action_space, Box):
        each = math.log(SMALLEST_STD * math.sqrt(2 * math.pi * math.e))
        least = each * run.action_space.shape[0]
    else:
        least = ENTROPY_LEFT * np.log(choice_sizes(run.action_space)).sum()
    if entropies[-1] < least:
        signs = f"the policy's entropy ended at {entropies[-1]:.3g}, so it had stopped exploring"
        yield "entropy gone", f"{signs}. Lower --lr, or raise the entropy bonus."


def _bounds(run: Evidence) -> Iterator[tuple[str, str]]:
    if not isinstance(run.action_space, Box):
        return
    shares = (np.abs(run.actions) >= AT_BOUND).mean(0)
    if (stuck := shares >= SHARE_AT_BOUND).mean() >= 0.5:
        signs = (
            f"{stuck.sum()} of the action's {len(stuck)} numbers are at a bound in"
            f" {shares[stuck].min():.0%} of the steps or more"
        )
        yield "actions stuck at a bound", f"{signs}. Check the bounds, and lower --lr."


def _other_agents(run: Evidence) -> Iterator[tuple[str, str]]:
    def learned(scores: np.ndarray) -> bool:
        return is_clearly_above(scores, run.floor) and is_clearly_above(scores, run.scores)

    if learned(run.best_scores):
        signs = f"an earlier agent scores {number(run.best_scores.mean())}"
        yield "learned and then lost", f"{signs}. --best loads it, and a lower --lr may keep it."
    if run.sampled_scores is not None and is_clearly_above(run.sampled_scores, run.scores):
        signs = f"it scores {number(run.sampled_scores.mean())} when it samples its actions"
        yield "the policy relies on chance", f"{signs}. It may need memory, or more --steps."


def _trend(run: Evidence) -> Iterator[tuple[str, str]]:
    for name in ("score", "train_score"):
        steps, values = _column(run.rows[len(run.rows) // 2 :], name)
        if name == "train_score":  # it averages 20 episodes, and rows that share them are not news
            episodes = [row["episodes"] for row in run.rows[len(run.rows) // 2 :] if name in row]
            news = np.unique(np.array(episodes) // 10, return_index=True)[1]
            steps, values = steps[news], values[news]
        if len(values) < 4 or not np.ptp(values):
            continue
        fit = min(float(np.corrcoef(steps, values)[0, 1]), 0.9999)
        if fit > 0 and _is_significant(
            fit * math.sqrt((len(values) - 2) / (1 - fit**2)), len(values) - 2
        ):
            signs = f"{name} went from {number(values[0])} to {number(values[-1])}"
            yield "still rising at the end", f"{signs} in the second half. Raise --steps."
            return


def _column(rows: Rows, name: str) -> np.ndarray:
    """The steps and the values, of the rows that have one."""
    return np.array([(row["step"], row[name]) for row in rows if name in row]).reshape(-1, 2).T
