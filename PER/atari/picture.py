"""The lesson's picture: what the network sees, in the transitions that it most wants to replay."""

from pathlib import Path

import numpy as np

from rlcourse.reporting import filmstrips

import sum_tree
from memory import PrioritizedReplayBuffer


def draw_surprises(memory: PrioritizedReplayBuffer, path: Path) -> None:
    masses = sum_tree.masses(memory.tree, np.arange(memory.frames.capacity))
    if (replayed := masses * (masses < memory.max_priority**memory.alpha)).any():
        masses = replayed  # a new transition's priority says nothing about it yet
    slots = np.argsort(-masses, kind="stable")[:3]
    stacks, rewards = memory.frames.stacks(slots), memory.rows["reward"][slots]
    rows = {
        f"priority {rank + 1}\nreturn {rewards[rank]:.2g}": stack[:, None]
        for rank, stack in enumerate(stacks)
    }
    ages = reversed(range(1, memory.frames.depth))
    filmstrips.save_png(rows, [*(f"{age} before" for age in ages), "now"], path)
