"""Double DQN with importance-sampling weights (Schaul et al. 2016, algorithm 1)."""

import copy

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor
from torch.nn.functional import huber_loss

from rlcourse.fast import Adam, fast_update, predict
from rlcourse.parts.transitions import Batch

from config import Config
from network import q_network


class Agent:
    def __init__(
        self,
        observations: Box,
        actions: Discrete,
        config: Config,
        rng: np.random.Generator,
        background: np.ndarray | None = None,
    ) -> None:
        self.actions = int(actions.n)
        self.online = q_network(observations.shape, self.actions, config.hidden, background)
        self.online.to(config.device)
        self.target = copy.deepcopy(self.online)
        self.optimizer = Adam(self.online.parameters(), lr=config.lr, eps=1.5e-4)
        self.gamma = config.gamma
        self.clip = config.error_clip
        self.rng = rng

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The greedy action for each row of observations."""
        return predict(self.online, observation).argmax(1)

    def explore(self, observation: np.ndarray, epsilon: float) -> np.ndarray:
        """An epsilon-greedy action for each row of observations."""
        action = self.act(observation)
        for row in range(len(action)):
            if self.rng.random() < epsilon:
                action[row] = self.rng.integers(self.actions)
        return action

    def td_target(self, batch: Batch) -> Tensor:
        """Double DQN's TD target, shape (batch,). No gradient flows through it.

        y = r + gamma^steps * (1 - terminated) * Q_target(s', argmax_a Q_online(s', a))  line 11
        """
        with torch.no_grad():
            next_action = self.online(batch.next_observation).argmax(1, keepdim=True)
            next_values = self.target(batch.next_observation)  # (batch, actions)
            next_value = next_values.gather(1, next_action).squeeze(1)
            return batch.reward + self.gamma**batch.steps * ~batch.terminated * next_value

    @fast_update
    def learn(self, batch: Batch, weights: Tensor) -> tuple[Tensor, Tensor]:
        """Take one gradient step. Return the loss, and each |TD error| from before the step.

        delta = y - Q_online(s, a);  loss = mean of w * huber(delta)             lines 11 to 15
        huber(x) = x^2 / 2 while |x| <= clip, and clip * (|x| - clip / 2) beyond
        """
        target = self.td_target(batch)
        value = self.online(batch.observation).gather(1, batch.action.unsqueeze(1)).squeeze(1)
        td_errors = target - value.detach()
        elementwise_loss = huber_loss(value, target, reduction="none", delta=self.clip)  # (batch,)
        loss = (weights * elementwise_loss).mean()

        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.detach(), td_errors.abs()

    def sync_target(self) -> None:
        """Copy the online network's weights into the target network."""
        self.target.load_state_dict(self.online.state_dict())
