"""One body, whose features feed two heads: the policy and the value function."""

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
        shape = observations.shape
        sizes = (shape[0], *hidden)
        if len(shape) == 1:
            body = hidden_layers(sizes, activation=nn.Tanh)
        else:
            body = nature_layers(shape, sizes[-1])
        self.actor = nn.Sequential(
            orthogonal(body),
            orthogonal(nn.Linear(sizes[-1], self.distribution.outputs), 0.01),  # near uniform
        )
        self.value_head = orthogonal(nn.Linear(sizes[-1], 1), 1)

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        """The distribution's inputs (batch, outputs) and the values (batch,)."""
        body, policy_head = self.actor
        features = body(observation)
        return policy_head(features), self.value_head(features).squeeze(1)
