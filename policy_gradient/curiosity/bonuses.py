"""Two ways to be surprised. Each takes normalised observations, and returns for every step its
surprise and the loss that lessens it, both of shape (batch,)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from rlcourse.parts.layers import perceptron

FORWARD_SHARE = 0.2  # beta in Pathak et al. 2017


class Distillation(nn.Module):
    """Random network distillation (Burda et al. 2018, section 2.2)."""

    def __init__(self, sizes: tuple[int, ...], actions: int, features: int) -> None:
        super().__init__()
        self.target = perceptron(sizes, features, activation=nn.ReLU)
        self.target.requires_grad_(False)  # random, for ever
        self.predictor = perceptron(sizes, features, activation=nn.ReLU)

    def forward(self, before: Tensor, action: Tensor, after: Tensor) -> tuple[Tensor, Tensor]:
        """The predictor has learned the target's outputs only where the agent has often been.

        surprise = loss = mean over the features of (predictor(s') - target(s'))^2
        """
        error = (self.predictor(after) - self.target(after)).square().mean(1)
        return error, error


class Dynamics(nn.Module):
    """The intrinsic curiosity module (Pathak et al. 2017, section 2.2)."""

    def __init__(self, sizes: tuple[int, ...], actions: int, features: int) -> None:
        super().__init__()
        self.actions = actions
        self.encoder = perceptron(sizes, features, activation=nn.ReLU)
        self.inverse = perceptron((2 * features, *sizes[1:2]), actions, activation=nn.ReLU)
        self.ahead = perceptron((features + actions, *sizes[1:2]), features, activation=nn.ReLU)

    def forward(self, before: Tensor, action: Tensor, after: Tensor) -> tuple[Tensor, Tensor]:
        """Predict the next features, in a space that holds only what tells actions apart.

        phi, phi' = encoder(s), encoder(s');  each model's two inputs are joined side by side
        surprise = sum of (ahead(phi, one-hot a) - phi')^2 / 2                   equations 5 and 6
        loss = (1 - beta) * cross-entropy(inverse(phi, phi'), a) + beta * surprise     equation 7
        The surprise must not train the encoder, which could end it by making every phi the same.
        """
        phi, next_phi = self.encoder(before), self.encoder(after)
        guess = self.inverse(torch.cat([phi, next_phi], 1))
        one_hot = torch.eye(self.actions, device=action.device)[action]
        predicted = self.ahead(torch.cat([phi.detach(), one_hot], 1))
        surprise = (predicted - next_phi.detach()).square().sum(1) / 2
        inverse_loss = cross_entropy(guess, action, reduction="none")
        return surprise, (1 - FORWARD_SHARE) * inverse_loss + FORWARD_SHARE * surprise


BONUSES = {"rnd": Distillation, "icm": Dynamics}
