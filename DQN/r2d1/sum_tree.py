# Synced copy of PER/proportional/sum_tree.py; edit that file.
"""A sum tree in an array: change a mass, or draw in proportion to the masses, in O(log N).

Node 1 is the root, and the children of node i are 2i and 2i + 1. The second half of the array
holds the leaves: slot s is node len(tree) // 2 + s. Every other node is the sum of its children.
"""

import numpy as np

from rlcourse import ram
from rlcourse.fast import fast_loop


def empty(capacity: int) -> np.ndarray:
    """A tree of zeros. With a power of two of leaves, the slots lie in order from left to right."""
    leaves = 1 << (capacity - 1).bit_length()
    return ram.zeros(2 * leaves)


@fast_loop
def set_mass(tree: np.ndarray, slot: int, mass: float) -> None:
    """Write a slot's leaf, then mend every sum above it.

    tree[i] = tree[2i] + tree[2i + 1]
    """
    node = len(tree) // 2 + slot
    tree[node] = mass
    while node > 1:
        node //= 2
        # Adding only the change would be as quick, but its rounding errors would pile up for ever.
        tree[node] = tree[2 * node] + tree[2 * node + 1]


@fast_loop
def set_masses(tree: np.ndarray, slots: np.ndarray, masses: np.ndarray) -> None:
    for k in range(len(slots)):
        set_mass(tree, slots[k], masses[k])


@fast_loop
def find(tree: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Lay the masses end to end, from 0 to tree[1], and return the slot that covers each point.

    From the root: go left if point < the left child's sum; if not, subtract that sum and go right.
    Rounding can carry a point to the very end of the masses, so never enter a child whose sum is 0.
    """
    leaves = len(tree) // 2
    nodes, points = np.ones(len(points), np.int64), points.copy()
    # All points go down a level together, and arithmetic stands in for `if`. The processor can then
    # fetch many nodes at once, which makes a large tree three times as quick.
    while nodes[0] < leaves:
        for k in range(len(points)):
            left = 2 * nodes[k]
            go_right = (points[k] >= tree[left]) & (tree[left + 1] > 0)
            points[k] -= go_right * tree[left]
            nodes[k] = left + go_right
    return nodes - leaves


def masses(tree: np.ndarray, slots: np.ndarray) -> np.ndarray:
    return tree[len(tree) // 2 :][slots]
