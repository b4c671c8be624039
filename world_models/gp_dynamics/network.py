"""The controller: a state goes in, and an action in [-1, 1] comes out."""

import torch
from torch import Tensor, nn

from rlcourse.parts.layers import hidden_layers


class Controller(nn.Module):
    scale: Tensor

    def __init__(self, features: int, actions: int, hidden: tuple[int, ...]) -> None:
        super().__init__()
        sizes = (features, *hidden)
        self.layers = nn.Sequential(hidden_layers(sizes), nn.Linear(sizes[-1], actions), nn.Tanh())
        # A row of means above a row of standard deviations.
        self.register_buffer("scale", torch.tensor([[0.0] * features, [1.0] * features]))

    def forward(self, state: Tensor) -> Tensor:
        mean, std = self.scale
        return self.layers((state - mean) / std)
