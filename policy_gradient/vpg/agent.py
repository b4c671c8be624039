"""REINFORCE (Williams 1992) with reward-to-go and a learned baseline."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor
from torch.nn.functional import mse_loss

from rlcourse.fast import Adam, on_device, predict

from config import Config
from memory import Samples
from network import Network


class Agent:
    def __init__(
        self, observations: Box, actions: Box | Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.config, self.rng = config, rng
        self.network = Network(observations, actions, config.hidden, config.std).to(config.device)
        self.distribution = self.network.distribution
        policy = [*self.network.actor.parameters(), *self.distribution.parameters()]
        self.optimizer = Adam(policy, config.lr)
        self.value_optimizer = Adam(self.network.critic.parameters(), config.critic_lr)

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The likeliest action for each row of observations."""
        return self.distribution.mode(predict(self.network.actor, observation))

    def explore(self, observation: np.ndarray) -> np.ndarray:
        """A draw from the policy for each row of observations."""
        return self.distribution.sample(predict(self.network.actor, observation), self.rng)

    def value(self, observation: np.ndarray) -> float:
        """V(s) of one observation, or 0 if no value function is learned."""
        return predict(self.network.critic, observation[None]).item() * self.config.value_baseline

    def advantage(self, samples: Samples) -> Tensor:
        """How much better each step turned out than expected. No gradient flows through it.

        A_t = G_t - V(s_t) if config.value_baseline, and otherwise G_t
        """
        if not self.config.value_baseline:
            return samples.returns
        with torch.no_grad():
            return samples.returns - self.network.value(samples.observation)

    @on_device
    def learn_policy(self, samples: Samples) -> tuple[Tensor, Tensor]:
        """Take one gradient step on the policy. Return the loss, and the mean entropy to watch.

        loss = -mean of log pi(a_t | s_t) * A_t,  whose gradient is minus the policy gradient
        """
        outputs = self.network.actor(samples.observation)
        log_prob = self.distribution.log_prob(outputs, samples.action)
        loss = -(log_prob * self.advantage(samples)).mean()
        self.optimizer.step(torch.autograd.grad(loss, self.optimizer.parameters))
        return loss.detach(), self.distribution.entropy(outputs).mean().detach()

    @on_device
    def learn_value(self, samples: Samples) -> Tensor:
        """Take one gradient step on the value function, and return the loss.

        loss = mean of (G_t - V(s_t))^2
        """
        loss = mse_loss(self.network.value(samples.observation), samples.returns)
        self.value_optimizer.step(torch.autograd.grad(loss, self.value_optimizer.parameters))
        return loss.detach()
