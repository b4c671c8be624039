"""The heads that read a state, and the actor's two kinds of action."""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from rlcourse.parts.layers import hidden_layers

MIN_STD = 0.1


def symlog(x: Tensor) -> Tensor:
    """Like x near 0 and like log x far from it, so that one step size suits any scale."""
    return x.sign() * x.abs().log1p()


def symexp(x: Tensor) -> Tensor:
    return 2 * (x / 2).sinh() * (x.abs() / 2).exp()  # sign(x) (e^|x| - 1), with a slope at 0


def head(state: int, hidden: tuple[int, ...], outputs: int, silent: bool = False) -> nn.Sequential:
    """A `silent` head says 0 at first, so that the actor has no phantom rewards to chase."""
    sizes = (state, *hidden)
    last = nn.Linear(sizes[-1], outputs)
    for weight in last.parameters() if silent else ():
        nn.init.zeros_(weight)
    return nn.Sequential(hidden_layers(sizes, activation=nn.SiLU), last)


class ContinuousActor(nn.Module):
    def __init__(self, state: int, hidden: tuple[int, ...], actions: int) -> None:
        super().__init__()
        self.layers = head(state, hidden, 2 * actions, silent=True)

    def forward(self, state: Tensor) -> tuple[Tensor, Tensor]:
        mean, spread = self.layers(state).chunk(2, -1)
        return mean, softplus(spread + 0.5) + MIN_STD

    def mode(self, state: Tensor) -> Tensor:
        return self(state)[0].tanh()

    def sample(self, state: Tensor) -> tuple[Tensor, Tensor]:
        """tanh(mean + std * N(0, 1)), which gradients flow through, and its log-probability."""
        mean, std = self(state)
        noise = torch.randn_like(mean)
        u = mean + std * noise
        log_slope = -2 * (u + softplus(-2 * u))  # of the tanh, as in SAC, less a constant
        return u.tanh(), (-0.5 * noise.square() - std.log() - log_slope).sum(-1)


class OneHotActor(nn.Module):
    def __init__(self, state: int, hidden: tuple[int, ...], actions: int) -> None:
        super().__init__()
        self.layers = head(state, hidden, actions, silent=True)

    def mode(self, state: Tensor) -> Tensor:
        return one_hot_of_largest(self.layers(state))

    def sample(self, state: Tensor) -> tuple[Tensor, Tensor]:
        """A one-hot draw, which no gradient flows through, and its log-probability."""
        log_probs = self.layers(state).log_softmax(-1)
        gumbel = -(-torch.rand_like(log_probs).log()).log()
        action = one_hot_of_largest(log_probs + gumbel)
        return action, (action * log_probs).sum(-1)


def one_hot_of_largest(x: Tensor) -> Tensor:
    return torch.zeros_like(x).scatter(-1, x.argmax(-1, keepdim=True), 1.0)
