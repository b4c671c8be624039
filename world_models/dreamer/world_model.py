"""The world model and its loss (Hafner et al. 2020, equations 9 and 10)."""

import torch
from gymnasium.spaces import Box
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from rlcourse.parts import autoencoder
from rlcourse.parts.layers import hidden_layers

from config import Config
from memory import Sequences
from network import head, symlog
from rssm import RSSM, kl_divergence

BALANCE = 0.8  # the prior's share of the KL divergence's gradient


def balanced_kl_loss(posterior: Tensor, prior: Tensor, free_nats: float) -> Tensor:
    """KL balancing: the prior moves faster than the posterior (Hafner et al. 2021, algorithm 2).

    BALANCE * KL(stop(q) || p) + (1 - BALANCE) * max(KL(q || stop(p)), free_nats), averaged
    """
    dynamics_loss = kl_divergence(posterior.detach(), prior)
    representation_loss = kl_divergence(posterior, prior.detach()).clamp(min=free_nats)
    return (BALANCE * dynamics_loss + (1 - BALANCE) * representation_loss).mean()


class WorldModel(nn.Module):
    def __init__(self, observations: Box, actions: int, config: Config) -> None:
        super().__init__()
        self.config = config
        shape = observations.shape
        embedding_size = config.recurrent_size
        state_size = config.recurrent_size + config.latent
        if config.pixels:
            self.encoder = autoencoder.encoder(shape, config.depth, embedding_size)
            self.decoder: nn.Module = autoencoder.decoder(state_size, config.depth, shape)
        else:
            self.encoder = hidden_layers((shape[0], embedding_size), activation=nn.ELU)
            self.decoder = head(state_size, config.hidden, shape[0])
        self.rssm = RSSM(config.recurrent_size, config.latent, actions, embedding_size)
        self.reward = head(state_size, config.hidden, 1, zero_init=True)  # in symlog units
        self.continuation = head(state_size, config.hidden[-1:], 1)  # a logit

    def embed(self, observation: Tensor) -> Tensor:
        if self.config.pixels:
            return self.encoder(observation)
        return self.encoder(symlog(observation))

    def reconstruction_target(self, observation: Tensor) -> Tensor:
        if self.config.pixels:
            return observation / 255
        return symlog(observation)

    def observe(self, batch: Sequences) -> tuple[Tensor, Tensor]:
        """The states and the posteriors along real sequences, each (time, batch, size)."""
        length, batch_size = batch.first.shape
        embedding = self.embed(batch.observation.flatten(0, 1)).unflatten(0, (length, batch_size))
        noise = torch.randn(length, batch_size, self.config.latent, device=embedding.device)
        return self.rssm.observe_sequence(batch.action, embedding, batch.first, noise)

    def head_losses(
        self, state: Tensor, observation: Tensor, reward: Tensor, terminated: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The three heads' losses. Time and batch have been flattened into one axis.

        reconstruction = half the squared error of self.decoder against self.reconstruction_target,
                         summed over an observation and averaged over steps
        reward = half the mean squared error of self.reward against symlog(reward)
        continuation = the mean cross-entropy of self.continuation against 1 - terminated
        """
        target = self.reconstruction_target(observation)
        squared_error = mse_loss(self.decoder(state), target, reduction="sum")
        reconstruction_loss = squared_error / (2 * len(state))

        predicted_reward = self.reward(state).squeeze(1)
        reward_loss = mse_loss(predicted_reward, symlog(reward)) / 2

        logit = self.continuation(state).squeeze(1)
        continuation_loss = binary_cross_entropy_with_logits(logit, (~terminated).float())
        return reconstruction_loss, reward_loss, continuation_loss

    def loss(self, batch: Sequences) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        """The loss, the posterior states (time, batch, size), and the loss's terms as metrics.

        image_weight * reconstruction + reward_weight * (reward + continuation) + balanced KL
        """
        states, posteriors = self.observe(batch)
        state = states.flatten(0, 1)
        posterior = posteriors.flatten(0, 1)

        h = state[:, : self.config.recurrent_size]
        prior = self.rssm.prior(h)
        kl_loss = balanced_kl_loss(posterior, prior, self.config.free_nats)

        reconstruction_loss, reward_loss, continuation_loss = self.head_losses(
            state,
            batch.observation.flatten(0, 1),
            batch.reward.flatten(),
            batch.terminated.flatten(),
        )
        loss = (
            self.config.image_weight * reconstruction_loss
            + self.config.reward_weight * (reward_loss + continuation_loss)
            + kl_loss
        )
        metrics = {
            "reconstruction_loss": reconstruction_loss.detach(),
            "reward_loss": reward_loss.detach(),
            "continuation_loss": continuation_loss.detach(),
            "kl_loss": kl_loss.detach(),
        }
        return loss, states, metrics
