"""Each frame stored once. A transition's two frame stacks would take eight times the RAM."""

import numpy as np

from rlcourse import ram


class FrameStore:
    """A ring buffer of frames, each linked to the one before it in the same game."""

    def __init__(self, capacity: int, shape: tuple[int, ...]) -> None:
        self.depth = shape[0]  # frames in a stack
        self.capacity = capacity
        self.pixels = ram.zeros((capacity, *shape[1:]), np.uint8)
        self.previous = ram.zeros(capacity, np.int64)
        self.cursor = 0

    def add(self, frame: np.ndarray, previous: int | None) -> int:
        """Write a frame and its link at the cursor, advance it, and return the frame's slot.

        A game's first frame has no previous one. It links to itself, so that stacks repeat it.
        """
        slot = self.cursor
        self.pixels[slot] = frame
        self.previous[slot] = slot if previous is None else previous
        self.cursor = (slot + 1) % self.capacity
        return slot

    def stacks(self, slots: np.ndarray) -> np.ndarray:
        """The observations whose newest frames are in these slots, (batch, depth, height, width).

        Follow `self.previous` back depth - 1 times. The oldest frame comes first.
        """
        chain = np.empty((len(slots), self.depth), np.int64)
        for k in reversed(range(self.depth)):
            chain[:, k] = slots
            slots = self.previous[slots]
        return self.pixels.take(chain, axis=0)
