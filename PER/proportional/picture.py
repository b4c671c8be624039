# Synced copy of PER/ranked/picture.py; edit that file.
"""The lesson's picture: which transitions the replay buffer samples at the end of the run."""

from pathlib import Path

import numpy as np

from rlcourse.reporting import plots

from memory import PrioritizedReplayBuffer

SAMPLES = 200_000


def draw_priorities(memory: PrioritizedReplayBuffer, path: Path) -> None:
    size = len(memory)
    slots, _ = memory.sample_slots(SAMPLES)
    counts = np.bincount(slots, minlength=size)
    most_sampled_first = np.sort(counts)[::-1]
    percent_of_buffer = np.linspace(0, 100, size + 1)
    percent_of_samples = np.append(0, most_sampled_first.cumsum()) * 100 / SAMPLES

    relative_rate = counts * size / SAMPLES  # 1 for every slot, under uniform replay
    terminal = memory.ring.rows["terminated"][:size]
    mean_rates = {}
    if terminal.any():
        mean_rates["terminal"] = relative_rate[terminal].mean()
    if not terminal.all():
        mean_rates["non-terminal"] = relative_rate[~terminal].mean()

    with plots.figure(path, panels=2) as (left, right):
        left.plot(percent_of_buffer, percent_of_samples, label="this run")
        left.plot([0, 100], [0, 100], "--", color="grey", label="uniform replay")
        left.set(xlabel="% of the replay buffer, most sampled first", ylabel="% of the samples")

        right.bar(list(mean_rates), list(mean_rates.values()))
        right.axhline(1, linestyle="--", color="grey")
        right.set(xlabel="kind of transition", ylabel="sampling rate, relative to uniform")
