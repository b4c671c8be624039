"""On-policy maximum a posteriori policy optimisation (Song et al. 2019, equations 1 to 5)."""

import copy
from typing import NamedTuple

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from rlcourse.fast import Adam, fast_update, predict
from rlcourse.parts.distributions import Gaussian
from rlcourse.parts.gae import advantages
from rlcourse.parts.layers import perceptron
from rlcourse.parts.transitions import Steps

from config import Config
from network import Policy
from trust import categorical_kl, gaussian_kl, trust_region_loss
from weighting import action_weights, temperature_loss, top_half

# A Lagrange multiplier whose constraint is never active would sink too far to come back.
MIN_LOG_MULTIPLIER = -9.0
MAX_LOG_MULTIPLIER = 12.0


class Samples(NamedTuple):
    observation: Tensor  # (steps, features)
    action: Tensor
    advantage: Tensor  # (steps,)
    returns: Tensor  # (steps,), the critic's target


class Agent:
    def __init__(
        self, observations: Box, actions: Box | Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.config = config
        self.rng = rng
        features = observations.shape[0]
        self.policy = Policy(features, config.hidden, actions, config.std).to(config.device)
        self.target = copy.deepcopy(self.policy).requires_grad_(False)
        self.critic = perceptron([features, *config.hidden], 1).to(config.device)
        self.optimizer = Adam([*self.policy.parameters(), *self.critic.parameters()], lr=config.lr)

        if isinstance(actions, Box):  # one bound for the mean, one for the standard deviation
            kl_bounds = [config.policy_kl, config.spread_kl]
        else:
            kl_bounds = [config.policy_kl]
        self.kl_bounds = torch.tensor(kl_bounds, device=config.device)

        # The Lagrange multipliers are learned as logs, so that they stay positive.
        self.log_eta = nn.Parameter(torch.zeros((), device=config.device))
        self.log_alpha = nn.Parameter(torch.zeros_like(self.kl_bounds))
        self.multiplier_optimizer = Adam([self.log_eta, self.log_alpha], lr=config.multiplier_lr)

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The most probable action for each row of observations."""
        return self.policy.distribution.mode(predict(self.policy.actor, observation))

    def explore(self, observation: np.ndarray) -> np.ndarray:
        """A sample from the target policy, so that the data is always the old policy's."""
        return self.target.distribution.sample(predict(self.target.actor, observation), self.rng)

    def sync_target(self) -> None:
        """Copy the policy's weights into the target policy."""
        self.target.load_state_dict(self.policy.state_dict())

    def prepare(self, rollout: Steps) -> Samples:
        """Each step's advantage and return, estimated with the current critic."""
        shape = rollout.reward.shape  # (time, environments)
        observation = rollout.observation.flatten(0, 1)
        next_observation = rollout.next_observation.flatten(0, 1)
        value = predict(self.critic, observation.numpy()).reshape(shape)
        next_value = predict(self.critic, next_observation.numpy()).reshape(shape)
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
        return Samples(
            observation=observation,
            action=rollout.action.flatten(0, 1),
            advantage=torch.from_numpy(advantage).flatten(),
            returns=torch.from_numpy(returns).flatten(),
        )

    def policy_loss(self, log_prob: Tensor, advantage: Tensor) -> Tensor:
        """Weighted maximum likelihood on the top half, plus the temperature loss: L_pi + L_eta.

        loss = -sum over the top half of psi * log pi(a | s) + temperature_loss
        Both inputs are (steps,). eta = exp(self.log_eta), and its KL bound is config.weights_kl.
        """
        best = top_half(advantage)
        best_advantage = advantage[best]
        eta = self.log_eta.exp()
        weights = action_weights(best_advantage, eta)
        likelihood_loss = -(weights * log_prob[best]).sum()
        eta_loss = temperature_loss(best_advantage, eta, self.config.weights_kl)
        return likelihood_loss + eta_loss

    def kl_divergence(self, observation: Tensor, outputs: Tensor) -> Tensor:
        """KL(target policy || policy), averaged over all states and not only the top half."""
        old_outputs = self.target.actor(observation)
        old, new = self.target.distribution, self.policy.distribution
        if isinstance(old, Gaussian) and isinstance(new, Gaussian):
            return gaussian_kl(old_outputs, old.log_std, outputs, new.log_std)
        return categorical_kl(old_outputs, outputs)

    @fast_update
    def learn(self, batch: Samples) -> dict[str, Tensor]:
        """One gradient step on the networks and the Lagrange multipliers together.

        loss = L_V + L_pi + L_eta + L_alpha,  where L_V = mean of (V(s) - returns)^2 / 2
        """
        value = self.critic(batch.observation).squeeze(1)
        value_loss = mse_loss(value, batch.returns) / 2

        outputs = self.policy.actor(batch.observation)
        log_prob = self.policy.distribution.log_prob(outputs, batch.action)
        entropy = self.policy.distribution.entropy(outputs).mean()  # only logged
        loss = value_loss + self.policy_loss(log_prob, batch.advantage)

        kl = self.kl_divergence(batch.observation, outputs)
        alpha = self.log_alpha.exp()
        if self.config.trust_region:
            loss = loss + trust_region_loss(kl, alpha, self.kl_bounds)

        self.optimizer.zero_grad()
        self.multiplier_optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.multiplier_optimizer.step()
        with torch.no_grad():
            self.log_eta.clamp_(MIN_LOG_MULTIPLIER, MAX_LOG_MULTIPLIER)
            self.log_alpha.clamp_(MIN_LOG_MULTIPLIER, MAX_LOG_MULTIPLIER)

        return {
            "value_loss": value_loss.detach(),
            "entropy": entropy.detach(),
            "kl": kl[0].detach(),
            "eta": self.log_eta.detach().exp(),
            "alpha": alpha[0].detach(),
        }
