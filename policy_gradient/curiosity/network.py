"""The policy, and a critic with two heads: one for the reward and one for the bonus."""

from torch import nn

from rlcourse.parts.layers import perceptron


class Network(nn.Module):
    def __init__(self, sizes: tuple[int, ...], actions: int) -> None:
        super().__init__()
        self.actor = perceptron(sizes, actions, 0.0)  # uniform: a random one can be right
        self.critic = perceptron(sizes, 2)
        # The reward's head starts at 0, or its errors would pass for rewards.
        self.critic.get_parameter("1.weight").detach()[0] = 0
