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


def best_actions(values: Any, weights: Any) -> Any:
    """Each row's greedy action under its own weights, for arrays and tensors alike.

    a = argmax_a Q(s, a; w) . w,  for values (batch, actions, objectives), w (batch, objectives)
    """
    return (values * weights[:, None]).sum(2).argmax(1)


class Agent:
    def __init__(
        self,
        observations: Box,
        actions: Discrete,
        objectives: int,
        config: Config,
        rng: np.random.Generator,
    ) -> None:
        self.config, self.rng = config, rng
        self.actions, self.objectives = int(actions.n), objectives
        self.online = ConditionedQ(observations.shape[0], self.actions, objectives, config.hidden)
        self.target = copy.deepcopy(self.online.to(config.device))
        self.optimizer = Adam(self.online.parameters(), config.lr)

    def view(self, observation: Any) -> tuple[Any, Any]:
        """The network's input, and the weights at its end. The baseline's are always equal."""
        if not self.config.conditioned:
            observation = observation + 0  # a copy, of an array or a tensor
            observation[:, -self.objectives :] = 1 / self.objectives
        return observation, observation[:, -self.objectives :]

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The greedy action for each row of observations."""
        inputs, weights = self.view(observation)
        return best_actions(predict(self.online, inputs), weights)

    def explore(self, observation: np.ndarray, epsilon: float) -> np.ndarray:
        random = self.rng.integers(self.actions, size=len(observation))
        return np.where(self.rng.random(len(random)) < epsilon, random, self.act(observation))

    def td_target(self, batch: Batch) -> Tensor:
        """What Q(s, a; w) should be, shape (batch, objectives). No gradient flows through it.

        y = r + gamma * (1 - terminated) * Q(s', a'; w),  with `self.view` of s'
        a' is one action for all the objectives: the online network's best under w.
        Q is the target network's vector or the online network's, whichever is worth less under w.
        """
        with torch.no_grad():
            inputs, weights = self.view(batch.next_observation)
            online = self.online(inputs)
            best = best_actions(online, weights)
            both = torch.stack([of_actions(q, best) for q in (online, self.target(inputs))], 1)
            next_value = of_actions(both, best_actions(-both, weights))
            return batch.reward + self.config.gamma * ~batch.terminated[:, None] * next_value

    def shortfall(self, batch: Batch) -> Tensor:
        """How far each action falls short of its state's best, as a vector. It has no gradient.

        Q_target(s, a*; w) - Q_target(s, a; w),  a* being the target network's best under w
        """
        with torch.no_grad():
            inputs, weights = self.view(batch.observation)
            values = self.target(inputs)
            best = best_actions(values, weights)
            return of_actions(values, best) - of_actions(values, batch.action)

    @fast_update
    def learn(self, batch: Batch) -> Tensor:
        """Take one gradient step on the online network, and return the loss.

        loss = mean of |y - config.gap * shortfall - Q_online(s, a; w)|, over rows and objectives
        """
        value = of_actions(self.online(self.view(batch.observation)[0]), batch.action)
        target = self.td_target(batch) - self.config.gap * self.shortfall(batch)
        loss = (target - value).abs().mean()
        self.optimizer.step(torch.autograd.grad(loss, self.optimizer.parameters))
        return loss.detach()

    def sync_target(self) -> None:
        self.target.load_state_dict(self.online.state_dict())


def of_actions(values: Tensor, action: Tensor) -> Tensor:
    """Each row's vector for its own action: (batch, objectives)."""
    return values.gather(1, action[:, None, None].expand(-1, 1, values.shape[2])).squeeze(1)
