"""Q(s, a; w): for each action a vector, with one value for each objective."""

from torch import Tensor, nn

from rlcourse.parts.layers import hidden_layers


class ConditionedQ(nn.Module):
    def __init__(
        self, features: int, actions: int, objectives: int, hidden: tuple[int, ...]
    ) -> None:
        super().__init__()
        sizes, self.objectives = (features, *hidden), objectives
        self.body = hidden_layers(sizes, layer_norm=True)
        self.head = nn.Linear(sizes[-1], (1 + actions) * objectives)

    def forward(self, observation: Tensor) -> Tensor:
        """A dueling head for each objective: (batch, actions, objectives)."""
        both = self.head(self.body(observation)).reshape(len(observation), -1, self.objectives)
        value, advantage = both[:, :1], both[:, 1:]
        return value + advantage - advantage.mean(1)[:, None]
