"""DDPG (Lillicrap et al. 2016) with a goal in its input (Andrychowicz et al. 2017, appendix A)."""

import copy
from collections.abc import Iterator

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
from hindsight import value_range
from normalizer import Normalizer
from repeat import RandomActionRepeater


class Agent:
    def __init__(
        self, goals: Goals, actions: Box, config: Config, rng: np.random.Generator
    ) -> None:
        self.goals = goals
        self.config = config
        self.rng = rng
        features = goals.desired.stop
        self.normalizer = Normalizer(features)
        self.repeater = RandomActionRepeater(config.persistence, rng)
        self.actor = network.actor(features, actions.shape[0], config.hidden)
        self.critic = network.Critic(features, actions.shape[0], config.hidden, config.layer_norm)
        self.actor.to(config.device)
        self.critic.to(config.device)
        self.target_actor = copy.deepcopy(self.actor)
        self.target_critic = copy.deepcopy(self.critic)
        self.optimizer = Adam(self.parameters(), lr=config.lr)
        self.min_return, self.max_return = value_range(goals, config.gamma)

    def parameters(self) -> Iterator[Tensor]:
        """What the optimizer trains: the critic and the actor, which share a learning rate."""
        yield from self.critic.parameters()
        yield from self.actor.parameters()

    def features(self, observation: np.ndarray) -> np.ndarray:
        """The state, the achieved goal less the desired one, and the desired one."""
        features = observation[:, : self.goals.desired.stop].copy()
        features[:, self.goals.achieved] -= observation[:, self.goals.desired]
        return features

    def inputs(self, observation: np.ndarray) -> np.ndarray:
        return self.normalizer.normalize(self.features(observation))

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The action in [-1, 1] for each row, from the target actor, which is the steadier."""
        return np.tanh(predict(self.target_actor, self.inputs(observation)))

    def explore(self, observation: np.ndarray) -> np.ndarray:
        """For each row, a uniformly random action or the actor's with Gaussian noise.

        a = uniform in [-1, 1] with probability config.epsilon; otherwise
        a = clip(tanh(predict(actor, inputs)) + config.noise * N(0, 1), -1, 1)

        Return `self.repeater.apply(a, at_random)`, which may repeat an earlier random action.
        """
        action = np.tanh(predict(self.actor, self.inputs(observation)))
        noise = self.config.noise * self.rng.standard_normal(action.shape)
        noisy_action = (action + noise).clip(-1, 1)
        at_random = self.rng.random((len(action), 1)) < self.config.epsilon
        random_action = self.rng.uniform(-1, 1, action.shape)
        action = np.where(at_random, random_action, noisy_action)
        return self.repeater.apply(action, at_random)

    def critic_loss(self, batch: Batch) -> Tensor:
        """The mean of (y - Q(x, a))^2. No gradient flows through the TD target y.

        The batch's observations x and x' have been through `inputs` already.

        y = clip(r + gamma * (1 - terminated) * Q_target(x', tanh(actor_target(x'))),
                 self.min_return, self.max_return)
        """
        with torch.no_grad():
            next_action = self.target_actor(batch.next_observation).tanh()
            next_value = self.target_critic(batch.next_observation, next_action)
            target = batch.reward + self.config.gamma * ~batch.terminated * next_value
            target = target.clamp(self.min_return, self.max_return)
        value = self.critic(batch.observation, batch.action)
        return mse_loss(value, target)

    def actor_loss(self, batch: Batch) -> Tensor:
        """Maximise the critic's value, with a penalty that keeps tanh from saturating.

        -mean Q(x, tanh(u)) + config.action_penalty * mean u^2,  where u = actor(x)
        x is batch.observation, which has been through `inputs` already.
        """
        preactivation = self.actor(batch.observation)
        value = self.critic(batch.observation, preactivation.tanh())
        q_loss = -value.mean()
        penalty_loss = preactivation.square().mean()
        return q_loss + self.config.action_penalty * penalty_loss

    @fast_update
    def compute_gradients(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Backpropagate each loss into its own network, and return the two losses."""
        critic_loss = self.critic_loss(batch)
        actor_loss = self.actor_loss(batch)

        self.optimizer.zero_grad()
        critic_loss.backward()
        # The actor's loss passes through the critic, but must not train it.
        actor_loss.backward(inputs=list(self.actor.parameters()))
        return critic_loss.detach(), actor_loss.detach()

    def learn(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        """One gradient step for both networks, along the mean of all ranks' gradients."""
        critic_loss, actor_loss = self.compute_gradients(self.make_batch(rows))
        ranks.average_gradients(self.parameters())
        self.optimizer.step()
        return critic_loss, actor_loss

    def make_batch(self, rows: np.ndarray) -> Batch:
        """Normalise the observations only now, since relabelling needs the raw goals."""
        return Batch(
            observation=torch.from_numpy(self.inputs(rows["observation"])),
            action=torch.from_numpy(rows["action"].copy()),
            reward=torch.from_numpy(rows["reward"].copy()),
            next_observation=torch.from_numpy(self.inputs(rows["next_observation"])),
            terminated=torch.from_numpy(rows["terminated"].copy()),
            steps=torch.from_numpy(rows["steps"].copy()),
        )

    def update_targets(self) -> None:
        """Polyak averaging: move both target networks a little way towards the online ones.

        theta_target = (1 - config.tau) * theta_target + config.tau * theta
        """
        with torch.no_grad():
            for target, online in (
                (self.target_actor, self.actor),
                (self.target_critic, self.critic),
            ):
                for old, new in zip(target.parameters(), online.parameters(), strict=True):
                    old.lerp_(new, self.config.tau)
