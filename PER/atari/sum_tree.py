# Synced copy of PER/proportional/sum_tree.py; edit that file.
"""A sum tree in an array: change a mass, or sample in proportion to the masses, in O(log N).

A slot's mass is its sampling probability before normalization. In prioritized replay, p^alpha.

Node 1 is the root, and the children of node i are 2i and 2i + 1. The second half of the array
holds the leaves: slot s is node len(tree) // 2 + s. Every other node is the sum of its children.
"""

import numpy as np

from rlcourse import ram
from rlcourse.fast import fast_loop


def empty(capacity: int) -> np.ndarray:
    """A tree of zeros. With a power of two of leaves, the slots lie in order from left to right."""
    leaves = 1
    while leaves < capacity:
        leaves *= 2
    return ram.zeros(2 * leaves)


@fast_loop
def set_mass(tree: np.ndarray, slot: int, mass: float) -> None:
    """Write a slot's leaf, then recompute every sum above it.

    tree[i] = tree[2i] + tree[2i + 1]
    """
    node = len(tree) // 2 + slot
    tree[node] = mass
    while node > 1:
        node //= 2
        # Adding only the change would be as quick, but its rounding errors would accumulate.
        tree[node] = tree[2 * node] + tree[2 * node + 1]


@fast_loop
def set_masses(tree: np.ndarray, slots: np.ndarray, masses: np.ndarray) -> None:
    """`set_mass` for each slot in turn."""
    for k in range(len(slots)):
        set_mass(tree, slots[k], masses[k])


@fast_loop
def find(tree: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Prefix-sum search: with the masses laid end to end, return the slot that covers each point.

    From the root: go left if point < the left child's sum; if not, subtract that sum and go right.
    Rounding can carry a point to the very end of the masses, so never enter a child whose sum is 0.
    """
    leaves = len(tree) // 2
    nodes = np.ones(len(points), np.int64)  # every point starts at the root
    points = points.copy()
    # All points go down a level together, and the choices below compile without branches. The
    # processor can then fetch many nodes at once, which is much quicker in a large tree.
    while nodes[0] < leaves:
        for k in range(len(points)):
            left = 2 * nodes[k]
            left_sum = tree[left]
            go_right = (points[k] >= left_sum) & (tree[left + 1] > 0)
            skipped = left_sum if go_right else 0.0
            points[k] -= skipped
            nodes[k] = left + 1 if go_right else left
    return nodes - leaves


def masses(tree: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """The mass of each of these slots."""
    leaves = tree[len(tree) // 2 :]
    return leaves[slots]
