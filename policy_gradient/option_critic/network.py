"""Three networks, each with an output for every option."""

from typing import Any

from torch import nn

from rlcourse.parts.layers import perceptron


class Network(nn.Module):
    def __init__(self, sizes: tuple[int, ...], options: int, actions: int) -> None:
        super().__init__()
        self.actions = actions
        self.critic = perceptron(sizes, options, 0.01, nn.ReLU)  # Q(s, o)
        self.ending = perceptron(sizes, options, 0.01, nn.ReLU)  # the logit of beta(s, o)
        self.actor = perceptron(sizes, options * actions, 0.01, nn.ReLU)

    def forward(self, observation: Any) -> Any:
        """The logits of pi(a | s, o): (batch, options, actions)."""
        return self.actor(observation).reshape(len(observation), -1, self.actions)
