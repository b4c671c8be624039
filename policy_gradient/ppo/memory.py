"""A rollout, made ready for several epochs of minibatches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class Samples(NamedTuple):
    observation: Tensor  # (steps, ...), normalised
    action: Tensor
    old_log_prob: Tensor  # (steps,), under the policy that acted
    advantage: Tensor  # (steps,)
    returns: Tensor  # (steps,), the value function's target
    action_mask: Tensor | None = None  # (steps, choices), in a task that has illegal actions


def minibatches(samples: Samples, size: int, rng: np.random.Generator) -> Iterator[Samples]:
    """One epoch: every step once, in a new random order, `size` at a time and then the rest.

    Every field is split alike, but `action_mask` may be None, and then stays None.
    """
    action_mask = samples.action_mask
    permutation = rng.permutation(len(samples.action))
    order = torch.from_numpy(permutation).to(samples.action.device)
    for rows in order.split(size):
        yield Samples(  # index_select(0, rows) is a quicker [rows]
            observation=samples.observation.index_select(0, rows),
            action=samples.action.index_select(0, rows),
            old_log_prob=samples.old_log_prob.index_select(0, rows),
            advantage=samples.advantage.index_select(0, rows),
            returns=samples.returns.index_select(0, rows),
            action_mask=None if action_mask is None else action_mask.index_select(0, rows),
        )
