"""The conditioned network (Abels et al. 2019, section 3.1)."""

import copy
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor

from rlcourse.fast import Adam, fast_update, predict
from rlcourse.parts.transitions import Batch

from config import Config
from network import ConditionedQ


def greedy_actions(values: Any, weights: Any) -> Any:
    """Each row's greedy action under its own weights, for arrays and tensors alike.

    a = argmax_a Q(s, a; w) . w,  for values (batch, actions, objectives), w (batch, objectives)
    """
    utilities = (values * weights[:, None]).sum(2)  # (batch, actions)
    return utilities.argmax(1)


def gather_actions(values: Tensor, action: Tensor) -> Tensor:
    """Each row's Q-vector for its own action: (batch, objectives)."""
    index = action[:, None, None].expand(-1, 1, values.shape[2])
    return values.gather(1, index).squeeze(1)


class Agent:
    def __init__(
        self,
        observations: Box,
        actions: Discrete,
        objectives: int,
        config: Config,
        rng: np.random.Generator,
    ) -> None:
        self.config = config
        self.rng = rng
        self.actions = int(actions.n)
        self.objectives = objectives
        self.online = ConditionedQ(observations.shape[0], self.actions, objectives, config.hidden)
        self.online.to(config.device)
        self.target = copy.deepcopy(self.online)
        self.optimizer = Adam(self.online.parameters(), lr=config.lr)

    def inputs_and_weights(self, observation: Any) -> tuple[Any, Any]:
        """The network's input, and the weights at its end. The baseline's are always equal."""
        if self.config.conditioned:
            inputs = observation
        else:
            inputs = observation.clone() if isinstance(observation, Tensor) else observation.copy()
            inputs[:, -self.objectives :] = 1 / self.objectives
        return inputs, inputs[:, -self.objectives :]

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The greedy action for each row of observations."""
        inputs, weights = self.inputs_and_weights(observation)
        return greedy_actions(predict(self.online, inputs), weights)

    def explore(self, observation: np.ndarray, epsilon: float) -> np.ndarray:
        """An epsilon-greedy action for each row of observations."""
        random_action = self.rng.integers(self.actions, size=len(observation))
        at_random = self.rng.random(len(observation)) < epsilon
        return np.where(at_random, random_action, self.act(observation))

    def td_target(self, batch: Batch) -> Tensor:
        """The TD target, shape (batch, objectives). No gradient flows through it.

        y = r + gamma * (1 - terminated) * Q(s', a'; w),  with `self.inputs_and_weights` of s'
        a' is one action for all the objectives: the online network's greedy action under w.
        Q is the target network's vector or the online network's, whichever has the lower utility.
        """
        with torch.no_grad():
            inputs, weights = self.inputs_and_weights(batch.next_observation)
            online_values = self.online(inputs)
            next_action = greedy_actions(online_values, weights)
            online_value = gather_actions(online_values, next_action)
            target_value = gather_actions(self.target(inputs), next_action)

            online_utility = (online_value * weights).sum(1, keepdim=True)
            target_utility = (target_value * weights).sum(1, keepdim=True)
            next_value = torch.where(online_utility <= target_utility, online_value, target_value)
            return batch.reward + self.config.gamma * ~batch.terminated[:, None] * next_value

    def action_gap(self, batch: Batch) -> Tensor:
        """How far each action's value is below the greedy one's, as a vector. It has no gradient.

        Q_target(s, a*; w) - Q_target(s, a; w),  a* being the target network's greedy action under w
        """
        with torch.no_grad():
            inputs, weights = self.inputs_and_weights(batch.observation)
            values = self.target(inputs)
            greedy_action = greedy_actions(values, weights)
            return gather_actions(values, greedy_action) - gather_actions(values, batch.action)

    @fast_update
    def learn(self, batch: Batch) -> Tensor:
        """Take one gradient step on the online network, and return the loss.

        loss = mean of |y - config.gap * action_gap - Q_online(s, a; w)|, over rows and objectives
        """
        target = self.td_target(batch) - self.config.gap * self.action_gap(batch)
        inputs, _ = self.inputs_and_weights(batch.observation)
        value = gather_actions(self.online(inputs), batch.action)
        loss = (target - value).abs().mean()

        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.detach()

    def sync_target(self) -> None:
        """Copy the online network's weights into the target network."""
        self.target.load_state_dict(self.online.state_dict())
