"""Three networks, each with an output for every option."""

from typing import Any

from torch import nn

from rlcourse.parts.layers import perceptron


class Network(nn.Module):
    def __init__(self, features: int, hidden: tuple[int, ...], options: int, actions: int) -> None:
        super().__init__()
        self.actions = actions
        sizes = [features, *hidden]
        # The option-value function Q(s, o)
        self.critic = perceptron(sizes, options, gain=0.01, activation=nn.ReLU)
        # The logit of the termination function beta(s, o)
        self.termination = perceptron(sizes, options, gain=0.01, activation=nn.ReLU)
        # The logits of the intra-option policies
        self.actor = perceptron(sizes, options * actions, gain=0.01, activation=nn.ReLU)

    def forward(self, observation: Any) -> Any:
        """The logits of pi(a | s, o): (batch, options, actions)."""
        return self.actor(observation).reshape(len(observation), -1, self.actions)
