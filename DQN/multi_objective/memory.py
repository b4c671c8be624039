"""A replay buffer whose rewards are vectors, so that a transition can serve under any weights."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete

from rlcourse.parts.replay_buffer import ReplayBuffer
from rlcourse.parts.transitions import Batch


class VectorReplayBuffer(ReplayBuffer):
    """The last `objectives` numbers of each observation are the weights of its episode."""

    def __init__(
        self, capacity: int, observations: Box, objectives: int, rng: np.random.Generator
    ) -> None:
        super().__init__(capacity, observations, Discrete(1), rng, reward_shape=(objectives,))
        self.objectives = objectives

    def sample_twice(self, batch_size: int, current_weights: np.ndarray) -> Batch:
        """Sample `batch_size` transitions, and `read` them all twice over, under other weights.

        first half:  each gets a random row of `current_weights`, those of the running episodes
        second half: each gets the weights of a random slot, so that old ones are not forgotten
        The weights change in both the observation and the next observation.
        """
        slots = self.rng.integers(self.size, size=batch_size)
        past_slots = self.rng.integers(self.size, size=batch_size)
        episodes = self.rng.integers(len(current_weights), size=batch_size)
        past_weights = self.rows["observation"][past_slots, -self.objectives :]
        weights = torch.from_numpy(np.concatenate([current_weights[episodes], past_weights]))

        batch = self.read(np.concatenate([slots, slots]))
        batch.observation[:, -self.objectives :] = weights
        batch.next_observation[:, -self.objectives :] = weights
        return batch
