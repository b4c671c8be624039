"""A replay buffer that keeps each environment's steps in order, and samples sequences."""

from typing import NamedTuple

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor

from rlcourse import ram
from rlcourse.parts.transitions import Transition


class Sequences(NamedTuple):
    """Each is (time, batch, ...). A row holds an observation and what came with or before it."""

    observation: Tensor
    action: Tensor  # that led to the observation, as a vector
    reward: Tensor  # that arrived with it
    terminated: Tensor
    first: Tensor  # it begins an episode, so its action and reward are 0


class SequenceReplayBuffer:
    def __init__(
        self, capacity: int, envs: int, observations: Box, actions: int, rng: np.random.Generator
    ) -> None:
        columns = [
            ("observation", observations.dtype, observations.shape),
            ("action", np.float32, (actions,)),
            ("reward", np.float32),
            ("terminated", bool),
            ("first", bool),
        ]
        self.length = capacity // envs  # each environment has a ring buffer: one column of rows
        self.rows = ram.zeros((self.length, envs), np.dtype(columns, align=True))
        self.written = np.zeros(envs, int)  # rows so far, including those since overwritten
        self.fresh = np.ones(envs, bool)  # its next transition begins an episode
        self.rng = rng

    def write(
        self,
        env: int,
        observation: np.ndarray,
        action: np.ndarray | float,
        reward: float,
        terminated: bool,
        first: bool,
    ) -> None:
        cursor = self.written[env] % self.length
        self.rows[cursor, env] = (observation, action, reward, terminated, first)
        self.written[env] += 1

    def add(self, env: int, step: Transition, action: np.ndarray) -> None:
        """`write` a row for the step's next observation, as `Sequences` describes it.

        If `self.fresh[env]`, write the episode's first observation before it. Keep that flag true
        to whether the episode has now ended, for either reason.
        """
        if self.fresh[env]:
            self.write(env, step.observation, action=0, reward=0, terminated=False, first=True)
        self.write(env, step.next_observation, action, step.reward, step.terminated, first=False)
        self.fresh[env] = step.terminated or step.truncated

    def sample(self, batch_size: int, length: int) -> Sequences:
        """Sequences of consecutive rows, each from a random environment's ring buffer.

        Count rows from the first ever written. A sequence starts no earlier than the oldest that is
        left, written - self.length, and ends no later than the newest: it never meets the cursor.
        """
        env = self.rng.integers(len(self.written), size=batch_size)
        oldest = np.maximum(self.written[env] - self.length, 0)
        start = self.rng.integers(oldest, self.written[env] - length + 1)
        time = start + np.arange(length)[:, None]  # (length, batch)
        rows = self.rows[time % self.length, env]
        return Sequences(
            observation=torch.from_numpy(rows["observation"].copy()),
            action=torch.from_numpy(rows["action"].copy()),
            reward=torch.from_numpy(rows["reward"].copy()),
            terminated=torch.from_numpy(rows["terminated"].copy()),
            first=torch.from_numpy(rows["first"].copy()),
        )

    def interrupt(self) -> None:
        """For a resumed run whose environments had to start again."""
        self.fresh[:] = True
