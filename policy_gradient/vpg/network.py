"""Two networks: the policy, and the value function that serves as its baseline."""

from gymnasium.spaces import Box, Discrete
from torch import Tensor, nn

from rlcourse.parts.layers import hidden_layers, perceptron

from distributions import distribution_for


class Network(nn.Module):
    def __init__(
        self, observations: Box, actions: Box | Discrete, hidden: tuple[int, ...], std: float
    ) -> None:
        super().__init__()
        self.distribution = distribution_for(actions, std)
        sizes = (observations.shape[0], *hidden)
        self.actor = perceptron(sizes, self.distribution.outputs, 0.01)  # near uniform
        self.critic = nn.Sequential(hidden_layers(sizes), nn.Linear(sizes[-1], 1))

    def value(self, observation: Tensor) -> Tensor:
        return self.critic(observation).squeeze(1)  # (batch,)
