"""A replay memory whose rewards are vectors, so that a transition can serve under any weights."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete

from rlcourse.parts.replay_buffer import ReplayBuffer
from rlcourse.parts.transitions import Batch


class VectorMemory(ReplayBuffer):
    """The last `objectives` numbers of each observation are the weights of its episode."""

    def __init__(
        self, capacity: int, observations: Box, objectives: int, rng: np.random.Generator
    ) -> None:
        super().__init__(capacity, observations, Discrete(1), rng, reward_shape=(objectives,))
        self.objectives = objectives

    def sample_twice(self, batch_size: int, present: np.ndarray) -> Batch:
        """Draw `batch_size` transitions, and `read` them all twice over, under other weights.

        first half:  each gets a random row of `present`, the weights of the episodes now running
        second half: each gets the weights of a random slot, so that old ones are not forgotten
        The weights change in both the observation and the next observation.
        """
        slots, others = self.rng.integers(self.size, size=(2, batch_size))
        now = present[self.rng.integers(len(present), size=batch_size)]
        past = self.rows["observation"][others, -self.objectives :]
        weights = torch.from_numpy(np.concatenate([now, past]))
        batch = self.read(np.concatenate([slots, slots]))
        batch.observation[:, -self.objectives :] = weights
        batch.next_observation[:, -self.objectives :] = weights
        return batch
