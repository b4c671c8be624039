"""Hindsight (Andrychowicz et al. 2017, sections 3.3 and 4.5): choose a goal that the agent did
reach, and relabel a transition as if that had been the goal all along."""

from typing import Literal

import numpy as np

from rlcourse.envs import Goals

Strategy = Literal["final", "future", "episode", "random"]


def goal_steps(
    strategy: Strategy,
    step: np.ndarray,
    start: np.ndarray | int,
    end: np.ndarray | int,
    stored: range,
    rng: np.random.Generator,
) -> np.ndarray:
    """For each step, choose the step whose next state becomes its new goal.

    Steps are numbered through the whole run. A step's episode is start, start + 1, ..., end - 1.

    final: end - 1                    future: uniform in [step, end), so its own next state counts
    episode: uniform in [start, end)  random: uniform in `stored`
    """
    if strategy == "final":
        low, high = end - 1, end
    elif strategy == "future":
        low, high = step, end
    elif strategy == "episode":
        low, high = start, end
    else:
        low, high = stored.start, stored.stop
    return rng.integers(low, high, size=len(step))


def relabel(rows: np.ndarray, goal: np.ndarray, goals: Goals) -> np.ndarray:
    """A copy of the transitions in `rows`, each with its row of `goal` as the desired goal.

    The goal goes in the `goals.desired` columns of observation and next_observation. Then, with
    achieved and info = the `goals.achieved` and `goals.info` columns of next_observation:

    reward = goals.reward(achieved, goal, info)
    terminated = goals.terminated(achieved, goal, info), or it ended for a reason not its old goal
    """
    achieved = rows["next_observation"][:, goals.achieved]
    old_goal = rows["next_observation"][:, goals.desired]
    info = rows["next_observation"][:, goals.info]  # what else happened, such as a collision
    reached_old_goal = goals.terminated(achieved, old_goal, info)
    failed = rows["terminated"] & ~reached_old_goal  # a crash is still a crash

    rows = rows.copy()
    rows["observation"][:, goals.desired] = goal
    rows["next_observation"][:, goals.desired] = goal
    rows["reward"] = goals.reward(achieved, goal, info)
    rows["terminated"] = goals.terminated(achieved, goal, info) | failed
    return rows


def value_range(goals: Goals, gamma: float) -> tuple[float, float]:
    """The lowest and highest return possible: (-1 / (1 - gamma), 0) for rewards of -1 and 0."""
    horizon = 1 / max(1 - gamma, 1e-9)
    min_return = min(0.0, goals.worst_reward) * horizon
    max_return = max(0.0, goals.best_reward) * horizon
    return min_return, max_return
