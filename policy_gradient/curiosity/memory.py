"""A rollout, made ready for several epochs of minibatches."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class Samples(NamedTuple):
    observation: Tensor  # (steps, features)
    action: Tensor  # (steps,)
    normalized_observation: Tensor  # (steps, features), for the curiosity module
    normalized_next_observation: Tensor
    log_prob: Tensor  # (steps,), under the policy that acted
    advantage: Tensor  # (steps,), extrinsic and intrinsic combined
    returns: Tensor  # (steps, 2): extrinsic, then intrinsic

    def minibatches(self, size: int, rng: np.random.Generator) -> list["Samples"]:
        """One epoch: every step once, shuffled, in minibatches of `size`."""
        order = torch.from_numpy(rng.permutation(len(self.action))).to(self.action.device)
        minibatches = []
        for rows in order.split(size):
            columns = [column[rows] for column in self]
            minibatches.append(Samples(*columns))
        return minibatches
