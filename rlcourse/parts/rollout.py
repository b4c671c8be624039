# Synced copy of policy_gradient/a2c/memory.py; edit that file.
"""A rollout: the latest few steps of every environment, wherever their episodes begin and end."""

from typing import Any

import numpy as np
import torch
from gymnasium import Space

from rlcourse import ram
from rlcourse.parts.transitions import Steps


class Rollout:
    def __init__(self, length: int, environments: int, observations: Space, actions: Space) -> None:
        def column(dtype: Any, shape: tuple[int, ...] | None = ()) -> np.ndarray:
            assert shape is not None
            return ram.zeros((length, environments, *shape), dtype, "rollout")

        self.columns = Steps(  # each (time, environments, ...)
            observation=column(observations.dtype, observations.shape),
            action=column(actions.dtype, actions.shape),
            reward=column(np.float32),
            next_observation=column(observations.dtype, observations.shape),
            terminated=column(bool),
            truncated=column(bool),
        )
        self.length = length
        self.time = 0  # the row that is written next

    @property
    def full(self) -> bool:
        return self.time == self.length

    def add(self, steps: Steps) -> None:
        """Write each field of one step of all environments into row `self.time`, and move on."""
        for column, values in zip(self.columns, steps, strict=True):
            column[self.time] = values
        self.time += 1

    def take(self) -> Steps:
        """The rollout as tensors. The next one is written over it."""
        self.time = 0
        return Steps(
            observation=torch.from_numpy(self.columns.observation),
            action=torch.from_numpy(self.columns.action),
            reward=torch.from_numpy(self.columns.reward),
            next_observation=torch.from_numpy(self.columns.next_observation),
            terminated=torch.from_numpy(self.columns.terminated),
            truncated=torch.from_numpy(self.columns.truncated),
        )

    def interrupt(self) -> None:
        """For a resumed run whose environments had to start again."""
        self.columns.truncated[self.time - 1] = True
