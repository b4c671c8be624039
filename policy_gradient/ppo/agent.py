"""Proximal policy optimisation (Schulman et al. 2017, algorithm 1)."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor
from torch.nn.functional import mse_loss

from rlcourse import ranks
from rlcourse.fast import Adam, fast_update, predict
from rlcourse.parts.transitions import Steps

from clipping import clipped_loss, standardise
from config import Config
from gae import advantages
from memory import Samples
from network import Network
from normalizer import Normalizer


class Agent:
    def __init__(
        self, observations: Box, actions: Box | Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.config, self.rng = config, rng
        self.network = Network(observations, actions, config.hidden, config.std, config.encoder)
        self.network.to(config.device)
        self.distribution = self.network.distribution
        self.optimizer = Adam(self.network.parameters(), config.lr, config.max_norm, eps=1e-5)
        is_vector = len(observations.shape) == 1
        self.normalizer = Normalizer(observations.shape) if config.normalize and is_vector else None

    def inputs(self, observation: np.ndarray) -> np.ndarray:
        return self.normalizer.scale(observation) if self.normalizer else observation

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The likeliest action for each row of observations."""
        return self.distribution.mode(predict(self.network.actor, self.inputs(observation)))

    def explore(self, observation: np.ndarray) -> np.ndarray:
        """A draw from the policy for each row of observations."""
        outputs = predict(self.network.actor, self.inputs(observation))
        return self.distribution.sample(outputs, self.rng)

    @torch.no_grad()
    def prepare(self, rollout: Steps) -> Samples:
        """Judge a rollout with the weights that played it, before any update changes them."""
        observation, action, next_observation = (
            x.flatten(0, 1).numpy()
            for x in (rollout.observation, rollout.action, rollout.next_observation)
        )
        observation, next_observation = self.inputs(observation), self.inputs(next_observation)
        value, next_value = (
            predict(self.network.critic, x).reshape(rollout.reward.shape)
            for x in (observation, next_observation)
        )
        ends = rollout.terminated.numpy(), rollout.truncated.numpy()
        gamma, lam = self.config.gamma, self.config.lam
        advantage = advantages(rollout.reward.numpy(), value, next_value, *ends, gamma, lam)
        outputs = predict(self.network.actor, observation)

        columns = observation, action, outputs, advantage.ravel(), (value + advantage).ravel()
        seen, taken, old, *targets = (
            torch.as_tensor(x, device=self.config.device) for x in columns
        )
        return Samples(seen, taken, self.distribution.log_prob(old, taken), *targets)

    def loss(self, batch: Samples) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The whole loss; then the value's loss, the mean entropy and each log pi(a | s).

        loss = clipped_loss with standardised advantages                             equation 9
               + config.value_weight * mean (returns - V(s))^2 - config.entropy_weight * entropy
        """
        outputs, value = self.network(batch.observation)
        log_prob = self.distribution.log_prob(outputs, batch.action)
        loss = clipped_loss(
            log_prob, batch.log_prob, standardise(batch.advantage), self.config.clip
        )
        value_loss = mse_loss(value, batch.returns)
        entropy = self.distribution.entropy(outputs).mean()
        loss = loss + self.config.value_weight * value_loss - self.config.entropy_weight * entropy
        return loss, value_loss, entropy, log_prob

    @fast_update
    def gradients(self, batch: Samples) -> tuple[Tensor, ...]:
        """Three figures to watch, and then the loss's gradient for each weight."""
        loss, value_loss, entropy, log_prob = self.loss(batch)
        gradients = torch.autograd.grad(loss, self.optimizer.parameters)
        kl = 0.5 * mse_loss(log_prob.detach(), batch.log_prob)  # from the old policy, roughly
        return value_loss.detach(), entropy.detach(), kl, *gradients

    def learn(self, batch: Samples) -> dict[str, Tensor]:
        """One step along the mean of all ranks' gradients."""
        value_loss, entropy, kl, *gradients = self.gradients(batch)
        self.optimizer.step(ranks.average(gradients))
        return {"value_loss": value_loss, "entropy": entropy, "kl": kl}
