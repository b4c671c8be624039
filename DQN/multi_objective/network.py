"""Q(s, a; w): for each action a vector, with one value for each objective."""

from torch import Tensor, nn

from rlcourse.parts.layers import hidden_layers


class ConditionedQ(nn.Module):
    def __init__(
        self, features: int, actions: int, objectives: int, hidden: tuple[int, ...]
    ) -> None:
        super().__init__()
        self.objectives = objectives
        sizes = (features, *hidden)
        self.body = hidden_layers(sizes, layer_norm=True)
        self.head = nn.Linear(sizes[-1], (1 + actions) * objectives)

    def forward(self, observation: Tensor) -> Tensor:
        """A dueling head for each objective: (batch, actions, objectives)."""
        hidden = self.body(observation)
        heads = self.head(hidden).reshape(len(observation), -1, self.objectives)
        value = heads[:, :1]
        advantage = heads[:, 1:]
        return value + advantage - advantage.mean(1)[:, None]
