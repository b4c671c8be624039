"""An advantage actor-critic whose features are the latent of a variational autoencoder."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor
from torch.nn.functional import mse_loss

from rlcourse.fast import Adam, fast_update, on_device, predict
from rlcourse.parts.gae import advantages
from rlcourse.parts.transitions import Steps

from config import Config
from network import Network
from vae import kl_from_prior, reconstruction_loss, reparameterise

FIGURES = ("image_loss", "kl", "value_loss", "entropy")


class Agent:
    def __init__(
        self, frames: Box, actions: Box | Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.config, self.rng = config, rng
        self.network = Network(frames, actions, config.depth, config.latent, config.hidden)
        self.network.to(config.device)
        self.distribution = self.network.distribution
        self.optimizer = Adam(self.network.parameters(), config.lr, max_norm=1.0)

    def act(self, frame: np.ndarray) -> np.ndarray:
        """The likeliest action for each frame."""
        return self.distribution.mode(predict(self.network, frame))

    def explore(self, frame: np.ndarray) -> np.ndarray:
        """A draw from the policy for each frame."""
        return self.distribution.sample(predict(self.network, frame), self.rng)

    @on_device
    @torch.no_grad()
    def returns(self, rollout: Steps) -> Tensor:
        """The value's target for each step, V + GAE, with time and environments flattened."""
        frames = torch.cat([rollout.observation, rollout.next_observation]).flatten(0, 1)
        values = self.network.critic(self.network.encode(frames)[0]).view(2, *rollout.reward.shape)
        columns = rollout.reward, *values, rollout.terminated, rollout.truncated
        reward, value, next_value, terminated, truncated = (x.numpy(force=True) for x in columns)
        gamma, lam = self.config.gamma, self.config.lam
        advantage = advantages(reward, value, next_value, terminated, truncated, gamma, lam)
        return torch.from_numpy(value + advantage).flatten()

    def loss(
        self, frame: Tensor, action: Tensor, returns: Tensor, noise: Tensor
    ) -> tuple[Tensor, Tensor]:
        """One loss for all three heads, and the FIGURES stacked in one tensor.

        The decoder reads a draw of z. The actor and the critic read its mean, as they do in acting.

        A2C = -mean log pi(a) * stop(G - V) + mean (G - V)^2 / 2 - config.entropy_weight * entropy
        loss = A2C + config.vae_weight * (reconstruction_loss + config.kl_weight * kl_from_prior)
        """
        mean, log_std = self.network.encode(frame)
        logits = self.network.decoder(reparameterise(mean, log_std, noise))
        reconstruction, kl = reconstruction_loss(logits, frame), kl_from_prior(mean, log_std)

        outputs, value = self.network.actor(mean), self.network.critic(mean).squeeze(1)
        log_prob = self.distribution.log_prob(outputs, action)
        value_loss, entropy = mse_loss(value, returns), self.distribution.entropy(outputs).mean()
        loss = -(log_prob * (returns - value.detach())).mean() + value_loss / 2
        loss = loss - self.config.entropy_weight * entropy
        loss = loss + self.config.vae_weight * (reconstruction + self.config.kl_weight * kl)
        return loss, torch.stack([reconstruction, kl, value_loss, entropy]).detach()

    @fast_update
    def learn(self, frame: Tensor, action: Tensor, returns: Tensor) -> Tensor:
        noise = torch.randn(len(frame), self.config.latent, device=frame.device)
        loss, figures = self.loss(frame, action, returns, noise)
        self.optimizer.step(torch.autograd.grad(loss, self.optimizer.parameters))
        return figures
