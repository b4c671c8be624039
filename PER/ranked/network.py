"""The Q-network: an observation goes in, and one value for each action comes out."""

from torch import nn

from rlcourse.parts.layers import hidden_layers


def q_network(features: int, actions: int, hidden: tuple[int, ...]) -> nn.Sequential:
    sizes = (features, *hidden)
    return nn.Sequential(hidden_layers(sizes), nn.Linear(sizes[-1], actions))
