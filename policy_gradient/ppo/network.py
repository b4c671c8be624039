"""The policy and the value function: apart on vectors, and with a shared body on images."""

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
        shape = observations.shape
        sizes = (shape[0], *hidden)
        if len(shape) == 1:
            body = orthogonal(hidden_layers(sizes, activation=nn.Tanh))
            value_body = orthogonal(hidden_layers(sizes, activation=nn.Tanh))
        elif encoder == "nature":
            body = value_body = orthogonal(nature_layers(shape, sizes[-1]))
        else:  # an orthogonal start would grow with each residual block
            body = value_body = impala_layers(shape, sizes[-1])
        self.actor = nn.Sequential(
            body,
            orthogonal(nn.Linear(sizes[-1], self.distribution.outputs), 0.01),  # near uniform
        )
        self.critic = nn.Sequential(value_body, orthogonal(nn.Linear(sizes[-1], 1), 1))

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        """The distribution's inputs (batch, outputs) and the values (batch,)."""
        (body, policy_head), (value_body, value_head) = self.actor, self.critic
        features = body(observation)
        for_value = features if value_body is body else value_body(observation)
        return policy_head(features), value_head(for_value).squeeze(1)
