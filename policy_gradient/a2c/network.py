"""One shared body, whose features feed two heads: the policy and the value function."""

from gymnasium.spaces import Box, Discrete
from torch import Tensor, nn

from rlcourse.parts.distributions import distribution_for
from rlcourse.parts.layers import hidden_layers, orthogonal
from rlcourse.parts.nature import nature_layers


class Network(nn.Module):
    def __init__(
        self, observations: Box, actions: Box | Discrete, hidden: tuple[int, ...], std: float
    ) -> None:
        super().__init__()
        self.distribution = distribution_for(actions, std)
        layer_sizes = [observations.shape[0], *hidden]
        width = layer_sizes[-1]
        if len(observations.shape) == 1:
            body = orthogonal(hidden_layers(layer_sizes, activation=nn.Tanh))
        else:
            body = orthogonal(nature_layers(observations.shape, width))
        # A small gain makes the first outputs near 0, and so the first policy near uniform.
        policy_head = orthogonal(nn.Linear(width, self.distribution.outputs), gain=0.01)
        self.actor = nn.Sequential(body, policy_head)
        self.value_head = orthogonal(nn.Linear(width, 1), gain=1)

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        """The distribution's inputs (batch, outputs) and the values (batch,)."""
        body, policy_head = self.actor
        features = body(observation)
        return policy_head(features), self.value_head(features).squeeze(1)
