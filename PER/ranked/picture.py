"""The lesson's picture: which transitions the memory replays at the end of the run."""

from pathlib import Path

import numpy as np

from rlcourse.reporting import plots

from memory import PrioritizedReplayBuffer

DRAWS = 200_000


def draw_priorities(memory: PrioritizedReplayBuffer, path: Path) -> None:
    size = len(memory)
    slots, _ = memory.draw(DRAWS)
    replays = np.bincount(slots, minlength=size) * size / DRAWS  # 1 for every slot, if uniform
    rows = memory.ring.rows[:size]
    kinds = {"ends the task": rows["terminated"], "any other": ~rows["terminated"]}
    kinds = {name: chosen for name, chosen in kinds.items() if chosen.any()}

    with plots.figure(path, panels=2) as (left, right):
        percent = np.linspace(0, 100, size + 1)
        left.plot(percent, np.r_[0, np.sort(replays)[::-1].cumsum()] * 100 / size, label="this run")
        left.plot([0, 100], [0, 100], "--", color="grey", label="uniform replay")
        left.set(xlabel="% of the memory, most replayed first", ylabel="% of the draws")

        right.bar(list(kinds), [replays[chosen].mean() for chosen in kinds.values()])
        right.axhline(1, linestyle="--", color="grey")
        right.set(xlabel="kind of transition", ylabel="replays, as a multiple of uniform")
