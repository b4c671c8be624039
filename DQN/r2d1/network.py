"""The recurrent Q-network: an LSTM between the observation and a dueling head."""

import torch
from torch import Tensor, nn

from rlcourse.parts.layers import hidden_layers


class RecurrentQ(nn.Module):
    def __init__(
        self, features: int, actions: int, hidden: tuple[int, ...], recurrent: bool
    ) -> None:
        super().__init__()
        sizes = (features, *hidden[:-1])
        width = hidden[-1]
        self.body = hidden_layers(sizes)
        self.core: nn.Module
        if recurrent:
            self.core = nn.LSTM(sizes[-1], width, batch_first=True)
        else:
            self.core = hidden_layers((sizes[-1], width))
        self.head = nn.Sequential(hidden_layers((width, width)), nn.Linear(width, 1 + actions))

    def unroll(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Run over (batch, time, features). Return each step's output, and the final state.

        A recurrent state is the LSTM's hidden and cell states, side by side: (batch, 2 * width).
        """
        features = self.body(observations)
        if not isinstance(self.core, nn.LSTM):
            return self.core(features), state
        hidden, cell = state.unsqueeze(0).chunk(2, dim=2)  # nn.LSTM takes (layers, batch, width)
        outputs, (hidden, cell) = self.core(features, (hidden.contiguous(), cell.contiguous()))
        return outputs, torch.cat([hidden, cell], dim=2).squeeze(0)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The Q-values (batch, time, actions), and the final state."""
        outputs, state = self.unroll(observations, state)
        heads = self.head(outputs)
        value = heads[..., :1]
        advantage = heads[..., 1:]
        return value + advantage - advantage.mean(2, keepdim=True), state
