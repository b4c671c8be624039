"""The lesson's picture: an array drawn as the tree that it stands for."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from rlcourse.reporting import plots


def coordinates(position: int) -> tuple[float, float]:
    """Where a node is drawn: x is between 0 and 1, and y is minus its depth."""
    depth = (position + 1).bit_length() - 1
    return (position + 1.5) / 2**depth - 1, -depth


def draw_tree(axes: Axes, title: str, keys: np.ndarray) -> None:
    """A red edge violates the heap property: it joins a child to a parent that is smaller."""
    violations = 0
    for child in range(1, len(keys)):
        parent = (child - 1) // 2
        color = "grey"
        if keys[child] > keys[parent]:
            color = "crimson"
            violations += 1
        child_x, child_y = coordinates(child)
        parent_x, parent_y = coordinates(parent)
        axes.plot([child_x, parent_x], [child_y, parent_y], color=color)

    circle = {"boxstyle": "circle,pad=0.2", "facecolor": "white"}
    for position, key in enumerate(keys):
        x, y = coordinates(position)
        axes.text(x, y, f"{key:2}", ha="center", va="center", bbox=circle, size=8)

    _, lowest = coordinates(len(keys) - 1)
    axes.set(title=f"{title}: {violations} edges out of order", xlim=(0, 1))
    axes.set_ylim(lowest - 0.3, 0.3)
    axes.axis("off")


def draw_trees(arrays: dict[str, np.ndarray], path: Path) -> None:
    """One tree for each array, side by side."""
    longest = max(len(keys) for keys in arrays.values())
    width = max(10.0, 0.35 * longest)
    with plots.figure(path, panels=len(arrays), size=(width, 3.2)) as panels:
        for axes, title in zip(panels, arrays, strict=True):
            draw_tree(axes, title, arrays[title])
