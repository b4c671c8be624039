"""The lesson's picture: an array drawn as the tree that it stands for."""

from pathlib import Path

import numpy as np

from rlcourse.reporting import plots


def place(position: int) -> tuple[float, float]:
    level = (position + 1).bit_length() - 1
    return (position + 1.5) / 2**level - 1, -level


def draw_trees(arrays: dict[str, np.ndarray], path: Path) -> None:
    """One tree for each array. A red edge joins a child to a parent that is smaller."""
    width = max(10.0, *(0.35 * len(keys) for keys in arrays.values()))
    with plots.figure(path, panels=len(arrays), size=(width, 3.2)) as panels:
        for axes, (title, keys) in zip(panels, arrays.items(), strict=True):
            wrong = 0
            for child in range(1, len(keys)):
                parent = (child - 1) // 2
                wrong += keys[child] > keys[parent]
                color = "crimson" if keys[child] > keys[parent] else "grey"
                axes.plot(*zip(place(child), place(parent), strict=True), color=color)
            for position, key in enumerate(keys):
                circle = {"boxstyle": "circle,pad=0.2", "facecolor": "white"}
                axes.text(
                    *place(position), f"{key:2}", ha="center", va="center", bbox=circle, size=8
                )
            axes.set(title=f"{title}: {wrong} edges out of order", xlim=(0, 1))
            axes.set_ylim(place(len(keys) - 1)[1] - 0.3, 0.3)
            axes.axis("off")
