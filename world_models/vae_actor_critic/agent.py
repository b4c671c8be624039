"""An advantage actor-critic whose features are the latent of a variational autoencoder."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor
from torch.nn.functional import mse_loss
from torch.nn.utils import clip_grad_norm_

from rlcourse.fast import Adam, fast_update, on_device, predict
from rlcourse.parts.gae import advantages
from rlcourse.parts.transitions import Steps

import vae
from config import Config
from network import Network


class Agent:
    max_norm = 1.0  # for gradient clipping

    def __init__(
        self, frames: Box, actions: Box | Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.config = config
        self.rng = rng
        self.network = Network(frames, actions, config.depth, config.latent, config.hidden)
        self.network.to(config.device)
        self.distribution = self.network.distribution
        self.optimizer = Adam(self.network.parameters(), lr=config.lr)

    def act(self, frame: np.ndarray) -> np.ndarray:
        """The likeliest action for each frame."""
        return self.distribution.mode(predict(self.network, frame))

    def explore(self, frame: np.ndarray) -> np.ndarray:
        """A sample from the policy for each frame."""
        return self.distribution.sample(predict(self.network, frame), self.rng)

    @on_device
    @torch.no_grad()
    def returns(self, rollout: Steps) -> Tensor:
        """The value target for each step, V + GAE, with time and environments flattened."""
        frames = torch.stack([rollout.observation, rollout.next_observation])
        mean, _ = self.network.encode(frames.flatten(0, 2))  # both in one pass
        values = self.network.critic(mean).view(frames.shape[:3])
        value, next_value = values.numpy(force=True)  # each (time, environments)
        advantage = advantages(
            rollout.reward.numpy(force=True),
            value,
            next_value,
            rollout.terminated.numpy(force=True),
            rollout.truncated.numpy(force=True),
            self.config.gamma,
            self.config.lam,
        )
        return torch.from_numpy(value + advantage).flatten()

    def loss(
        self, frame: Tensor, action: Tensor, returns: Tensor, noise: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """One loss for all three heads, and a dict of detached metrics.

        The decoder reads a sample of z. The actor and the critic read its mean, as in acting.

        A2C = -mean log pi(a) * stop(G - V) + mean (G - V)^2 / 2 - config.entropy_weight * entropy
        loss = A2C + config.vae_weight * (reconstruction_loss + config.kl_weight * kl_from_prior)
        The metrics are "reconstruction_loss", "kl", "value_loss" (not halved) and "entropy".
        """
        mean, log_std = self.network.encode(frame)
        z = vae.reparameterise(mean, log_std, noise)
        reconstruction_loss = vae.reconstruction_loss(self.network.decoder(z), frame)
        kl_loss = vae.kl_from_prior(mean, log_std)
        vae_loss = reconstruction_loss + self.config.kl_weight * kl_loss

        outputs = self.network.actor(mean)
        value = self.network.critic(mean).squeeze(1)
        advantage = returns - value.detach()
        policy_loss = -(self.distribution.log_prob(outputs, action) * advantage).mean()
        value_loss = mse_loss(value, returns)
        entropy = self.distribution.entropy(outputs).mean()
        entropy_loss = -entropy
        a2c_loss = policy_loss + value_loss / 2 + self.config.entropy_weight * entropy_loss

        loss = a2c_loss + self.config.vae_weight * vae_loss
        metrics = {
            "reconstruction_loss": reconstruction_loss.detach(),
            "kl": kl_loss.detach(),
            "value_loss": value_loss.detach(),
            "entropy": entropy.detach(),
        }
        return loss, metrics

    @fast_update
    def learn(self, frame: Tensor, action: Tensor, returns: Tensor) -> dict[str, Tensor]:
        """Take one gradient step on the whole network, and return the metrics."""
        noise = torch.randn(len(frame), self.config.latent, device=frame.device)
        loss, metrics = self.loss(frame, action, returns, noise)

        self.optimizer.zero_grad()
        loss.backward()
        clip_grad_norm_(self.network.parameters(), self.max_norm)
        self.optimizer.step()
        return metrics
