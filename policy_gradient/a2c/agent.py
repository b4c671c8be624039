"""The advantage actor-critic (Mnih et al. 2016, algorithm S3), with its environments in step."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor
from torch.nn.functional import mse_loss

from rlcourse.fast import Adam, fast_update, predict
from rlcourse.parts.transitions import Steps

from config import Config
from network import Network


def n_step_returns(rollout: Steps, next_value: Tensor, gamma: float) -> Tensor:
    """Real rewards up to the rollout's end, then the critic's guess. All are (time, environments).

    G_t = r_t + gamma * (1 - terminated_t) * (what follows)
    What follows is G_(t+1), except in the last row or at a time limit. There it is next_value_t,
    the value of that step's own next observation.
    """
    discount = gamma * ~rollout.terminated
    returns, future = [], next_value[-1]
    for t in reversed(range(len(next_value))):
        future = torch.where(rollout.truncated[t], next_value[t], future)
        future = rollout.reward[t] + discount[t] * future
        returns.append(future)
    return torch.stack(returns[::-1])


class Agent:
    def __init__(
        self, observations: Box, actions: Box | Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.config, self.rng = config, rng
        self.network = Network(observations, actions, config.hidden, config.std).to(config.device)
        self.distribution = self.network.distribution
        self.optimizer = Adam(self.network.parameters(), config.lr, config.max_norm, eps=1e-5)

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The likeliest action for each row of observations."""
        return self.distribution.mode(predict(self.network.actor, observation))

    def explore(self, observation: np.ndarray) -> np.ndarray:
        """A draw from the policy for each row of observations."""
        return self.distribution.sample(predict(self.network.actor, observation), self.rng)

    def losses(
        self, observation: Tensor, action: Tensor, returns: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The policy's loss, the value's loss and the mean entropy, over a flat batch.

        policy loss = -mean of log pi(a | s) * (G - V(s)),  with no gradient through that V
        value loss = mean of (G - V(s))^2
        """
        outputs, value = self.network(observation)
        advantage = returns - value.detach()
        policy_loss = -(self.distribution.log_prob(outputs, action) * advantage).mean()
        return policy_loss, mse_loss(value, returns), self.distribution.entropy(outputs).mean()

    @fast_update
    def learn(self, rollout: Steps) -> tuple[Tensor, Tensor, Tensor]:
        """Take one gradient step, and return the three `losses` of the rollout, flattened.

        loss = policy loss + config.value_weight * value loss - config.entropy_weight * entropy
        """
        with torch.no_grad():
            next_value = self.network(rollout.next_observation.flatten(0, 1))[1]
            returns = n_step_returns(rollout, next_value.view_as(rollout.reward), self.config.gamma)
        flat = (x.flatten(0, 1) for x in (rollout.observation, rollout.action, returns))
        policy_loss, value_loss, entropy = self.losses(*flat)
        loss = policy_loss + self.config.value_weight * value_loss
        loss = loss - self.config.entropy_weight * entropy
        self.optimizer.step(torch.autograd.grad(loss, self.optimizer.parameters))
        return policy_loss.detach(), value_loss.detach(), entropy.detach()
