"""Proportional prioritized replay (Schaul et al. 2016, sections 3.3 and 3.4, appendix B.2.1).

Each slot has a priority p. A sum tree holds its mass p^alpha, which is its sampling probability
before normalization.
"""

import numpy as np
import torch
from gymnasium import Space
from torch import Tensor

from rlcourse.parts.replay_buffer import ReplayBuffer
from rlcourse.parts.transitions import Batch, Transition

import sum_tree

EPSILON = 1e-6  # a transition whose TD error was once 0 can still be sampled


def importance_weights(probabilities: np.ndarray, size: int, beta: float) -> np.ndarray:
    """Importance-sampling weights, for a batch sampled with these probabilities from `size` slots.

    w = (size * P)^-beta, divided by the largest w in the batch            algorithm 1, line 10
    """
    weights = (size * probabilities) ** -beta
    return weights / weights.max()


class PrioritizedReplayBuffer:
    def __init__(
        self,
        capacity: int,
        observations: Space,
        actions: Space,
        alpha: float,
        rng: np.random.Generator,
    ) -> None:
        self.ring = ReplayBuffer(capacity, observations, actions, rng)  # DQN's ring buffer
        self.tree = sum_tree.empty(capacity)
        self.alpha = alpha
        self.max_priority = 1.0  # a priority: not yet raised to alpha
        self.rng = rng

    def __len__(self) -> int:
        return len(self.ring)

    def add(self, transition: Transition) -> None:
        """Store a transition in `self.ring`, and give its slot the maximum priority so far.

        mass = max_priority^alpha, so that it is likely to be replayed soon   algorithm 1, line 6
        """
        slot = self.ring.add(transition)
        sum_tree.set_mass(self.tree, slot, self.max_priority**self.alpha)

    def update_priorities(self, slots: np.ndarray, td_errors: np.ndarray) -> None:
        """Set these slots' masses in the tree, and keep `self.max_priority` up to date.

        p = |delta| + EPSILON;  mass = p^alpha                             algorithm 1, line 12
        """
        priorities = np.abs(td_errors, dtype=float) + EPSILON
        sum_tree.set_masses(self.tree, slots, priorities**self.alpha)
        self.max_priority = max(self.max_priority, priorities.max())

    def sample_slots(self, batch_size: int) -> tuple[np.ndarray, np.ndarray]:
        """Stratified sampling: one slot from each of `batch_size` equal segments of the total mass.

        Returns the slots, and the probability P of each:

        P(slot) = mass(slot) / total, where total = tree[1]                         equation 1
        segment j: a uniform point in [j, j + 1) * total / batch_size, found in the tree
        """
        total = self.tree[1]
        segment = total / batch_size
        points = (np.arange(batch_size) + self.rng.random(batch_size)) * segment
        slots = sum_tree.find(self.tree, points)
        probabilities = sum_tree.masses(self.tree, slots) / total
        return slots, probabilities

    def sample(self, batch_size: int, beta: float) -> tuple[Batch, np.ndarray, Tensor]:
        """A batch, the slots that it came from, and its importance-sampling weights."""
        slots, probabilities = self.sample_slots(batch_size)
        weights = importance_weights(probabilities, len(self), beta)
        batch = self.ring.read(slots)
        return batch, slots, torch.from_numpy(weights.astype(np.float32))
