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

LATENT_WEIGHT = 1e-6  # of the L2 penalty on the encoder's output


def soft_value(logits: Tensor, values: Tensor, alpha: Tensor) -> Tensor:
    """The soft state value under this policy, shape (batch,). Both inputs are (batch, actions).

    V(s) = sum over a of pi(a|s) * (Q(s, a) - alpha * log pi(a|s)),  pi = softmax(logits)
    """
    log_probs = logits.log_softmax(1)
    return (log_probs.exp() * (values - alpha * log_probs)).sum(1)


def reconstruction_loss(reconstruction: Tensor, image: Tensor, features: Tensor) -> Tensor:
    """The regularised autoencoder's loss. Pixels run from 0 to 1.

    mean over the batch of  sum (reconstruction - image)^2 / 2 + LATENT_WEIGHT * sum features^2
    """
    squared_error = (reconstruction - image).square().sum() / 2
    latent_penalty = LATENT_WEIGHT * features.square().sum()
    return (squared_error + latent_penalty) / len(image)


class Agent:
    def __init__(
        self, observations: Box, actions: Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.config = config
        self.rng = rng
        num_actions = int(actions.n)

        self.from_pixels = len(observations.shape) == 3
        self.decoder = nn.Sequential()  # on vectors it stays empty
        if self.from_pixels:
            features = config.latent
            encoder = image_encoder(observations.shape, config.depth, features)
            self.decoder = decoder(features, config.depth, observations.shape).to(config.device)
        else:
            features = observations.shape[0]
            encoder = nn.Sequential()  # the identity

        self.critics = Critics(encoder, features, num_actions, config.hidden).to(config.device)
        self.target_critics = copy.deepcopy(self.critics)
        self.actor = head(features, num_actions, config.hidden).to(config.device)
        self.policy = nn.Sequential(encoder, self.actor)  # it shares the critics' encoder
        self.distribution = Categorical(num_actions)
        self.log_alpha = nn.Parameter(torch.tensor(math.log(config.alpha), device=config.device))
        self.target_entropy = config.entropy_share * math.log(num_actions)

        networks = nn.ModuleList([self.critics, self.actor, self.decoder])
        self.optimizer = Adam([*networks.parameters(), self.log_alpha], lr=config.lr)

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The most probable action for each row of observations."""
        return self.distribution.mode(predict(self.policy, observation))

    def explore(self, observation: np.ndarray) -> np.ndarray:
        """A sample from the policy for each row of observations."""
        return self.distribution.sample(predict(self.policy, observation), self.rng)

    def alpha(self) -> Tensor:
        """The temperature, which weights the entropy bonus. No gradient flows through it."""
        if self.config.entropy:
            return self.log_alpha.detach().exp()
        return torch.zeros_like(self.log_alpha)

    def td_target(self, batch: Batch) -> Tensor:
        """The TD target from the soft Bellman equation, shape (batch,), with no gradient.

        y = r + gamma * (1 - terminated) * soft_value(self.policy(s'), min Q_target(s', .), alpha)
        The target critics read the output of their own encoder.
        """
        with torch.no_grad():
            next_features = self.target_critics.encoder(batch.next_observation)
            next_q1, next_q2 = self.target_critics(next_features)
            next_logits = self.policy(batch.next_observation)
            next_value = soft_value(next_logits, torch.minimum(next_q1, next_q2), self.alpha())
            return batch.reward + self.config.gamma * ~batch.terminated * next_value

    def actor_loss(self, features: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """The loss, and the policy's mean entropy. They train neither the encoder nor the critics.

        loss = -mean of soft_value(self.actor(features), values, alpha)
        """
        logits = self.actor(features.detach())
        loss = -soft_value(logits, values.detach(), self.alpha()).mean()
        entropy = self.distribution.entropy(logits).mean()
        return loss, entropy

    def alpha_loss(self, entropy: Tensor) -> Tensor:
        """Raise alpha while the entropy is under its target. This must not train the actor.

        loss = log_alpha * (entropy - target_entropy)
        """
        return self.log_alpha * (entropy.detach() - self.target_entropy)

    @fast_update
    def learn(self, batch: Batch) -> dict[str, Tensor]:
        """Take one gradient step on the sum of the losses, update the targets, and return metrics.

        Each loss detaches whatever it must not train, so one backward pass serves them all.
        """
        target = self.td_target(batch)
        features = self.critics.encoder(batch.observation)
        q1, q2 = self.critics(features)  # (batch, actions)
        action = batch.action.unsqueeze(1)
        q1_taken = q1.gather(1, action).squeeze(1)
        q2_taken = q2.gather(1, action).squeeze(1)
        critic_loss = mse_loss(q1_taken, target) + mse_loss(q2_taken, target)

        actor_loss, entropy = self.actor_loss(features, torch.minimum(q1, q2))
        loss = critic_loss + actor_loss
        if self.config.entropy:
            loss = loss + self.alpha_loss(entropy)

        if self.from_pixels:
            image = Pixels()(batch.observation)
            autoencoder_loss = reconstruction_loss(self.decoder(features), image, features)
            loss = loss + self.config.image_weight * autoencoder_loss
            reconstruction_metric = autoencoder_loss.detach()
        else:
            reconstruction_metric = torch.zeros_like(loss)

        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()

        polyak(self.target_critics, self.critics, self.config.tau)
        return {
            "critic_loss": critic_loss.detach(),
            "reconstruction_loss": reconstruction_metric,
            "entropy": entropy.detach(),
            "alpha": self.alpha(),
        }
