"""Proximal policy optimisation (Schulman et al. 2017, algorithm 1)."""

from collections.abc import Sequence

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor
from torch.nn.functional import mse_loss
from torch.nn.utils import clip_grad_norm_

from rlcourse import ranks
from rlcourse.fast import Adam, fast_update, predict
from rlcourse.parts.transitions import Steps

from clipping import clipped_loss, standardise
from config import Config
from gae import advantages
from masking import masked
from memory import Samples
from network import Network
from normalizer import Normalizer


class Agent:
    def __init__(
        self, observations: Box, actions: Box | Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.config = config
        self.rng = rng
        self.network = Network(observations, actions, config.hidden, config.std, config.encoder)
        self.network.to(config.device)
        self.distribution = self.network.distribution
        self.optimizer = Adam(self.network.parameters(), lr=config.lr, eps=1e-5)
        self.normalizer = None
        if config.normalize and len(observations.shape) == 1:  # the network scales images itself
            self.normalizer = Normalizer(observations.shape)

    def normalize(self, observation: np.ndarray) -> np.ndarray:
        if self.normalizer is None:
            return observation
        return self.normalizer.scale(observation)

    def act(self, observation: np.ndarray, action_mask: np.ndarray | None = None) -> np.ndarray:
        """The most likely action for each row of observations."""
        outputs = predict(self.network.actor, self.normalize(observation))
        return self.distribution.mode(masked(outputs, action_mask))

    def explore(self, observation: np.ndarray, action_mask: np.ndarray | None = None) -> np.ndarray:
        """An action sampled from the policy for each row of observations."""
        outputs = predict(self.network.actor, self.normalize(observation))
        return self.distribution.sample(masked(outputs, action_mask), self.rng)

    @torch.no_grad()
    def prepare(self, rollout: Steps, masks: Sequence[np.ndarray] = ()) -> Samples:
        """Compute what stays fixed over the epochs, with the weights that collected the rollout."""
        device = self.config.device
        length, environments = rollout.reward.shape

        # The networks take a flat batch, (time * environments, ...).
        observation = self.normalize(rollout.observation.flatten(0, 1).numpy())
        next_observation = self.normalize(rollout.next_observation.flatten(0, 1).numpy())
        action = rollout.action.flatten(0, 1).to(device)
        action_mask = torch.as_tensor(np.concatenate(masks), device=device) if masks else None

        # GAE runs along time, so it takes (time, environments).
        value = predict(self.network.critic, observation).reshape(length, environments)
        next_value = predict(self.network.critic, next_observation).reshape(length, environments)
        advantage = advantages(
            reward=rollout.reward.numpy(),
            value=value,
            next_value=next_value,
            terminated=rollout.terminated.numpy(),
            truncated=rollout.truncated.numpy(),
            gamma=self.config.gamma,
            lam=self.config.lam,
        )
        returns = value + advantage

        # log pi_old(a | s), for the denominator of the probability ratio.
        old_outputs = torch.as_tensor(predict(self.network.actor, observation), device=device)
        old_log_prob = self.distribution.log_prob(masked(old_outputs, action_mask), action)

        return Samples(
            observation=torch.as_tensor(observation, device=device),
            action=action,
            old_log_prob=old_log_prob,
            advantage=torch.as_tensor(advantage.ravel(), device=device),
            returns=torch.as_tensor(returns.ravel(), device=device),
            action_mask=action_mask,
        )

    def loss(self, batch: Samples) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The total loss; then the value loss, the mean entropy and each log pi(a | s).

        loss = clipped_loss with standardised advantages                             equation 9
               + config.value_weight * mean (returns - V(s))^2 - config.entropy_weight * entropy
        `standardise` takes config.advantage_epsilon. The policy is the one that
        `masked(outputs, batch.action_mask)` gives, as in acting.
        """
        outputs, value = self.network(batch.observation)
        outputs = masked(outputs, batch.action_mask)
        log_prob = self.distribution.log_prob(outputs, batch.action)
        advantage = standardise(batch.advantage, self.config.advantage_epsilon)
        policy_loss = clipped_loss(log_prob, batch.old_log_prob, advantage, self.config.clip)
        value_loss = mse_loss(value, batch.returns)
        entropy = self.distribution.entropy(outputs).mean()
        entropy_bonus = self.config.entropy_weight * entropy
        loss = policy_loss + self.config.value_weight * value_loss - entropy_bonus
        return loss, value_loss, entropy, log_prob

    @fast_update
    def compute_gradients(self, batch: Samples) -> dict[str, Tensor]:
        """Backpropagate the loss of one minibatch, and return its metrics."""
        loss, value_loss, entropy, log_prob = self.loss(batch)
        self.optimizer.zero_grad()
        loss.backward()

        # Half the mean squared log-ratio approximates the KL divergence from the old policy.
        kl = 0.5 * mse_loss(log_prob.detach(), batch.old_log_prob)
        return {"value_loss": value_loss.detach(), "entropy": entropy.detach(), "kl": kl}

    @fast_update
    def apply_gradients(self) -> None:
        if self.config.max_norm > 0:
            parameters = self.optimizer.param_groups[0]["params"]  # quicker than .parameters()
            clip_grad_norm_(parameters, self.config.max_norm)
        self.optimizer.step()

    def learn(self, batch: Samples) -> dict[str, Tensor]:
        """Take one gradient step, along the mean of all ranks' gradients. Return the metrics."""
        metrics = self.compute_gradients(batch)
        ranks.average_gradients(self.network.parameters())
        self.apply_gradients()
        return metrics
