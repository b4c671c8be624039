"""What an environment step produces, alone and in batches."""

from typing import Any, NamedTuple

import numpy as np
from torch import Tensor


class Transition(NamedTuple):
    observation: np.ndarray
    action: int | np.ndarray
    reward: Any  # a float, or with `vector_rewards` an array
    next_observation: np.ndarray  # at an episode's end, its true last observation
    terminated: bool  # the task ended: nothing more can be earned
    truncated: bool  # the clock ran out: the task itself could have gone on
    steps: int = 1  # environment steps from observation to next_observation


class Batch(NamedTuple):
    observation: Tensor  # (batch, features)
    action: Tensor  # (batch,) when actions are discrete
    reward: Tensor  # (batch,)
    next_observation: Tensor  # (batch, features)
    terminated: Tensor  # (batch,), bool
    steps: Tensor  # (batch,)


class Steps(NamedTuple):
    """Transitions side by side: (environments, ...), or in a rollout (time, environments, ...)."""

    observation: Any  # arrays, or tensors once a rollout has gathered them
    action: Any
    reward: Any
    next_observation: Any
    terminated: Any
    truncated: Any
