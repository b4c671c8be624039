# Synced copy of DQN/dqn/memory.py; edit that file.
"""The replay buffer: a ring buffer that keeps the latest transitions and samples them uniformly."""

import numpy as np
import torch
from gymnasium import Space

from rlcourse import ram
from rlcourse.parts.transitions import Batch, Transition


class ReplayBuffer:
    def __init__(
        self,
        capacity: int,
        observations: Space,
        actions: Space,
        rng: np.random.Generator,
        reward_shape: tuple[int, ...] = (),
    ) -> None:
        columns = [  # in the order of Transition's fields
            ("observation", observations.dtype, observations.shape),
            ("action", actions.dtype, actions.shape),
            ("reward", np.float32, reward_shape),
            ("next_observation", observations.dtype, observations.shape),
            ("terminated", bool),
            ("truncated", bool),
            ("steps", np.float32),
        ]
        self.rows = ram.zeros(capacity, np.dtype(columns, align=True))  # one transition a row
        self.capacity = capacity
        self.cursor = 0  # the slot that is written next
        self.size = 0  # how many slots are filled
        self.rng = rng

    def __len__(self) -> int:
        return self.size

    def add(self, transition: Transition) -> int:
        """Store a transition in `self.rows`, over the oldest once it is full. Return its slot.

        slot = cursor;  cursor = (cursor + 1) mod capacity;  size = min(size + 1, capacity)
        """
        slot = self.cursor
        self.rows[slot] = transition
        self.cursor = (slot + 1) % self.capacity
        self.size = min(self.size + 1, self.capacity)
        return slot

    def sample(self, batch_size: int) -> Batch:
        """Sample filled slots uniformly, with replacement, and `read` them.

        P(slot) = 1 / size
        """
        slots = self.rng.integers(self.size, size=batch_size)
        return self.read(slots)

    def read(self, slots: np.ndarray) -> Batch:
        """The transitions in these slots, as one tensor for each field."""
        rows = self.rows.take(slots)
        return Batch(*[torch.from_numpy(rows[field].copy()) for field in Batch._fields])
