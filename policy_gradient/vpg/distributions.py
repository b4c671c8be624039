"""From a network's outputs to a random action, and from an action to its log-probability.

Acting works on NumPy arrays, and learning on tensors. Both have one row for each observation.
"""

import math
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete, MultiDiscrete, Space, flatdim
from torch import Tensor, nn

HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)


class Categorical(nn.Module):
    """For discrete actions. The outputs are logits, and pi = softmax(logits)."""

    def __init__(self, actions: int) -> None:
        super().__init__()
        self.outputs = actions

    def mode(self, logits: np.ndarray) -> np.ndarray:
        return logits.argmax(1)

    def sample(self, logits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Sample each row's action with probability softmax(logits).

        The Gumbel-max trick does exactly that: a = argmax(logits + Gumbel noise).
        """
        noise = rng.gumbel(size=logits.shape)
        return (logits + noise).argmax(1)

    def log_prob(self, logits: Tensor, action: Tensor) -> Tensor:
        """log pi(a) = logits[a] - log sum exp(logits), shape (batch,)."""
        log_probs = logits.log_softmax(1)  # (batch, actions)
        return log_probs.gather(1, action.unsqueeze(1)).squeeze(1)

    def entropy(self, logits: Tensor) -> Tensor:
        """-sum over actions of pi(a) * log pi(a), shape (batch,)."""
        log_probs = logits.log_softmax(1)
        return -(log_probs.exp() * log_probs).sum(1)


class MultiCategorical(nn.Module):
    """For an action that is several choices. Each has its own logits, and they are independent."""

    def __init__(self, sizes: list[int]) -> None:
        super().__init__()
        self.outputs = sum(sizes)
        self.choice = Categorical(max(sizes))
        self.parts = list(pairwise(accumulate(sizes, initial=0)))  # each choice's columns

    def split(self, logits: Any) -> list[Any]:
        return [logits[:, start:stop] for start, stop in self.parts]

    def mode(self, logits: np.ndarray) -> np.ndarray:
        return np.column_stack([self.choice.mode(part) for part in self.split(logits)])

    def sample(self, logits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.column_stack([self.choice.sample(part, rng) for part in self.split(logits)])

    def log_prob(self, logits: Tensor, action: Tensor) -> Tensor:
        """The probabilities of independent choices multiply, so their logarithms add."""
        parts = enumerate(self.split(logits))
        return torch.stack([self.choice.log_prob(part, action[:, i]) for i, part in parts]).sum(0)

    def entropy(self, logits: Tensor) -> Tensor:
        return torch.stack([self.choice.entropy(part) for part in self.split(logits)]).sum(0)


class Gaussian(nn.Module):
    """For continuous actions. The outputs are means, and the standard deviation is learned too."""

    def __init__(self, actions: int, std: float) -> None:
        super().__init__()
        self.outputs = actions
        self.log_std = nn.Parameter(torch.full((actions,), math.log(std)))

    def mode(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def sample(self, mean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Sample a = mean + exp(log_std) * N(0, 1), as float32.

        Do not clip it. The environment does, and the log-probability is that of the sample.
        """
        std = np.exp(self.log_std.numpy(force=True))
        noise = rng.standard_normal(mean.shape, np.float32)
        return mean + std * noise

    def log_prob(self, mean: Tensor, action: Tensor) -> Tensor:
        """The log-density of each row's action, shape (batch,).

        sum over its dimensions of  -((a - mean) / std)^2 / 2 - log std - log(2 pi) / 2
        """
        z = (action - mean) / self.log_std.exp()
        log_densities = -0.5 * z.square() - self.log_std - HALF_LOG_TWO_PI  # (batch, dimensions)
        return log_densities.sum(1)

    def entropy(self, mean: Tensor) -> Tensor:
        """The differential entropy, shape (batch,). It does not depend on the mean."""
        entropy = (self.log_std + 0.5 + HALF_LOG_TWO_PI).sum()
        return entropy.expand(len(mean))


def distribution_for(actions: Space, std: float) -> Categorical | MultiCategorical | Gaussian:
    if isinstance(actions, Discrete):
        return Categorical(int(actions.n))
    if isinstance(actions, MultiDiscrete):
        return MultiCategorical(actions.nvec.tolist())
    return Gaussian(flatdim(actions), std)
