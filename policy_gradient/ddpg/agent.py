"""DDPG (Lillicrap et al. 2016, algorithm 1), with TD3's three fixes (Fujimoto et al. 2018)."""

import copy
from functools import reduce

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

SMOOTHING_LIMIT = 0.5


class Agent:
    def __init__(
        self, observations: Box, actions: Box, config: Config, rng: np.random.Generator
    ) -> None:
        self.config, self.rng = config, rng
        sizes = observations.shape[0], actions.shape[0], config.hidden
        self.actor = network.actor(*sizes).to(config.device)
        self.critics = nn.ModuleList(network.Critic(*sizes) for _ in range(1 + config.twin))
        self.critics.to(config.device)
        self.target_actor, self.target_critics = copy.deepcopy((self.actor, self.critics))
        self.actor_optimizer = Adam(self.actor.parameters(), config.lr)
        self.critic_optimizer = Adam(self.critics.parameters(), config.lr)

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The actor's action for each row of observations."""
        return predict(self.actor, observation)

    def explore(self, observation: np.ndarray) -> np.ndarray:
        """The actor's actions with noise, drawn afresh for every number.

        a = clip(actor(s) + config.noise * N(0, 1), -1, 1)
        """
        action = self.act(observation)
        return (action + self.config.noise * self.rng.standard_normal(action.shape)).clip(-1, 1)

    def td_target(self, batch: Batch, noise: Tensor) -> Tensor:
        """What Q(s, a) should be, shape (batch,). No gradient flows through it.

        a' = clip(actor_target(s') + clip(config.smoothing * noise, -0.5, 0.5), -1, 1)
        y = r + gamma * (1 - terminated) * min over the target critics of Q(s', a')
        """
        with torch.no_grad():
            nudge = (self.config.smoothing * noise).clamp(-SMOOTHING_LIMIT, SMOOTHING_LIMIT)
            action = (self.target_actor(batch.next_observation) + nudge).clamp(-1, 1)
            values = [critic(batch.next_observation, action) for critic in self.target_critics]
            next_value = reduce(torch.minimum, values)
            return batch.reward + self.config.gamma * ~batch.terminated * next_value

    @fast_update
    def learn_critics(self, batch: Batch) -> Tensor:
        """Take one gradient step on the critics, and return the loss.

        loss = sum over the critics of mean (y - Q(s, a))^2,  with N(0, 1) noise for `td_target`
        """
        target = self.td_target(batch, torch.randn_like(batch.action))
        values = [critic(batch.observation, batch.action) for critic in self.critics]
        loss = reduce(torch.add, [mse_loss(value, target) for value in values])
        self.critic_optimizer.step(torch.autograd.grad(loss, self.critic_optimizer.parameters))
        return loss.detach()

    @fast_update
    def learn_actor(self, batch: Batch) -> Tensor:
        """Step the actor up the first critic, then `polyak` both targets. Return the loss.

        loss = -mean Q(s, actor(s)),  whose gradient is the deterministic policy gradient
        """
        loss = -self.critics[0](batch.observation, self.actor(batch.observation)).mean()
        self.actor_optimizer.step(torch.autograd.grad(loss, self.actor_optimizer.parameters))
        polyak(self.target_actor, self.actor, self.config.tau)
        polyak(self.target_critics, self.critics, self.config.tau)
        return loss.detach()
