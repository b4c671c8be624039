"""DDPG's two networks. Their inputs hold the state and the goal."""

import torch
from torch import Tensor, nn

from rlcourse.parts.layers import hidden_layers


def actor(features: int, actions: int, hidden: tuple[int, ...]) -> nn.Sequential:
    """Its outputs are pre-activations: the action is their tanh."""
    sizes = (features, *hidden)
    return nn.Sequential(hidden_layers(sizes), nn.Linear(sizes[-1], actions))


class Critic(nn.Module):
    def __init__(
        self, features: int, actions: int, hidden: tuple[int, ...], layer_norm: bool
    ) -> None:
        super().__init__()
        sizes = (features + actions, *hidden)
        self.body = hidden_layers(sizes, layer_norm)
        self.head = nn.Linear(sizes[-1], 1)

    def forward(self, inputs: Tensor, action: Tensor) -> Tensor:
        hidden = self.body(torch.cat([inputs, action], 1))
        return self.head(hidden).squeeze(1)  # (batch,)
