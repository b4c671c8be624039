"""A universal value function (Schaul et al. 2015): Q of a state, a goal and each action."""

from torch import Tensor, nn

from rlcourse.parts.layers import hidden_layers


class QNetwork(nn.Module):
    def __init__(self, features: int, actions: int, hidden: tuple[int, ...]) -> None:
        super().__init__()
        sizes = (features, *hidden)
        self.body = hidden_layers(sizes)
        self.value = nn.Linear(sizes[-1], 1)
        self.advantage = nn.Linear(sizes[-1], actions)

    def forward(self, state_and_goal: Tensor) -> Tensor:
        hidden = self.body(2 * state_and_goal - 1)  # bits as -1 and +1 learn far sooner
        # Dueling heads: how far off the goal is gets learned once, not once for each action.
        advantage = self.advantage(hidden)
        return self.value(hidden) + advantage - advantage.mean(1)[:, None]
