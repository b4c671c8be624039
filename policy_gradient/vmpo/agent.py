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
from trust import categorical_kl, gaussian_kl, trust_loss
from weighting import action_weights, temperature_loss, top_half

FIGURES = ("value_loss", "entropy", "kl", "eta", "alpha")
LOG_MULTIPLIER_RANGE = -9.0, 12.0  # so that one whose limit is never reached can still come back


class Samples(NamedTuple):
    observation: Tensor  # (steps, features)
    action: Tensor
    advantage: Tensor  # (steps,)
    returns: Tensor  # (steps,), the value's target


class Agent:
    def __init__(
        self, observations: Box, actions: Box | Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.config, self.rng = config, rng
        sizes, device = (observations.shape[0], *config.hidden), config.device
        self.policy = Policy(sizes, actions, config.std).to(device)
        self.target = copy.deepcopy(self.policy).requires_grad_(False)
        self.critic = perceptron(sizes, 1).to(device)
        self.optimizer = Adam([*self.policy.parameters(), *self.critic.parameters()], config.lr)

        limits = [config.policy_kl] + [config.spread_kl] * isinstance(actions, Box)
        self.limits = torch.tensor(limits, device=device)
        self.log_eta = nn.Parameter(torch.zeros((), device=device))
        self.log_alpha = nn.Parameter(torch.zeros_like(self.limits))
        self.multiplier_optimizer = Adam([self.log_eta, self.log_alpha], config.multiplier_lr)

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The likeliest action for each row of observations."""
        return self.policy.distribution.mode(predict(self.policy.actor, observation))

    def explore(self, observation: np.ndarray) -> np.ndarray:
        """A draw from the target policy, so that the data is always the old policy's."""
        return self.target.distribution.sample(predict(self.target.actor, observation), self.rng)

    def sync_target(self) -> None:
        self.target.load_state_dict(self.policy.state_dict())

    def prepare(self, rollout: Steps) -> Samples:
        """Each step's return and advantage, by the present value function."""
        observation, _, reward, next_observation, *ends = (x.numpy() for x in rollout)
        value, next_value = (
            predict(self.critic, x.reshape(reward.size, -1)).reshape(reward.shape)
            for x in (observation, next_observation)
        )
        gamma, lam = self.config.gamma, self.config.lam
        advantage = advantages(reward, value, next_value, ends[0], ends[1], gamma, lam)
        targets = torch.from_numpy(advantage), torch.from_numpy(value + advantage)
        return Samples(*[x.flatten(0, 1) for x in (rollout.observation, rollout.action, *targets)])

    def policy_loss(self, log_prob: Tensor, advantage: Tensor) -> Tensor:
        """Imitate the top half's actions, and learn the temperature. Both inputs are (steps,).

        loss = -sum over the top half of psi * log pi(a | s) + temperature_loss
        with eta = exp(self.log_eta), and config.weights_kl as the temperature's limit
        """
        best, eta = top_half(advantage), self.log_eta.exp()
        imitation = -(action_weights(advantage[best], eta) * log_prob[best]).sum()
        return imitation + temperature_loss(advantage[best], eta, self.config.weights_kl)

    def kl(self, observation: Tensor, outputs: Tensor) -> Tensor:
        """How far the policy is from the target policy, over all states and not only the best."""
        old, new = self.target.distribution, self.policy.distribution
        if isinstance(old, Gaussian) and isinstance(new, Gaussian):
            return gaussian_kl(self.target.actor(observation), old.log_std, outputs, new.log_std)
        return categorical_kl(self.target.actor(observation), outputs)

    @fast_update
    def learn(self, batch: Samples) -> Tensor:
        """One step on everything at once: L = L_V + L_pi + L_eta + L_alpha."""
        outputs, distribution = self.policy.actor(batch.observation), self.policy.distribution
        value_loss = mse_loss(self.critic(batch.observation).squeeze(1), batch.returns) / 2
        kl, alpha = self.kl(batch.observation, outputs), self.log_alpha.exp()
        loss = value_loss + trust_loss(kl, alpha, self.limits) * self.config.trust_region
        loss += self.policy_loss(distribution.log_prob(outputs, batch.action), batch.advantage)

        multipliers = self.multiplier_optimizer.parameters
        gradients = torch.autograd.grad(loss, multipliers + self.optimizer.parameters)
        entropy = distribution.entropy(outputs).mean()
        self.multiplier_optimizer.step(gradients[:2])
        self.optimizer.step(gradients[2:])
        for multiplier in multipliers:
            multiplier.detach().clamp_(*LOG_MULTIPLIER_RANGE)
        return torch.stack([value_loss, entropy, kl[0], self.log_eta.exp(), alpha[0]]).detach()
