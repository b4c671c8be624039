"""Double DQN whose input includes the goal. To it, a relabelled transition is a real one."""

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
        columns = np.r_[goals.state, goals.desired]  # of an observation: the paper's s || g
        self.columns = torch.as_tensor(columns, device=config.device)
        self.actions = int(actions.n)
        self.online = QNetwork(len(self.columns), self.actions, config.hidden).to(config.device)
        self.target = copy.deepcopy(self.online)
        self.optimizer = Adam(self.online.parameters(), config.lr)
        self.gamma = config.gamma
        self.lowest, self.highest = value_range(goals, config.gamma)
        self.rng = rng

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The greedy action for each row of observations."""
        return predict(
            self.online, observation.take(self.columns.numpy(force=True), axis=1)
        ).argmax(1)

    def explore(self, observation: np.ndarray, epsilon: float) -> np.ndarray:
        """An epsilon-greedy action for each row of observations."""
        at_random = self.rng.random(len(observation)) < epsilon
        random = self.rng.integers(self.actions, size=len(observation))
        return np.where(at_random, random, self.act(observation))

    def td_target(self, batch: Batch) -> Tensor:
        """The Double DQN target, shape (batch,), clipped to the returns that are possible.

        y = clip(r + gamma * (1 - terminated) * Q_target(x', argmax_a Q_online(x', a)),
                 self.lowest, self.highest),  where x' = next_observation[:, self.columns]
        """
        with torch.no_grad():
            inputs = batch.next_observation.index_select(1, self.columns)
            best = self.online(inputs).argmax(1, keepdim=True)
            next_value = self.target(inputs).gather(1, best).squeeze(1)
            target = batch.reward + self.gamma * ~batch.terminated * next_value
            return target.clamp(self.lowest, self.highest)

    @fast_update
    def learn(self, batch: Batch) -> Tensor:
        """Take one gradient step on the squared TD error, and return the loss."""
        target = self.td_target(batch)
        values = self.online(batch.observation.index_select(1, self.columns))
        loss = mse_loss(values.gather(1, batch.action.unsqueeze(1)).squeeze(1), target)
        self.optimizer.step(torch.autograd.grad(loss, self.optimizer.parameters))
        return loss.detach()

    def sync_target(self) -> None:
        self.target.load_state_dict(self.online.state_dict())
