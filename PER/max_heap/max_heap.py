"""A binary max-heap in an array, which also knows where each of its items is.

The children of position i are at 2i + 1 and 2i + 2. The heap property: no child's key is larger
than its parent's.
"""

from typing import NamedTuple

import numpy as np

from rlcourse.fast import fast_loop


class Heap(NamedTuple):
    keys: np.ndarray  # keys[position]: what the heap is ordered by
    items: np.ndarray  # items[position]: the item that has that key
    positions: np.ndarray  # positions[item]: the inverse of items, to find a key to change


def unordered(keys: np.ndarray) -> Heap:
    """Item i at position i with keys[i]. It is a heap only after `build`."""
    return Heap(keys, items=np.arange(len(keys)), positions=np.arange(len(keys)))


@fast_loop
def swap(heap: Heap, i: int, j: int) -> None:
    """Exchange the keys and items at two positions."""
    keys, items, positions = heap
    keys[i], keys[j] = keys[j], keys[i]
    items[i], items[j] = items[j], items[i]
    positions[items[i]] = i
    positions[items[j]] = j


@fast_loop
def sift_down(heap: Heap, position: int, size: int) -> None:
    """`swap` a key with its larger child until no child is larger. The heap ends at `size`.

    children of i: 2i + 1 and 2i + 2
    """
    while 2 * position + 1 < size:
        child = 2 * position + 1
        if child + 1 < size and heap.keys[child + 1] > heap.keys[child]:
            child += 1
        if heap.keys[position] >= heap.keys[child]:
            break
        swap(heap, position, child)
        position = child


@fast_loop
def build(heap: Heap, size: int) -> None:
    """Heapify: make a heap of the first `size` keys, bottom-up, in O(size).

    sift down each parent, from the last one (size // 2 - 1) back to the root
    """
    for parent in range(size // 2 - 1, -1, -1):
        sift_down(heap, parent, size)


@fast_loop
def sift_up(heap: Heap, position: int) -> None:
    """`swap` a key with its parent for as long as it is larger than the parent.

    parent of i: (i - 1) // 2
    """
    while position > 0:
        parent = (position - 1) // 2
        if heap.keys[parent] >= heap.keys[position]:
            break
        swap(heap, position, parent)
        position = parent


@fast_loop
def change_keys(heap: Heap, items: np.ndarray, keys: np.ndarray, size: int) -> None:
    """Give each item its new key, one by one, and restore the heap property after each.

    a key that grew may have to rise, and one that shrank may have to sink: O(log size) each
    """
    for k in range(len(items)):
        item = items[k]
        heap.keys[heap.positions[item]] = keys[k]
        sift_up(heap, heap.positions[item])
        sift_down(heap, heap.positions[item], size)
