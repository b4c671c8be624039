"""Q with a memory: an LSTM between the observation and a dueling head."""

import torch
from torch import Tensor, nn

from rlcourse.parts.layers import hidden_layers


class RecurrentQ(nn.Module):
    def __init__(
        self, features: int, actions: int, hidden: tuple[int, ...], recurrent: bool
    ) -> None:
        super().__init__()
        *sizes, width = (features, *hidden)
        self.body = hidden_layers(sizes)
        self.core = (
            nn.LSTM(sizes[-1], width, batch_first=True)
            if recurrent
            else hidden_layers((sizes[-1], width))
        )
        self.head = nn.Sequential(hidden_layers((width, width)), nn.Linear(width, 1 + actions))

    def remember(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Read (batch, time, features). Return each step's output, and the state after the last.

        A state is the LSTM's output and its cell, side by side: (batch, 2 * width).
        """
        features = self.body(observations)
        if not isinstance(self.core, nn.LSTM):
            return self.core(features), state
        outputs, after = self.core(features, [x.contiguous() for x in state[None].chunk(2, 2)])
        return outputs, torch.cat(after, 2)[0]

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The same, with Q-values (batch, time, actions) for the outputs."""
        outputs, state = self.remember(observations, state)
        both = self.head(outputs)
        value, advantage = both[..., :1], both[..., 1:]
        return value + advantage - advantage.mean(2, keepdim=True), state
