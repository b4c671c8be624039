"""The Q-network: four frames go in, and one value for each action comes out."""

import numpy as np
import torch
from torch import Tensor, nn

from nature import nature_layers

CONTRAST = 48  # a pixel this many grey levels from the background becomes 1


class Foreground(nn.Module):
    """Background subtraction: keep only what differs from the background.

    A filter gives the same output all over a plain bright background, such as Pong's. Once that
    output is negative, its ReLU is dead: it is off everywhere, and gets no gradient again.
    """

    background: Tensor

    def __init__(self, background: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("background", torch.tensor(background, dtype=torch.float32))

    def forward(self, frames: Tensor) -> Tensor:
        frames = frames.contiguous(memory_format=torch.channels_last)
        difference = frames.float().sub_(self.background)  # in place, on a copy of the bytes
        return difference.div_(CONTRAST)


def q_network(
    shape: tuple[int, ...], actions: int, hidden: tuple[int, ...], background: np.ndarray | None
) -> nn.Sequential:
    body = nature_layers(shape, hidden[-1])
    head = nn.Linear(hidden[-1], actions)
    if background is None:
        return nn.Sequential(body, head)
    return nn.Sequential(Foreground(background), body, head)
