"""The controller: a state goes in, and an action in [-1, 1] comes out."""

from torch import Tensor, nn

from rlcourse.parts.layers import hidden_layers


class Controller(nn.Module):
    scale: Tensor

    def __init__(self, features: int, actions: int, hidden: tuple[int, ...]) -> None:
        super().__init__()
        sizes = (features, *hidden)
        self.layers = nn.Sequential(hidden_layers(sizes), nn.Linear(sizes[-1], actions), nn.Tanh())
        self.register_buffer("scale", Tensor([[0], [1]]).repeat(1, features))  # means, then stds

    def forward(self, state: Tensor) -> Tensor:
        return self.layers((state - self.scale[0]) / self.scale[1])
