"""The lesson's picture: how often a step earns its goal, with real goals and with replayed ones."""

from pathlib import Path

import numpy as np

from rlcourse.reporting import plots

from memory import HindsightReplayBuffer

PARTS = 20


def draw_goals(memory: HindsightReplayBuffer, path: Path) -> None:
    if len(memory) == 0:
        return
    goals, capacity = memory.goals, memory.ring.capacity
    slots, replayed = memory.draw(20_000)
    rows = memory.ring.rows["next_observation"][slots]
    achieved, real = rows[:, goals.achieved], rows[:, goals.desired]
    part = (slots - memory.steps + len(memory)) % capacity * PARTS // len(memory)
    parts = np.unique(part)

    with plots.figure(path, panels=2) as (left, right):
        for name, goal, color in ("real goals", real, "grey"), ("as drawn", replayed, "tab:blue"):
            distance = np.linalg.norm(goal - achieved, axis=1)
            left.hist(distance, 40, histtype="step", color=color, label=name, log=True)
            reached = goals.reached(achieved, goal)
            shares = [reached[part == one].mean() for one in parts]
            right.plot((parts + 0.5) * 100 / PARTS, shares, color=color, label=name)
        left.set(xlabel="distance from the goal after a step", ylabel="steps")
        right.set(xlabel="% through the memory, oldest first", ylabel="share that reach the goal")
