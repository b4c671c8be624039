"""Prioritized replay of whole sequences (Kapturowski et al. 2019, section 2.3)."""

import numpy as np
import torch
from torch import Tensor

from rlcourse import ram

import sum_tree
from config import Config
from sequences import Sequence

ETA = 0.9
EPSILON = 1e-6  # a sequence whose TD errors were once 0 can still be sampled


def priorities(td_errors: np.ndarray, real: np.ndarray) -> np.ndarray:
    """One priority for each sequence, ignoring padding. Both inputs are (batch, length).

    p = ETA * max |delta| + (1 - ETA) * mean |delta|,  since a mean alone washes out a large error
    """
    absolute_errors = np.abs(td_errors) * real
    max_error = absolute_errors.max(1)
    mean_error = absolute_errors.sum(1) / real.sum(1)
    return ETA * max_error + (1 - ETA) * mean_error


class SequenceReplayBuffer:
    def __init__(
        self, features: int, state_size: int, config: Config, rng: np.random.Generator
    ) -> None:
        length = (config.sequence_length,)
        columns = [  # in the order of Sequence's fields
            ("state", np.float32, (state_size,)),
            ("burn_in", np.float32, (config.burn_in, features)),
            ("first", bool),
            ("observation", np.float32, (config.sequence_length + config.n_step, features)),
            ("action", np.int64, length),
            ("reward", np.float32, length),
            ("discount", np.float32, length),
            ("ahead", np.int64, length),
            ("real", bool, length),
        ]
        self.rows = ram.zeros(config.capacity, np.dtype(columns, align=True))
        self.tree = sum_tree.empty(config.capacity)
        self.config = config
        self.rng = rng
        self.added = 0
        self.max_priority = 1.0

    def __len__(self) -> int:
        return min(self.added, len(self.rows))

    def add(self, sequence: Sequence) -> None:
        """Store it over the oldest, with the highest priority so far."""
        slot = self.added % len(self.rows)
        self.rows[slot] = sequence
        sum_tree.set_mass(self.tree, slot, self.max_priority**self.config.alpha)
        self.added += 1

    def sample(self, batch_size: int) -> tuple[Sequence, np.ndarray, Tensor]:
        """A batch, its slots and its importance sampling weights, as in PER/proportional."""
        total_mass = self.tree[1]
        # Stratified sampling: one point in each of batch_size equal segments of the total.
        points = (np.arange(batch_size) + self.rng.random(batch_size)) * total_mass / batch_size
        slots = sum_tree.find(self.tree, points)
        weights = sum_tree.masses(self.tree, slots) ** -self.config.beta
        weights = weights / weights.max()
        return self.read(slots), slots, torch.from_numpy(weights).float()

    def read(self, slots: np.ndarray) -> Sequence:
        """The sequences in these slots, as one tensor for each field."""
        rows = self.rows.take(slots)
        columns = {field: torch.from_numpy(rows[field].copy()) for field in Sequence._fields}
        return Sequence(**columns)

    def update_priorities(self, slots: np.ndarray, td_errors: np.ndarray) -> None:
        real = self.rows["real"][slots]
        priority = priorities(td_errors, real).astype(float) + EPSILON
        sum_tree.set_masses(self.tree, slots, priority**self.config.alpha)
        self.max_priority = max(self.max_priority, priority.max())
