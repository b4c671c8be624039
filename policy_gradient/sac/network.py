"""The actor says what it might do, and the critic says what any action is worth."""

import torch
from torch import Tensor, nn

from rlcourse.parts.layers import hidden_layers


def actor(features: int, actions: int, hidden: tuple[int, ...]) -> nn.Sequential:
    """Its outputs are a Gaussian for each number in the action: all means, then all log stds."""
    sizes = (features, *hidden)
    return nn.Sequential(hidden_layers(sizes), nn.Linear(sizes[-1], 2 * actions))


class Critic(nn.Module):
    def __init__(self, features: int, actions: int, hidden: tuple[int, ...]) -> None:
        super().__init__()
        sizes = (features + actions, *hidden)
        self.body = hidden_layers(sizes)
        self.head = nn.Linear(sizes[-1], 1)

    def forward(self, observation: Tensor, action: Tensor) -> Tensor:
        return self.head(self.body(torch.cat([observation, action], 1))).squeeze(1)  # (batch,)
