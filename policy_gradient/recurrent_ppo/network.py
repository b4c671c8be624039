"""A recurrent network: a GRU or LSTM cell between the observation and the two heads."""

from typing import Literal

import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor, nn

from rlcourse.parts.distributions import distribution_for
from rlcourse.parts.layers import hidden_layers, orthogonal, perceptron

Cell = Literal["gru", "lstm", "none"]


class Network(nn.Module):
    def __init__(
        self,
        observations: Box,
        actions: Box | Discrete,
        hidden: tuple[int, ...],
        std: float,
        cell: Cell,
    ) -> None:
        super().__init__()
        self.distribution = distribution_for(actions, std)
        layer_sizes = [observations.shape[0], *hidden]
        self.width = layer_sizes.pop()  # the last size is the cell's
        self.body = orthogonal(hidden_layers(layer_sizes, activation=nn.Tanh))

        features = layer_sizes[-1]
        self.cell: nn.Module
        if cell == "gru":
            self.cell = nn.GRUCell(features, self.width)
            self.state_size = self.width
        elif cell == "lstm":
            self.cell = nn.LSTMCell(features, self.width)
            self.state_size = 2 * self.width
        else:
            self.cell = nn.Linear(features, self.width)
            self.state_size = self.width

        head_sizes = [self.width, self.width]
        # A small gain makes the first outputs near 0, and so the first policy near uniform.
        self.policy_head = perceptron(head_sizes, self.distribution.outputs, gain=0.01)
        self.value_head = perceptron(head_sizes, 1)

    def step(self, features: Tensor, state: Tensor) -> Tensor:
        """The hidden state after one step of the cell. An LSTM's holds h and c, side by side."""
        if isinstance(self.cell, nn.LSTMCell):
            h, c = state.chunk(2, dim=1)
            h, c = self.cell(features, (h, c))
            return torch.cat([h, c], dim=1)
        if isinstance(self.cell, nn.GRUCell):
            return self.cell(features, state)
        return self.cell(features).tanh()  # no recurrence

    def unroll(self, features: Tensor, state: Tensor, ended: Tensor) -> Tensor:
        """The hidden state after each step of some sequences, shape (time, sequences, state_size).

        h_t = self.step(features_t, h_(t-1) * (1 - ended_(t-1))),  starting from `state`
        `ended`, (time, sequences), marks an episode's last step: its state must not reach the next.
        """
        states = []
        continues = ~ended.unsqueeze(2)
        for step_features, mask in zip(features, continues, strict=True):
            state = self.step(step_features, state)
            states.append(state)
            state = state * mask
        return torch.stack(states)

    def cell_output(self, state: Tensor) -> Tensor:
        """What the heads read: all of a GRU's hidden state, and the h of an LSTM's."""
        return state[:, : self.width]

    def heads(self, state: Tensor) -> tuple[Tensor, Tensor]:
        """The distribution's inputs (batch, outputs) and the values (batch,)."""
        output = self.cell_output(state)
        return self.policy_head(output), self.value_head(output).squeeze(1)

    def forward(self, observation: Tensor, state: Tensor) -> Tensor:
        """The hidden state after one more observation."""
        return self.step(self.body(observation), state)
