"""Rank-based prioritized replay (Schaul et al. 2016, sections 3.3 and 3.4, appendix B.2.1).

A heap keeps the slots roughly in order of |TD error|, and a slot's position in the heap's array
approximates its rank. Sorting now and then keeps that approximation close.
"""

import numpy as np
import torch
from gymnasium import Space
from torch import Tensor

from rlcourse import ram
from rlcourse.parts.replay_buffer import ReplayBuffer
from rlcourse.parts.transitions import Batch, Transition

import max_heap


def rank_masses(ranks: np.ndarray, alpha: float) -> np.ndarray:
    """Each rank's mass: its sampling probability, before normalization. The top rank is 1.

    p^alpha, where p = 1 / rank                                                     equation 1
    """
    return (1 / ranks) ** alpha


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
        self.heap = max_heap.unordered(ram.zeros(capacity))  # its items are the buffer's slots
        self.cumulative = ram.zeros(capacity)  # cumulative[i]: the mass of ranks 1 to i + 1
        self.max_priority = 1.0
        self.rng = rng
        self.set_alpha(alpha)

    def __len__(self) -> int:
        return len(self.ring)

    def set_alpha(self, alpha: float) -> None:
        """Tabulate the masses. One table serves for every size of the replay buffer."""
        self.alpha = alpha
        ranks = np.arange(1, self.ring.capacity + 1)
        np.cumsum(rank_masses(ranks, alpha), out=self.cumulative)

    def add(self, transition: Transition) -> None:
        """Store a transition in `self.ring`, and give its slot the maximum priority so far.

        p = max_priority, so that it is likely to be replayed soon          algorithm 1, line 6
        """
        slot = self.ring.add(transition)
        max_heap.change_keys(self.heap, np.array([slot]), np.array([self.max_priority]), len(self))

    def update_priorities(self, slots: np.ndarray, td_errors: np.ndarray) -> None:
        """Set these slots' keys in the heap, and keep `self.max_priority` up to date.

        key = |delta|                                                      algorithm 1, line 12
        """
        priorities = np.abs(td_errors, dtype=float)
        max_heap.change_keys(self.heap, slots, priorities, len(self))
        self.max_priority = max(self.max_priority, priorities.max())

    def sort(self) -> None:
        """Sort the heap's filled part, highest key first. A sorted array is still a heap.

        all three of its arrays move: afterwards positions[items[i]] = i again
        """
        size = len(self)
        keys, items, positions = self.heap
        order = np.argsort(-keys[:size], kind="stable")
        keys[:size] = keys[order]
        items[:size] = items[order]
        positions[items[:size]] = np.arange(size)

    def sample_slots(self, batch_size: int) -> tuple[np.ndarray, np.ndarray]:
        """Stratified sampling: one slot from each of `batch_size` segments of equal probability.

        Returns the slots, and the probability P of each:

        P(rank) = mass(rank) / total, where total = cumulative[size - 1]
        segment j: a uniform point in [j, j + 1) * total / batch_size, looked up in `cumulative`
        """
        total = self.cumulative[len(self) - 1]
        segment = total / batch_size
        points = (np.arange(batch_size) + self.rng.random(batch_size)) * segment
        # Without the last boundary, a point that rounds up to the total gets the last rank.
        boundaries = self.cumulative[: len(self) - 1]
        positions = boundaries.searchsorted(points, side="right")
        slots = self.heap.items[positions]
        ranks = positions + 1
        probabilities = rank_masses(ranks, self.alpha) / total
        return slots, probabilities

    def sample(self, batch_size: int, beta: float) -> tuple[Batch, np.ndarray, Tensor]:
        """A batch, the slots that it came from, and its importance-sampling weights."""
        slots, probabilities = self.sample_slots(batch_size)
        weights = importance_weights(probabilities, len(self), beta)
        batch = self.ring.read(slots)
        return batch, slots, torch.from_numpy(weights.astype(np.float32))
