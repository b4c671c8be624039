"""The lesson's picture: the frame stacks of the three transitions with the highest priority."""

from pathlib import Path

import numpy as np

from rlcourse.reporting import filmstrips

import sum_tree
from memory import PrioritizedReplayBuffer


def draw_top_priorities(memory: PrioritizedReplayBuffer, path: Path) -> None:
    masses = sum_tree.masses(memory.tree, np.arange(memory.frames.capacity))
    # A new transition has the maximum priority, which says nothing about its TD error.
    is_new = masses >= memory.max_priority**memory.alpha
    replayed = np.where(is_new, 0.0, masses)
    if replayed.any():
        masses = replayed
    slots = np.argsort(-masses, kind="stable")[:3]

    stacks = memory.frames.stacks(slots)
    returns = memory.rows["reward"][slots]
    rows = {}
    for rank, stack in enumerate(stacks):
        rows[f"priority {rank + 1}\nreturn {returns[rank]:.2g}"] = stack[:, None]
    titles = [f"{age} before" for age in reversed(range(1, memory.frames.depth))]
    titles.append("now")
    filmstrips.save_png(rows, titles, path)
