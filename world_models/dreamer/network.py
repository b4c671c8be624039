"""The heads that read a state, and the actor's two kinds of action."""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from rlcourse.parts.layers import hidden_layers

MIN_STD = 0.1


def symlog(x: Tensor) -> Tensor:
    """Like x near 0 and like log x far from it, so that one learning rate suits any scale."""
    return x.sign() * x.abs().log1p()


def symexp(x: Tensor) -> Tensor:
    """The inverse of symlog: sign(x) (e^|x| - 1), written so that its gradient at 0 is 1."""
    return 2 * (x / 2).sinh() * (x.abs() / 2).exp()


def head(
    state: int, hidden: tuple[int, ...], outputs: int, zero_init: bool = False
) -> nn.Sequential:
    """An MLP. With `zero_init` it outputs 0 at first, so the actor chases no random rewards."""
    sizes = (state, *hidden)
    last = nn.Linear(sizes[-1], outputs)
    if zero_init:
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
    return nn.Sequential(hidden_layers(sizes, activation=nn.SiLU), last)


class ContinuousActor(nn.Module):
    def __init__(self, state: int, hidden: tuple[int, ...], actions: int) -> None:
        super().__init__()
        self.layers = head(state, hidden, 2 * actions, zero_init=True)

    def forward(self, state: Tensor) -> tuple[Tensor, Tensor]:
        mean, raw_std = self.layers(state).chunk(2, -1)
        return mean, softplus(raw_std + 0.5) + MIN_STD

    def mode(self, state: Tensor) -> Tensor:
        mean, _ = self(state)
        return mean.tanh()

    def sample(self, state: Tensor) -> tuple[Tensor, Tensor]:
        """The reparameterised tanh(mean + std * N(0, 1)), and its log-probability + a constant."""
        mean, std = self(state)
        noise = torch.randn_like(mean)
        u = mean + std * noise
        gaussian_log_prob = -0.5 * noise.square() - std.log()
        log_jacobian = -2 * (u + softplus(-2 * u))  # of the tanh, as in SAC
        return u.tanh(), (gaussian_log_prob - log_jacobian).sum(-1)


class OneHotActor(nn.Module):
    def __init__(self, state: int, hidden: tuple[int, ...], actions: int) -> None:
        super().__init__()
        self.layers = head(state, hidden, actions, zero_init=True)

    def mode(self, state: Tensor) -> Tensor:
        return one_hot_argmax(self.layers(state))

    def sample(self, state: Tensor) -> tuple[Tensor, Tensor]:
        """A one-hot sample, which no gradient flows through, and its log-probability."""
        log_probs = self.layers(state).log_softmax(-1)
        uniform = torch.rand_like(log_probs)
        gumbel = -torch.log(-torch.log(uniform))
        action = one_hot_argmax(log_probs + gumbel)  # the Gumbel-max trick
        return action, (action * log_probs).sum(-1)


def one_hot_argmax(x: Tensor) -> Tensor:
    return torch.zeros_like(x).scatter(-1, x.argmax(-1, keepdim=True), 1.0)
