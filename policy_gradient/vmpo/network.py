"""The policy and the value function, apart."""

from gymnasium.spaces import Box, Discrete
from torch import nn

from rlcourse.parts.distributions import distribution_for
from rlcourse.parts.layers import perceptron


class Policy(nn.Module):
    def __init__(self, sizes: tuple[int, ...], actions: Box | Discrete, std: float) -> None:
        super().__init__()
        self.distribution = distribution_for(actions, std)
        self.actor = perceptron(sizes, self.distribution.outputs, 0.01)  # near uniform
