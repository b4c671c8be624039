"""The policy and the value function: separate on vectors, and with a shared body on images."""

from typing import Literal

from gymnasium.spaces import Box, Discrete
from torch import Tensor, nn

from rlcourse.parts.distributions import distribution_for
from rlcourse.parts.layers import hidden_layers, orthogonal
from rlcourse.parts.nature import nature_layers

from impala import impala_layers

Encoder = Literal["nature", "impala"]


class Network(nn.Module):
    def __init__(
        self,
        observations: Box,
        actions: Box | Discrete,
        hidden: tuple[int, ...],
        std: float,
        encoder: Encoder,
    ) -> None:
        super().__init__()
        self.distribution = distribution_for(actions, std)
        layer_sizes = [observations.shape[0], *hidden]
        width = layer_sizes[-1]
        if len(observations.shape) == 1:
            policy_body = orthogonal(hidden_layers(layer_sizes, activation=nn.Tanh))
            value_body = orthogonal(hidden_layers(layer_sizes, activation=nn.Tanh))
        elif encoder == "nature":
            policy_body = orthogonal(nature_layers(observations.shape, width))
            value_body = policy_body
        else:  # with orthogonal initialisation, activations would grow in each residual block
            policy_body = impala_layers(observations.shape, width)
            value_body = policy_body
        # A small gain makes the first outputs near 0, and so the first policy near uniform.
        policy_head = orthogonal(nn.Linear(width, self.distribution.outputs), gain=0.01)
        value_head = orthogonal(nn.Linear(width, 1), gain=1)
        self.actor = nn.Sequential(policy_body, policy_head)
        self.critic = nn.Sequential(value_body, value_head)

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        """The distribution's inputs (batch, outputs) and the values (batch,)."""
        policy_body, policy_head = self.actor
        value_body, value_head = self.critic
        features = policy_body(observation)
        is_shared = value_body is policy_body
        value_features = features if is_shared else value_body(observation)
        return policy_head(features), value_head(value_features).squeeze(1)
