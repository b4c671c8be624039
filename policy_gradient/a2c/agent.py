"""The advantage actor-critic (Mnih et al. 2016, algorithm S3), in its synchronous form."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor
from torch.nn.functional import mse_loss
from torch.nn.utils import clip_grad_norm_

from rlcourse.fast import Adam, fast_update, predict
from rlcourse.parts.transitions import Steps

from config import Config
from network import Network


def n_step_returns(rollout: Steps, next_value: Tensor, gamma: float) -> Tensor:
    """Rewards up to the rollout's end, then a bootstrapped value. All are (time, environments).

    G_t = r_t + gamma * (1 - terminated_t) * (what follows)
    What follows is G_(t+1), except in the last row or at a time limit. There it is next_value_t,
    the value of that step's own next observation.
    """
    discount = gamma * ~rollout.terminated
    next_return = next_value[-1]
    returns = []  # last step first
    for t in reversed(range(len(next_value))):
        what_follows = torch.where(rollout.truncated[t], next_value[t], next_return)
        step_return = rollout.reward[t] + discount[t] * what_follows
        returns.append(step_return)
        next_return = step_return
    returns.reverse()
    return torch.stack(returns)


class Agent:
    def __init__(
        self, observations: Box, actions: Box | Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.config = config
        self.rng = rng
        self.network = Network(observations, actions, config.hidden, config.std).to(config.device)
        self.distribution = self.network.distribution
        self.optimizer = Adam(self.network.parameters(), lr=config.lr, eps=1e-5)

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The most likely action for each row of observations."""
        outputs = predict(self.network.actor, observation)
        return self.distribution.mode(outputs)

    def explore(self, observation: np.ndarray) -> np.ndarray:
        """An action sampled from the policy for each row of observations."""
        outputs = predict(self.network.actor, observation)
        return self.distribution.sample(outputs, self.rng)

    def losses(
        self, observation: Tensor, action: Tensor, returns: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The policy loss, the value loss and the mean entropy, over a flat batch.

        policy loss = -mean of log pi(a | s) * (G - V(s)),  with no gradient through that V
        value loss = mean of (G - V(s))^2
        """
        outputs, value = self.network(observation)
        log_prob = self.distribution.log_prob(outputs, action)
        advantage = returns - value.detach()
        policy_loss = -(log_prob * advantage).mean()
        value_loss = mse_loss(value, returns)
        entropy = self.distribution.entropy(outputs).mean()
        return policy_loss, value_loss, entropy

    @fast_update
    def learn(self, rollout: Steps) -> dict[str, Tensor]:
        """Take one gradient step on the `losses` of the rollout's `n_step_returns`, flattened.

        loss = policy loss + config.value_weight * value loss - config.entropy_weight * entropy
        If config.max_norm > 0, clip the gradient's norm to it.
        Return the metrics "policy_loss", "value_loss" and "entropy", detached.
        """
        with torch.no_grad():
            _, next_value = self.network(rollout.next_observation.flatten(0, 1))
            next_value = next_value.view_as(rollout.reward)  # (time, environments)
            returns = n_step_returns(rollout, next_value, self.config.gamma)

        observation = rollout.observation.flatten(0, 1)  # (time * environments, ...)
        action = rollout.action.flatten(0, 1)
        policy_loss, value_loss, entropy = self.losses(observation, action, returns.flatten())
        entropy_bonus = self.config.entropy_weight * entropy
        loss = policy_loss + self.config.value_weight * value_loss - entropy_bonus

        self.optimizer.zero_grad()
        loss.backward()
        if self.config.max_norm > 0:
            parameters = self.optimizer.param_groups[0]["params"]  # quicker than .parameters()
            clip_grad_norm_(parameters, self.config.max_norm)
        self.optimizer.step()
        return {
            "policy_loss": policy_loss.detach(),
            "value_loss": value_loss.detach(),
            "entropy": entropy.detach(),
        }
