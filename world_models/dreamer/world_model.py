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

BALANCE = 0.8  # of the KL's gradient goes to the prior


def balanced_kl(posterior: Tensor, prior: Tensor, free_nats: float) -> Tensor:
    """Move the prior to the posterior faster than the other way (Hafner et al. 2021, algorithm 2).

    BALANCE * KL(stop(q) || p) + (1 - BALANCE) * max(KL(q || stop(p)), free_nats), averaged
    """
    for_prior = kl_divergence(posterior.detach(), prior)
    for_posterior = kl_divergence(posterior, prior.detach()).clamp(min=free_nats)
    return (BALANCE * for_prior + (1 - BALANCE) * for_posterior).mean()


class WorldModel(nn.Module):
    def __init__(self, observations: Box, actions: int, config: Config) -> None:
        super().__init__()
        self.config = config
        shape, width = observations.shape, config.recurrent_size
        state = width + config.latent
        if config.pixels:
            self.encoder = autoencoder.encoder(shape, config.depth, width)
            self.decoder: nn.Module = autoencoder.decoder(state, config.depth, shape)
        else:
            self.encoder = hidden_layers((shape[0], width), activation=nn.ELU)
            self.decoder = head(state, config.hidden, shape[0])
        self.rssm = RSSM(width, config.latent, actions, width)
        self.reward = head(state, config.hidden, 1, silent=True)  # in symlog units
        self.continuation = head(state, config.hidden[-1:], 1)  # a logit

    def embed(self, observation: Tensor) -> Tensor:
        return self.encoder(observation if self.config.pixels else symlog(observation))

    def watch(self, batch: Sequences) -> tuple[Tensor, Tensor]:
        """The states and the posteriors along real sequences."""
        embedding = self.embed(batch.observation.flatten(0, 1)).unflatten(0, batch.first.shape)
        noise = torch.randn(*batch.first.shape, self.config.latent, device=embedding.device)
        return self.rssm.follow(batch.action, embedding, batch.first, noise)

    def head_losses(self, state: Tensor, batch: Sequences) -> tuple[Tensor, Tensor, Tensor]:
        """How badly states explain their steps. Time and batch have been flattened into one axis.

        image = half the squared error of self.decoder against self.to_draw(observation), summed
                over a frame and averaged over steps
        reward = half the mean squared error of self.reward against symlog(reward)
        continuation = the mean cross-entropy of self.continuation against 1 - terminated
        """
        error = mse_loss(self.decoder(state), self.to_draw(batch.observation), reduction="sum")
        reward = mse_loss(self.reward(state).squeeze(1), symlog(batch.reward))
        logit, goes_on = self.continuation(state).squeeze(1), (~batch.terminated).float()
        return (
            error / (2 * len(state)),
            reward / 2,
            binary_cross_entropy_with_logits(logit, goes_on),
        )

    def to_draw(self, observation: Tensor) -> Tensor:
        return observation / 255 if self.config.pixels else symlog(observation)

    def loss(self, batch: Sequences) -> tuple[Tensor, Tensor, list[Tensor]]:
        """The loss, the flattened states, and the loss's four parts."""
        state, posterior = (x.flatten(0, 1) for x in self.watch(batch))
        prior = self.rssm.prior(state[:, : self.config.recurrent_size])
        kl = balanced_kl(posterior, prior, self.config.free_nats)
        flat = Sequences(*[column.flatten(0, 1) for column in batch])
        image, reward, continuation = self.head_losses(state, flat)
        fit = self.config.image_weight * image + self.config.reward_weight * (reward + continuation)
        return fit + kl, state, [image, reward, continuation, kl]
