"""The Q-network: an observation goes in, and one value for each action comes out."""

from torch import Tensor, nn

from rlcourse.parts.layers import hidden_layers


def dueling_q(value: Tensor, advantage: Tensor) -> Tensor:
    """Join a state's value (batch, 1) and its actions' advantages (batch, actions).

    Q(s, a) = V(s) + A(s, a) - mean over a' of A(s, a')        Wang et al. 2016, equation 9
    """
    # Without the mean, any constant could move between V and A and leave Q as it is.
    return value + advantage - advantage.mean(1)[:, None]


class QNetwork(nn.Module):
    def __init__(self, features: int, actions: int, hidden: tuple[int, ...], dueling: bool) -> None:
        super().__init__()
        sizes = (features, *hidden)
        self.body = hidden_layers(sizes)
        self.head = nn.Linear(sizes[-1], actions)
        self.value_head = nn.Linear(sizes[-1], 1) if dueling else None

    def forward(self, observation: Tensor) -> Tensor:
        hidden = self.body(observation)
        if self.value_head is None:
            return self.head(hidden)  # (batch, actions)
        return dueling_q(self.value_head(hidden), self.head(hidden))
