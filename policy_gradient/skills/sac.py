# Synced copy of policy_gradient/sac/agent.py; edit that file.
"""Soft actor-critic with a learned temperature (Haarnoja et al. 2018b, algorithm 1)."""

import copy
import math
from functools import reduce

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from rlcourse.fast import Adam, fast_update, predict
from rlcourse.parts.polyak import polyak
from rlcourse.parts.transitions import Batch

import network
from config import Config
from squash import LOG_STD_RANGE, squashed_sample


class Agent:
    def __init__(
        self, observations: Box, actions: Box, config: Config, rng: np.random.Generator
    ) -> None:
        self.config, self.rng = config, rng
        sizes = observations.shape[0], actions.shape[0], config.hidden
        self.actor = network.actor(*sizes).to(config.device)
        self.critics = nn.ModuleList(network.Critic(*sizes) for _ in range(2))
        self.critics.to(config.device)
        self.target_critics = copy.deepcopy(self.critics)
        self.log_alpha = nn.Parameter(torch.tensor(math.log(config.alpha), device=config.device))
        self.target_entropy = -float(actions.shape[0])
        self.actor_optimizer = Adam([*self.actor.parameters(), self.log_alpha], config.lr)
        self.critic_optimizer = Adam(self.critics.parameters(), config.lr)

    def gaussian(self, observation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation, before the tanh, for each row of observations."""
        mean, log_std = (
            predict(self.actor, observation).reshape(len(observation), 2, -1).swapaxes(0, 1)
        )
        return mean, np.exp(log_std.clip(*LOG_STD_RANGE))

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The middle of the policy, for each row of observations."""
        return np.tanh(self.gaussian(observation)[0])

    def explore(self, observation: np.ndarray) -> np.ndarray:
        """A draw from the policy, which needs no added noise.

        a = tanh(mean + std * N(0, 1)),  with `self.gaussian`
        """
        mean, std = self.gaussian(observation)
        return np.tanh(mean + std * self.rng.standard_normal(mean.shape))

    def sample(self, observation: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """As `explore`, but with gradients and with the action's log-probability."""
        mean, log_std = self.actor(observation).chunk(2, 1)
        return squashed_sample(mean, log_std.clamp(*LOG_STD_RANGE), noise)

    def alpha(self) -> Tensor:
        """The temperature, as a constant: what a unit of entropy is worth in reward."""
        return self.log_alpha.detach().exp() * self.config.entropy

    def td_target(self, batch: Batch, noise: Tensor) -> Tensor:
        """What Q(s, a) should be, shape (batch,). No gradient flows through it.

        a', log pi(a'|s') = self.sample(s', noise)                              equations 3 and 5
        y = r + gamma * (1 - terminated) * (min Q_target(s', a') - alpha * log pi(a'|s'))
        """
        with torch.no_grad():
            action, log_prob = self.sample(batch.next_observation, noise)
            values = [critic(batch.next_observation, action) for critic in self.target_critics]
            next_value = reduce(torch.minimum, values) - self.alpha() * log_prob
            return batch.reward + self.config.gamma * ~batch.terminated * next_value

    def actor_loss(self, batch: Batch, noise: Tensor) -> tuple[Tensor, Tensor]:
        """The loss, and the log-probabilities (batch,) of the actions that it drew.

        loss = mean of alpha * log pi(a|s) - min Q(s, a),  a = self.sample(s, noise)   equation 9
        """
        action, log_prob = self.sample(batch.observation, noise)
        values = [critic(batch.observation, action) for critic in self.critics]
        return (self.alpha() * log_prob - reduce(torch.minimum, values)).mean(), log_prob

    def alpha_loss(self, log_prob: Tensor) -> Tensor:
        """Raise alpha while the entropy is under its target. This must not train the actor.

        loss = -log_alpha * mean (log pi(a|s) + target_entropy)           equation 18, in log alpha
        """
        return -self.log_alpha * (log_prob.detach().mean() + self.target_entropy)

    @fast_update
    def learn(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Step the critics, then the actor and the temperature together, then move the targets.

        critic loss = sum over the two critics of mean (y - Q(s, a))^2                equation 5
        Multiply alpha_loss by config.entropy, or without entropy the temperature would run away.
        polyak(target, online, tau) moves a target network.
        Each draw has fresh N(0, 1) noise. Return both losses, the entropy -mean log pi, and alpha.
        """
        target = self.td_target(batch, torch.randn_like(batch.action))
        values = [critic(batch.observation, batch.action) for critic in self.critics]
        critic_loss = reduce(torch.add, [mse_loss(value, target) for value in values])
        gradients = torch.autograd.grad(critic_loss, self.critic_optimizer.parameters)
        self.critic_optimizer.step(gradients)

        actor_loss, log_prob = self.actor_loss(batch, torch.randn_like(batch.action))
        loss = actor_loss + self.alpha_loss(log_prob) * self.config.entropy
        self.actor_optimizer.step(torch.autograd.grad(loss, self.actor_optimizer.parameters))

        polyak(self.target_critics, self.critics, self.config.tau)
        return critic_loss.detach(), actor_loss.detach(), -log_prob.detach().mean(), self.alpha()
