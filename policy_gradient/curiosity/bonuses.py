"""Two exploration bonuses: each is the prediction error of a network that is still learning.

Both take normalised observations, and return each step's prediction error and the loss that trains
the module, both of shape (batch,).
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from rlcourse.parts.layers import perceptron

FORWARD_LOSS_WEIGHT = 0.2  # beta in Pathak et al. 2017


class RandomNetworkDistillation(nn.Module):
    """RND (Burda et al. 2018, section 2.2)."""

    def __init__(self, features: int, hidden: tuple[int, ...], latent: int) -> None:
        super().__init__()
        self.target = perceptron([features, *hidden], latent, activation=nn.ReLU)
        self.target.requires_grad_(False)  # it stays as it was randomly initialised
        self.predictor = perceptron([features, *hidden], latent, activation=nn.ReLU)

    def forward(
        self, observation: Tensor, action: Tensor, next_observation: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The predictor has learned the target's outputs only where the agent has often been.

        error = loss = mean over the outputs of (predictor(s') - target(s'))^2
        """
        target = self.target(next_observation)
        prediction = self.predictor(next_observation)
        distillation_loss = (prediction - target).square().mean(1)
        return distillation_loss, distillation_loss


class IntrinsicCuriosityModule(nn.Module):
    """ICM (Pathak et al. 2017, section 2.2)."""

    def __init__(self, features: int, hidden: tuple[int, ...], latent: int, actions: int) -> None:
        super().__init__()
        self.actions = actions
        self.encoder = perceptron([features, *hidden], latent, activation=nn.ReLU)
        one_layer = hidden[:1]
        self.inverse_model = perceptron([2 * latent, *one_layer], actions, activation=nn.ReLU)
        self.forward_model = perceptron([latent + actions, *one_layer], latent, activation=nn.ReLU)

    def forward(
        self, observation: Tensor, action: Tensor, next_observation: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Predict the next features, in a feature space that holds only what actions affect.

        phi, phi' = encoder(s), encoder(s');  each model's two inputs are concatenated
        inverse loss = cross-entropy(inverse_model(phi, phi'), a)
        error = forward loss = sum of (forward_model(phi, one-hot a) - phi')^2 / 2   equations 5, 6
        loss = (1 - beta) * inverse loss + beta * forward loss                       equation 7
        The forward loss must not train the encoder, which could zero it by making phi constant.
        """
        phi = self.encoder(observation)
        next_phi = self.encoder(next_observation)

        action_logits = self.inverse_model(torch.cat([phi, next_phi], 1))
        inverse_loss = cross_entropy(action_logits, action, reduction="none")

        one_hot = torch.eye(self.actions, device=action.device)[action]
        predicted_phi = self.forward_model(torch.cat([phi.detach(), one_hot], 1))
        forward_loss = (predicted_phi - next_phi.detach()).square().sum(1) / 2

        loss = (1 - FORWARD_LOSS_WEIGHT) * inverse_loss + FORWARD_LOSS_WEIGHT * forward_loss
        return forward_loss, loss
