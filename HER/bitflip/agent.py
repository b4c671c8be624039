"""Goal-conditioned Double DQN. To it, a relabelled transition is a real one."""

import copy

import numpy as np
import torch
from gymnasium.spaces import Discrete
from torch import Tensor
from torch.nn.functional import mse_loss

from rlcourse.envs import Goals
from rlcourse.fast import Adam, fast_update, predict
from rlcourse.parts.transitions import Batch

from config import Config
from hindsight import value_range
from network import QNetwork


class Agent:
    def __init__(
        self, goals: Goals, actions: Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        # The network's input is the paper's s || g: these columns of an observation.
        indices = np.arange(goals.desired.stop)
        columns = np.concatenate([indices[goals.state], indices[goals.desired]])
        self.columns = torch.as_tensor(columns, device=config.device)
        self.actions = int(actions.n)
        self.online = QNetwork(len(self.columns), self.actions, config.hidden).to(config.device)
        self.target = copy.deepcopy(self.online)
        self.optimizer = Adam(self.online.parameters(), lr=config.lr)
        self.gamma = config.gamma
        self.min_return, self.max_return = value_range(goals, config.gamma)
        self.rng = rng

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The greedy action for each row of observations."""
        inputs = observation.take(self.columns.numpy(force=True), axis=1)
        return predict(self.online, inputs).argmax(1)

    def explore(self, observation: np.ndarray, epsilon: float) -> np.ndarray:
        """An epsilon-greedy action for each row of observations."""
        at_random = self.rng.random(len(observation)) < epsilon
        random_action = self.rng.integers(self.actions, size=len(observation))
        return np.where(at_random, random_action, self.act(observation))

    def td_target(self, batch: Batch) -> Tensor:
        """The Double DQN target, shape (batch,), clipped to the returns that are possible.

        y = clip(r + gamma * (1 - terminated) * Q_target(x', argmax_a Q_online(x', a)),
                 self.min_return, self.max_return),  where x' = next_observation[:, self.columns]
        """
        with torch.no_grad():
            next_inputs = batch.next_observation.index_select(1, self.columns)
            next_action = self.online(next_inputs).argmax(1, keepdim=True)
            next_value = self.target(next_inputs).gather(1, next_action).squeeze(1)
            target = batch.reward + self.gamma * ~batch.terminated * next_value
            return target.clamp(self.min_return, self.max_return)

    @fast_update
    def learn(self, batch: Batch) -> Tensor:
        """Take one gradient step on the mean squared TD error, and return the loss."""
        target = self.td_target(batch)
        inputs = batch.observation.index_select(1, self.columns)
        value = self.online(inputs).gather(1, batch.action.unsqueeze(1)).squeeze(1)
        loss = mse_loss(value, target)

        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.detach()

    def sync_target(self) -> None:
        """Copy the online network's weights into the target network."""
        self.target.load_state_dict(self.online.state_dict())
