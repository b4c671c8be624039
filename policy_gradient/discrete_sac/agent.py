"""Discrete SAC (Christodoulou 2019), with the autoencoder of Yarats et al. 2019 on images."""

import copy
import math

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from rlcourse.fast import Adam, fast_update, predict
from rlcourse.parts.autoencoder import decoder
from rlcourse.parts.distributions import Categorical
from rlcourse.parts.layers import Pixels
from rlcourse.parts.polyak import polyak
from rlcourse.parts.transitions import Batch

from config import Config
from network import Critics, head, image_encoder

FIGURES = ("critic_loss", "image_loss", "entropy", "alpha")
LATENT_WEIGHT = 1e-6


def soft_value(logits: Tensor, values: Tensor, alpha: Tensor) -> Tensor:
    """What a state is worth to this policy, shape (batch,). Both inputs are (batch, actions).

    V(s) = sum over a of pi(a|s) * (Q(s, a) - alpha * log pi(a|s)),  pi = softmax(logits)
    """
    log_probs = logits.log_softmax(1)
    return (log_probs.exp() * (values - alpha * log_probs)).sum(1)


def image_loss(redrawn: Tensor, image: Tensor, features: Tensor) -> Tensor:
    """The regularised autoencoder's loss. Pixels run from 0 to 1.

    mean over the batch of  sum (redrawn - image)^2 / 2 + LATENT_WEIGHT * sum features^2
    """
    error = (redrawn - image).square().sum() / 2
    return (error + LATENT_WEIGHT * features.square().sum()) / len(image)


class Agent:
    def __init__(
        self, observations: Box, actions: Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.config, self.rng = config, rng
        shape, count = observations.shape, int(actions.n)
        features, encoder, self.decoder = shape[0], nn.Sequential(), nn.Sequential()
        if len(shape) == 3:
            features, encoder = config.latent, image_encoder(shape, config.depth, config.latent)
            self.decoder = decoder(features, config.depth, shape).to(config.device)
        self.critics = Critics(encoder, features, count, config.hidden).to(config.device)
        self.target_critics = copy.deepcopy(self.critics)
        self.actor = head(features, count, config.hidden).to(config.device)
        self.policy = nn.Sequential(encoder, self.actor)
        self.distribution = Categorical(count)
        self.log_alpha = nn.Parameter(torch.tensor(math.log(config.alpha), device=config.device))
        self.target_entropy = config.entropy_share * math.log(count)
        trained = nn.ModuleList([self.critics, self.actor, self.decoder])
        self.optimizer = Adam([*trained.parameters(), self.log_alpha], config.lr)

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The likeliest action for each row of observations."""
        return self.distribution.mode(predict(self.policy, observation))

    def explore(self, observation: np.ndarray) -> np.ndarray:
        """A draw from the policy for each row of observations."""
        return self.distribution.sample(predict(self.policy, observation), self.rng)

    def alpha(self) -> Tensor:
        """The temperature, as a constant: what a unit of entropy is worth in reward."""
        return self.log_alpha.detach().exp() * self.config.entropy

    def td_target(self, batch: Batch) -> Tensor:
        """What Q(s, a) should be, shape (batch,). No gradient flows through it.

        y = r + gamma * (1 - terminated) * soft_value(self.policy(s'), min Q_target(s', .), alpha)
        The target critics read the output of their own encoder.
        """
        with torch.no_grad():
            twins = self.target_critics(self.target_critics.encoder(batch.next_observation))
            logits = self.policy(batch.next_observation)
            next_value = soft_value(logits, torch.minimum(*twins), self.alpha())
            return batch.reward + self.config.gamma * ~batch.terminated * next_value

    def actor_loss(self, features: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """The loss, and the policy's mean entropy. They train neither the encoder nor the critics.

        loss = -mean of soft_value(self.actor(features), values, alpha)
        """
        logits = self.actor(features.detach())
        loss = -soft_value(logits, values.detach(), self.alpha()).mean()
        return loss, self.distribution.entropy(logits).mean()

    def alpha_loss(self, entropy: Tensor) -> Tensor:
        """Raise alpha while the entropy is under its target. This must not train the actor.

        loss = log_alpha * (entropy - target_entropy)
        """
        return self.log_alpha * (entropy.detach() - self.target_entropy)

    @fast_update
    def learn(self, batch: Batch) -> Tensor:
        """One step on the sum of the losses, each of which reaches only its own weights."""
        target = self.td_target(batch)
        features = self.critics.encoder(batch.observation)
        twins = self.critics(features)
        first, second = (values.gather(1, batch.action[:, None]).squeeze(1) for values in twins)
        critic_loss = mse_loss(first, target) + mse_loss(second, target)
        actor_loss, entropy = self.actor_loss(features, torch.minimum(*twins))
        loss = critic_loss + actor_loss + self.alpha_loss(entropy) * self.config.entropy

        redrawing = torch.zeros_like(loss)
        if self.decoder:
            redrawing = image_loss(self.decoder(features), Pixels()(batch.observation), features)
            loss = loss + self.config.image_weight * redrawing

        self.optimizer.step(torch.autograd.grad(loss, self.optimizer.parameters))
        polyak(self.target_critics, self.critics, self.config.tau)
        return torch.stack([critic_loss, redrawing, entropy, self.alpha()]).detach()
