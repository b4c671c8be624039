"""The lesson's picture: how often a step earns its goal, with real goals and with replayed ones."""

from pathlib import Path

import numpy as np

from rlcourse.reporting import plots

from memory import HindsightReplayBuffer

BINS = 20


def draw_goals(memory: HindsightReplayBuffer, path: Path) -> None:
    if len(memory) == 0:
        return
    goals = memory.goals
    slots, replayed = memory.sample_goals(20_000)
    rows = memory.ring.rows["next_observation"][slots]
    achieved = rows[:, goals.achieved]
    real = rows[:, goals.desired]
    oldest_step = memory.steps - len(memory)
    position = (slots - oldest_step) % memory.ring.capacity
    bin_of_step = position * BINS // len(memory)
    bins = np.unique(bin_of_step)

    with plots.figure(path, panels=2) as (left, right):
        for name, goal, color in ("real goals", real, "grey"), ("replayed", replayed, "tab:blue"):
            distance = np.linalg.norm(goal - achieved, axis=1)
            left.hist(distance, 40, histtype="step", color=color, label=name, log=True)
            reached = goals.reached(achieved, goal)
            shares = [reached[bin_of_step == one].mean() for one in bins]
            right.plot((bins + 0.5) * 100 / BINS, shares, color=color, label=name)
        left.set(xlabel="distance from the goal after a step", ylabel="steps")
        right.set_xlabel("% through the replay buffer, oldest first")
        right.set_ylabel("share that reach the goal")
