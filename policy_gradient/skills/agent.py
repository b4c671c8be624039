"""DIAYN (Eysenbach et al. 2018, algorithm 1): soft actor-critic, rewarded by a discriminator."""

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

    autotune = False  # the temperature stays at config.alpha

    def __init__(
        self, observations: Box, actions: Box, config: Config, rng: np.random.Generator
    ) -> None:
        super().__init__(observations, actions, config, rng)
        self.discriminator = Discriminator(observations.shape[0], config.skills, config.hidden)
        self.discriminator.to(config.device)
        self.discriminator_optimizer = Adam(self.discriminator.parameters(), lr=config.lr)

    @fast_update
    def learn_discriminator(self, next_observation: Tensor) -> tuple[Tensor, Tensor]:
        """Take one gradient step on the discriminator. Return the rewards (batch,) and the loss.

        loss = -mean of log q(z | s'),  the cross-entropy
        The rewards are from before the step, and are all 0 without `config.diversity`.
        """
        log_prob = self.discriminator.log_prob(next_observation)
        loss = -log_prob.mean()

        self.discriminator_optimizer.zero_grad()
        loss.backward()
        self.discriminator_optimizer.step()

        if self.config.diversity:
            reward = diversity_reward(log_prob, self.config.skills)
        else:
            reward = torch.zeros_like(log_prob)
        return reward, loss.detach()
