"""The policy, and a critic with two value heads: one for each kind of reward."""

import torch
from torch import nn

from rlcourse.parts.layers import perceptron

EXTRINSIC, INTRINSIC = 0, 1  # the critic's outputs


class Network(nn.Module):
    def __init__(self, features: int, hidden: tuple[int, ...], actions: int) -> None:
        super().__init__()
        # The policy starts exactly uniform, since a randomly initialised one can be right by luck.
        self.actor = perceptron([features, *hidden], actions, gain=0.0)
        self.critic = perceptron([features, *hidden], 2)
        # The extrinsic head starts at 0, or its errors would pass for rewards.
        output_weights = self.critic.get_parameter("1.weight")
        with torch.no_grad():
            output_weights[EXTRINSIC] = 0
