"""DDPG (Lillicrap et al. 2016, algorithm 1), with TD3's three fixes (Fujimoto et al. 2018)."""

import copy

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from rlcourse.fast import Adam, fast_update, predict
from rlcourse.parts.transitions import Batch

import network
from config import Config
from polyak import polyak

NOISE_CLIP = 0.5  # the bound on the noise of target policy smoothing


class Agent:
    def __init__(
        self, observations: Box, actions: Box, config: Config, rng: np.random.Generator
    ) -> None:
        self.config = config
        self.rng = rng
        features = observations.shape[0]
        action_size = actions.shape[0]

        self.actor = network.actor(features, action_size, config.hidden).to(config.device)
        self.critics = nn.ModuleList([network.Critic(features, action_size, config.hidden)])
        if config.twin:
            self.critics.append(network.Critic(features, action_size, config.hidden))
        self.critics.to(config.device)
        self.target_actor = copy.deepcopy(self.actor)
        self.target_critics = copy.deepcopy(self.critics)

        self.actor_optimizer = Adam(self.actor.parameters(), lr=config.lr)
        self.critic_optimizer = Adam(self.critics.parameters(), lr=config.lr)

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The actor's action for each row of observations."""
        return predict(self.actor, observation)

    def explore(self, observation: np.ndarray) -> np.ndarray:
        """The actor's actions plus Gaussian noise, independent for every row and dimension.

        a = clip(actor(s) + config.noise * N(0, 1), -1, 1)
        """
        action = self.act(observation)
        noise = self.config.noise * self.rng.standard_normal(action.shape)
        return (action + noise).clip(-1, 1)

    def td_target(self, batch: Batch, noise: Tensor) -> Tensor:
        """The TD target from the Bellman equation, shape (batch,). No gradient flows through it.

        a' = clip(actor_target(s') + clip(config.smoothing * noise, -0.5, 0.5), -1, 1)
        y = r + gamma * (1 - terminated) * Q_target(s', a')
        With `config.twin` there are two target critics, and Q_target is the lower of them.
        """
        with torch.no_grad():
            clipped_noise = (self.config.smoothing * noise).clamp(-NOISE_CLIP, NOISE_CLIP)
            next_action = self.target_actor(batch.next_observation)
            next_action = (next_action + clipped_noise).clamp(-1, 1)
            next_value = self.target_critics[0](batch.next_observation, next_action)
            if self.config.twin:
                twin_value = self.target_critics[1](batch.next_observation, next_action)
                next_value = torch.minimum(next_value, twin_value)
            return batch.reward + self.config.gamma * ~batch.terminated * next_value

    @fast_update
    def learn_critics(self, batch: Batch) -> Tensor:
        """Take one gradient step on the critics, and return the loss.

        loss = sum over the critics of mean (y - Q(s, a))^2,  with N(0, 1) noise for `td_target`
        """
        target = self.td_target(batch, torch.randn_like(batch.action))
        value = self.critics[0](batch.observation, batch.action)
        loss = mse_loss(value, target)
        if self.config.twin:
            twin_value = self.critics[1](batch.observation, batch.action)
            loss = loss + mse_loss(twin_value, target)

        self.critic_optimizer.zero_grad()
        loss.backward()
        self.critic_optimizer.step()
        return loss.detach()

    @fast_update
    def learn_actor(self, batch: Batch) -> Tensor:
        """Take one gradient step on the actor, then `polyak` both targets. Return the loss.

        loss = -mean Q(s, actor(s)),  with the first critic: the deterministic policy gradient
        """
        action = self.actor(batch.observation)
        loss = -self.critics[0](batch.observation, action).mean()

        self.actor_optimizer.zero_grad()
        loss.backward(inputs=list(self.actor.parameters()))  # not the critic's
        self.actor_optimizer.step()

        polyak(self.target_actor, self.actor, self.config.tau)
        polyak(self.target_critics, self.critics, self.config.tau)
        return loss.detach()
