# Synced copy of PER/ranked/network.py; edit that file.
"""The Q-network: an observation goes in, and one value for each action comes out."""

from torch import nn

from rlcourse.parts.layers import hidden_layers


def q_network(features: int, actions: int, hidden: tuple[int, ...]) -> nn.Sequential:
    sizes = (features, *hidden)
    body = hidden_layers(sizes)
    head = nn.Linear(sizes[-1], actions)
    return nn.Sequential(body, head)
