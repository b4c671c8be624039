"""A network with a memory: a recurrent cell between the observation and the two heads."""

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
        *sizes, self.width = (observations.shape[0], *hidden)
        self.body = orthogonal(hidden_layers(sizes, activation=nn.Tanh))
        kind = {"gru": nn.GRUCell, "lstm": nn.LSTMCell, "none": nn.Linear}[cell]
        self.cell = kind(sizes[-1], self.width)
        self.state_size = self.width * (2 if cell == "lstm" else 1)
        sizes = [self.width, self.width]
        self.policy_head = perceptron(sizes, self.distribution.outputs, 0.01)  # near uniform
        self.value_head = perceptron(sizes, 1)

    def remember(self, features: Tensor, state: Tensor) -> Tensor:
        """One step of the cell. An LSTM's state is its output and its cell, side by side."""
        if isinstance(self.cell, nn.LSTMCell):
            return torch.cat(self.cell(features, state.chunk(2, 1)), 1)
        if isinstance(self.cell, nn.GRUCell):
            return self.cell(features, state)
        return self.cell(features).tanh()

    def unroll(self, features: Tensor, state: Tensor, ended: Tensor) -> Tensor:
        """The state after each step of some sequences, shape (time, sequences, state_size).

        h_t = self.remember(features_t, h_(t-1) * (1 - ended_(t-1))),  starting from `state`
        `ended`, (time, sequences), marks an episode's last step: the next must not remember it.
        """
        states = []
        for now, goes_on in zip(features, ~ended.unsqueeze(2), strict=True):
            states.append(self.remember(now, state))
            state = states[-1] * goes_on
        return torch.stack(states)

    def heads(self, state: Tensor) -> tuple[Tensor, Tensor]:
        """The distribution's inputs (batch, outputs) and the values (batch,)."""
        output = state[:, : self.width]
        return self.policy_head(output), self.value_head(output).squeeze(1)

    def forward(self, observation: Tensor, state: Tensor) -> Tensor:
        """The state after one more observation."""
        return self.remember(self.body(observation), state)
