# Synced copy of policy_gradient/sac/network.py; edit that file.
"""The actor is a Gaussian policy, and the critic is a Q-function that takes the action as input."""

import torch
from torch import Tensor, nn

from rlcourse.parts.layers import hidden_layers


def actor(features: int, action_size: int, hidden: tuple[int, ...]) -> nn.Sequential:
    """Its outputs are a Gaussian for each action dimension: all means, then all log stds."""
    sizes = (features, *hidden)
    return nn.Sequential(hidden_layers(sizes), nn.Linear(sizes[-1], 2 * action_size))


class Critic(nn.Module):
    def __init__(self, features: int, action_size: int, hidden: tuple[int, ...]) -> None:
        super().__init__()
        sizes = (features + action_size, *hidden)
        self.body = hidden_layers(sizes)
        self.head = nn.Linear(sizes[-1], 1)

    def forward(self, observation: Tensor, action: Tensor) -> Tensor:
        """Q(s, a), shape (batch,)."""
        inputs = torch.cat([observation, action], dim=1)
        return self.head(self.body(inputs)).squeeze(1)
