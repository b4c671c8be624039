"""The policy. The critic is a separate network, which the agent builds."""

from gymnasium.spaces import Box, Discrete
from torch import nn

from rlcourse.parts.distributions import distribution_for
from rlcourse.parts.layers import perceptron


class Policy(nn.Module):
    def __init__(
        self, features: int, hidden: tuple[int, ...], actions: Box | Discrete, std: float
    ) -> None:
        super().__init__()
        self.distribution = distribution_for(actions, std)
        # A small output layer makes the first policy nearly the same in every state.
        self.actor = perceptron([features, *hidden], self.distribution.outputs, gain=0.01)
