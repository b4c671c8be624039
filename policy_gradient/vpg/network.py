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
        layer_sizes = [observations.shape[0], *hidden]
        # A small gain makes the first outputs near 0, and so the first policy near uniform.
        self.actor = perceptron(layer_sizes, self.distribution.outputs, gain=0.01)
        self.critic = nn.Sequential(hidden_layers(layer_sizes), nn.Linear(layer_sizes[-1], 1))

    def value(self, observation: Tensor) -> Tensor:
        return self.critic(observation).squeeze(1)  # (batch,)
