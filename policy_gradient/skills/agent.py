"""DIAYN (Eysenbach et al. 2018, algorithm 1): soft actor-critic, paid by a discriminator."""

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor

from rlcourse.fast import Adam, fast_update

import sac
from config import Config
from discriminator import Discriminator, diversity_reward


class Agent(sac.Agent):
    """The skill is a part of the observation, so the actor and the critics need no change."""

    def __init__(
        self, observations: Box, actions: Box, config: Config, rng: np.random.Generator
    ) -> None:
        super().__init__(observations, actions, config, rng)
        self.discriminator = Discriminator(observations.shape[0], config.skills, config.hidden)
        self.discriminator.to(config.device)
        self.discriminator_optimizer = Adam(self.discriminator.parameters(), config.lr)

    def set_lr(self, lr: float) -> None:
        self.actor_optimizer.lr = self.critic_optimizer.lr = self.discriminator_optimizer.lr = lr

    def alpha_loss(self, log_prob: Tensor) -> Tensor:
        """The temperature stays where it starts."""
        return 0 * self.log_alpha

    @fast_update
    def discriminate(self, next_observation: Tensor) -> tuple[Tensor, Tensor]:
        """Step the discriminator. Return the rewards (batch,) from before the step, and its loss.

        loss = -mean of log q(z | s');  the rewards are all 0 without config.diversity
        """
        log_prob = self.discriminator.log_prob(next_observation)
        loss, optimizer = -log_prob.mean(), self.discriminator_optimizer
        optimizer.step(torch.autograd.grad(loss, optimizer.parameters))
        reward = diversity_reward(log_prob, self.config.skills) * self.config.diversity
        return reward, loss.detach()
