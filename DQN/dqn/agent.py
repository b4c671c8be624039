"""Deep Q-learning (Mnih et al. 2015, algorithm 1), with Double DQN as a switch."""

import copy

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor
from torch.nn.functional import huber_loss

from rlcourse.fast import Adam, fast_update, predict
from rlcourse.parts.transitions import Batch

from config import Config
from network import QNetwork


class Agent:
    def __init__(
        self, observations: Box, actions: Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.actions = int(actions.n)
        self.online = QNetwork(observations.shape[0], self.actions, config.hidden, config.dueling)
        self.online.to(config.device)
        self.target = copy.deepcopy(self.online)
        self.optimizer = Adam(self.online.parameters(), lr=config.lr)
        self.gamma = config.gamma
        self.clip = config.error_clip
        self.double = config.double
        self.rng = rng

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The greedy action for each row of observations."""
        return predict(self.online, observation).argmax(1)

    def explore(self, observation: np.ndarray, epsilon: float) -> np.ndarray:
        """An epsilon-greedy action for each row of observations, each decided independently.

        a = any action, uniformly, with probability epsilon;  argmax_a Q(s, a) otherwise
        """
        action = self.act(observation)
        for row in range(len(action)):
            if self.rng.random() < epsilon:
                action[row] = self.rng.integers(self.actions)
        return action

    def td_target(self, batch: Batch) -> Tensor:
        """The TD target from the Bellman equation, shape (batch,). No gradient flows through it.

        y = r + gamma^steps * (1 - terminated) * Q_target(s', a')
        a' = argmax_a Q_target(s', a), or with `self.double`, argmax_a Q_online(s', a)
        """
        with torch.no_grad():
            next_values = self.target(batch.next_observation)  # (batch, actions)
            if self.double:
                next_action = self.online(batch.next_observation).argmax(1, keepdim=True)
            else:
                next_action = next_values.argmax(1, keepdim=True)
            next_value = next_values.gather(1, next_action).squeeze(1)
            return batch.reward + self.gamma**batch.steps * ~batch.terminated * next_value

    @fast_update
    def learn(self, batch: Batch) -> Tensor:
        """Take one gradient step on the online network, and return the loss.

        loss = mean of huber(y - Q_online(s, a))
        huber(x) = x^2 / 2 while |x| <= clip, and clip * (|x| - clip / 2) beyond
        """
        target = self.td_target(batch)
        value = self.online(batch.observation).gather(1, batch.action.unsqueeze(1)).squeeze(1)
        loss = huber_loss(value, target, delta=self.clip)

        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.detach()

    def sync_target(self) -> None:
        """Copy the online network's weights into the target network."""
        self.target.load_state_dict(self.online.state_dict())
