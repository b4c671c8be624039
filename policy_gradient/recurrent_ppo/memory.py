"""A rollout, cut into short sequences that keep their order and their first hidden state."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rlcourse import ram


class Samples(NamedTuple):
    """Each is (time, sequences, ...)."""

    observation: Tensor  # normalised
    state: Tensor  # the hidden state before that observation
    ended: Tensor  # the step was its episode's last
    action: Tensor
    old_log_prob: Tensor  # under the policy that acted
    advantage: Tensor
    returns: Tensor  # the value function's target


class States:
    """The hidden state of each environment: now, and before each step of the rollout."""

    def __init__(self, length: int, initial: np.ndarray) -> None:
        self.current = initial  # (environments, state_size)
        self.before = ram.zeros((length, *initial.shape), np.float32, "rollout")

    def advance(self, time: int, new: np.ndarray, ended: np.ndarray) -> None:
        """Keep `self.current` in `self.before[time]`, and replace it with the new state.

        Where an episode has ended, the next one starts from zeros.
        """
        self.before[time] = self.current
        self.current = new * ~ended[:, None]

    def interrupt(self) -> None:
        """For a resumed run whose environments had to start again."""
        self.current[:] = 0


def to_sequences(column: Tensor, length: int) -> Tensor:
    """Cut (time, environments, ...) into (length, sequences, ...). `length` divides the time.

    The sequences are each environment's first `length` steps, then each one's next, and so on.
    """
    chunks = column.split(length)  # each (length, environments, ...)
    return torch.cat(chunks, dim=1)


def minibatches(samples: Samples, size: int, rng: np.random.Generator) -> Iterator[Samples]:
    """One epoch: every sequence once and whole, in a new random order, `size` at a time."""
    permutation = rng.permutation(samples.action.shape[1])
    order = torch.from_numpy(permutation).to(samples.action.device)
    for sequences in order.split(size):
        yield Samples(  # index_select(1, sequences) is a quicker [:, sequences]
            observation=samples.observation.index_select(1, sequences),
            state=samples.state.index_select(1, sequences),
            ended=samples.ended.index_select(1, sequences),
            action=samples.action.index_select(1, sequences),
            old_log_prob=samples.old_log_prob.index_select(1, sequences),
            advantage=samples.advantage.index_select(1, sequences),
            returns=samples.returns.index_select(1, sequences),
        )
