"""DDPG (Lillicrap et al. 2016) with a goal in its input (Andrychowicz et al. 2017, appendix A)."""

import copy

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor
from torch.nn.functional import mse_loss

from rlcourse import ranks
from rlcourse.envs import Goals
from rlcourse.fast import Adam, fast_update, predict
from rlcourse.parts.transitions import Batch

import network
from config import Config
from habit import Habit
from hindsight import value_range
from normalizer import Normalizer


class Agent:
    def __init__(
        self, goals: Goals, actions: Box, config: Config, rng: np.random.Generator
    ) -> None:
        self.goals, self.config, self.rng = goals, config, rng
        self.normalizer = Normalizer(goals.desired.stop)
        self.habit = Habit(config.persistence, rng)
        sizes = goals.desired.stop, actions.shape[0], config.hidden
        self.actor = network.actor(*sizes).to(config.device)
        self.critic = network.Critic(*sizes, config.layer_norm).to(config.device)
        self.target_actor, self.target_critic = copy.deepcopy((self.actor, self.critic))
        self.optimizer = Adam([*self.critic.parameters(), *self.actor.parameters()], config.lr)
        self.lowest, self.highest = value_range(goals, config.gamma)

    def features(self, observation: np.ndarray) -> np.ndarray:
        """The state, the achieved goal less the desired one, and the desired one."""
        features = observation.copy()
        features[:, self.goals.achieved] -= observation[:, self.goals.desired]
        return features

    def inputs(self, observation: np.ndarray) -> np.ndarray:
        return self.normalizer.scale(self.features(observation))

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The action in [-1, 1] for each row, from the target actor, which is the steadier."""
        return np.tanh(predict(self.target_actor, self.inputs(observation)))

    def explore(self, observation: np.ndarray) -> np.ndarray:
        """For each row, a wholly random action or the actor's with noise.

        a = uniform in [-1, 1] with probability config.epsilon; otherwise
        a = clip(tanh(predict(actor, inputs)) + config.noise * N(0, 1), -1, 1)

        `self.habit.keep(a, at_random)` has the last word: it may repeat an earlier random action.
        """
        action = np.tanh(predict(self.actor, self.inputs(observation)))
        noisy = (action + self.config.noise * self.rng.standard_normal(action.shape)).clip(-1, 1)
        at_random = self.rng.random((len(action), 1)) < self.config.epsilon
        action = np.where(at_random, self.rng.uniform(-1, 1, action.shape), noisy)
        return self.habit.keep(action, at_random)

    def critic_loss(self, batch: Batch) -> Tensor:
        """The mean of (y - Q(x, a))^2. No gradient flows through y.

        The batch's observations x and x' have been through `inputs` already.

        y = clip(r + gamma * (1 - terminated) * Q_target(x', tanh(actor_target(x'))),
                 self.lowest, self.highest)
        """
        with torch.no_grad():
            next_action = self.target_actor(batch.next_observation).tanh()
            next_value = self.target_critic(batch.next_observation, next_action)
            target = batch.reward + self.config.gamma * ~batch.terminated * next_value
            target = target.clamp(self.lowest, self.highest)
        return mse_loss(self.critic(batch.observation, batch.action), target)

    def actor_loss(self, batch: Batch) -> Tensor:
        """Climb the critic, but keep away from where tanh is flat.

        -mean Q(x, tanh(u)) + config.action_penalty * mean u^2,  where u = actor(x)
        x is batch.observation, which has been through `inputs` already.
        """
        preactivation = self.actor(batch.observation)
        value = self.critic(batch.observation, preactivation.tanh())
        return -value.mean() + self.config.action_penalty * preactivation.square().mean()

    @fast_update
    def gradients(self, batch: Batch) -> tuple[Tensor, ...]:
        """Both losses, and then each one's gradient for its own network only."""
        critic_loss, actor_loss = self.critic_loss(batch), self.actor_loss(batch)
        for_critic = torch.autograd.grad(critic_loss, list(self.critic.parameters()))
        for_actor = torch.autograd.grad(actor_loss, list(self.actor.parameters()))
        return critic_loss.detach(), actor_loss.detach(), *for_critic, *for_actor

    def learn(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        """One step for both networks, along the mean of all ranks' gradients."""
        columns = {field: rows[field].copy() for field in Batch._fields}
        for field in (
            "observation",
            "next_observation",
        ):  # after relabelling, which needs raw goals
            columns[field] = self.inputs(columns[field])
        batch = Batch(*map(torch.from_numpy, columns.values()))
        critic_loss, actor_loss, *gradients = self.gradients(batch)
        self.optimizer.step(ranks.average(gradients))
        return critic_loss, actor_loss

    def move_targets(self) -> None:
        """Move both target networks a little way towards the online ones.

        theta_target = (1 - config.tau) * theta_target + config.tau * theta
        """
        with torch.no_grad():
            for target, online in (
                (self.target_actor, self.actor),
                (self.target_critic, self.critic),
            ):
                for old, new in zip(target.parameters(), online.parameters(), strict=True):
                    old.lerp_(new, self.config.tau)
